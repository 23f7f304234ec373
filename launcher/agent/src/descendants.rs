//! Ending every process below this one.
//!
//! The caller is a subreaper, so each orphan becomes its child, whatever session it has moved to.
//! Only children are signalled: their ids cannot be reused until they are collected.

use std::collections::HashMap;
use std::fs;

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, getpgid, getpid};

use crate::sys::{Reaped, reap};

/// Kills and collects all descendants, a generation at a time.
pub fn kill_all() {
    // A search can miss a process that is changing parents. One that keeps finding nothing to kill
    // has only processes of other users left.
    let mut fruitless_searches = 0;
    while fruitless_searches < 3 && any_running() {
        let mut children = children();
        children.retain(|&child| signal(child, Signal::SIGKILL));
        fruitless_searches = if children.is_empty() { fruitless_searches + 1 } else { 0 };
        for child in children {
            let _ = waitpid(child, None);
        }
    }
}

/// Signals a child and any group that it leads, once each. False if the child is out of reach.
pub fn signal(child: Pid, signal: Signal) -> bool {
    killpg(child, signal).is_ok() && getpgid(Some(child)) == Ok(child)
        || kill(child, signal).is_ok()
}

/// This process's children, orphans included.
pub fn children() -> Vec<Pid> {
    let us = getpid();
    // Every run asks at its end, and a search is slow on a busy host.
    started_by(us, us).unwrap_or_else(|| by_parent().remove(&us).unwrap_or_default())
}

/// The children of one thread. A kernel may lack the list.
pub fn started_by(process: Pid, thread: Pid) -> Option<Vec<Pid>> {
    let list = fs::read_to_string(format!("/proc/{process}/task/{thread}/children")).ok()?;
    Some(list.split_whitespace().flat_map(str::parse).map(Pid::from_raw).collect())
}

/// Collects the children that have ended, and says whether others remain.
fn any_running() -> bool {
    loop {
        match reap() {
            Reaped::Child(..) => {}
            Reaped::AllRunning => return true,
            Reaped::NoChildren => return false,
        }
    }
}

/// Every process that can be seen, under its parent.
pub fn by_parent() -> HashMap<Pid, Vec<Pid>> {
    let family = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        Some((parent(&fs::read(entry.path().join("stat")).ok()?)?, pid))
    };
    let mut children = HashMap::<_, Vec<_>>::new();
    for (parent, child) in fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(family)
    {
        children.entry(parent).or_default().push(child);
    }
    children
}

/// Reads `PID (NAME) STATE PARENT ...`, where the name may hold any bytes.
fn parent(stat: &[u8]) -> Option<Pid> {
    let stat = String::from_utf8_lossy(stat);
    stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok().map(Pid::from_raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_disguise_the_parent() {
        assert_eq!(parent(b"9 (a\xff) S 1 ) R 42 9 9 0"), Some(Pid::from_raw(42)));
    }
}
