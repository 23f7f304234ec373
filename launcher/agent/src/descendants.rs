//! Ending every process below this one.
//!
//! The caller is a subreaper, so each orphan becomes its child, whatever session it has moved to.
//! Only children are signalled: their ids cannot be reused until they are collected.

use std::collections::HashMap;

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, getpgid, getpid};
use procfs::process::{Task, all_processes};

use crate::proc_files;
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
    let listed = proc_files::process(us).and_then(|it| started_by(&it.task_main_thread().ok()?));
    listed.unwrap_or_else(|| by_parent().remove(&us).unwrap_or_default())
}

/// Every process below this one. But for its children, any may end and pass its id on.
pub fn all() -> Vec<Pid> {
    below(vec![getpid()])
}

/// The same below these.
pub fn below(mut parents: Vec<Pid>) -> Vec<Pid> {
    let (mut children, mut found) = (by_parent(), Vec::new());
    while let Some(parent) = parents.pop() {
        let generation = children.remove(&parent).unwrap_or_default();
        found.extend(&generation);
        parents.extend(generation);
    }
    found
}

/// The children of one thread. A kernel may lack the list.
pub fn started_by(thread: &Task) -> Option<Vec<Pid>> {
    Some(thread.children().ok()?.into_iter().map(|it| Pid::from_raw(it.cast_signed())).collect())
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
    let mut children = HashMap::<_, Vec<_>>::new();
    for stat in all_processes().into_iter().flatten().flatten().flat_map(|it| it.stat()) {
        children.entry(Pid::from_raw(stat.ppid)).or_default().push(Pid::from_raw(stat.pid));
    }
    children
}
