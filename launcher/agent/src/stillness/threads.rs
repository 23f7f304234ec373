//! A process's threads, if they are all asleep.

use std::fs;
use std::path::Path;

use nix::libc;
use nix::unistd::Pid;

use super::sleep::{self, Sleep};
use crate::limits::LOOK_AGAIN_TIME;

/// Signals whose handlers do a program's work, when a timer or another process says so. Bit 0 is
/// signal 1. The real-time ones start after the two that the C library keeps.
const WORKING_SIGNALS: u64 = bit(libc::SIGALRM)
    | bit(libc::SIGUSR1)
    | bit(libc::SIGUSR2)
    | bit(libc::SIGIO)
    | u64::MAX << 33;

const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

#[derive(Hash)]
pub struct Thread {
    pub id: Pid,
    /// Times that it has left a processor, unless it polls. Then the daemons' counts speak for it.
    switches: Option<u64>,
    pub sleep: Sleep,
    pub expects_signal: bool,
}

enum State {
    Asleep(Thread),
    Running,
    Dead,
}

/// The live threads, or `None` if one runs, is stopped, or waits for a time, a file or anything else.
///
/// One that runs may only be polling, so it is looked at again while any `looks` are left.
pub fn asleep(pid: Pid, looks: &mut u32) -> Option<Vec<Thread>> {
    let mut threads = Vec::new();
    for entry in fs::read_dir(format!("/proc/{pid}/task")).ok()? {
        let directory = entry.ok()?.path();
        loop {
            match look(&directory)? {
                State::Asleep(thread) => break threads.push(thread),
                State::Dead => break,
                State::Running => *looks = looks.checked_sub(1)?,
            }
            std::thread::sleep(LOOK_AGAIN_TIME);
        }
    }
    Some(threads)
}

/// Whether it has called `timer_create`, which can send any signal.
pub fn has_timer(pid: Pid) -> bool {
    fs::read(format!("/proc/{pid}/timers")).is_ok_and(|timers| !timers.is_empty())
}

fn look(directory: &Path) -> Option<State> {
    let read = |name| Some(String::from_utf8_lossy(&fs::read(directory.join(name)).ok()?).into());
    let status: String = read("status")?;
    let field = |name| {
        let value = status.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(':'));
        value?.split_whitespace().next()
    };
    match field("State")? {
        "S" => {}
        "R" | "D" => return Some(State::Running),
        "Z" => return Some(State::Dead),
        _ => return None,
    }
    let handled = u64::from_str_radix(field("SigCgt")?, 16).ok()?;
    let expects_signal = handled & WORKING_SIGNALS != 0;
    let heeds_children = handled & bit(libc::SIGCHLD) != 0 && !expects_signal;
    let sleep = match read("syscall") {
        // It has woken since, and may have been put off its processor outside any call.
        Some(call) if call.starts_with("running") || call.starts_with("-1") => {
            return Some(State::Running);
        }
        Some(call) => sleep::in_call(&call, heeds_children, || read("maps").unwrap_or_default())?,
        None => Sleep::Unknown,
    };
    let count = |name| field(name)?.parse::<u64>().ok();
    let switches = count("voluntary_ctxt_switches")? + count("nonvoluntary_ctxt_switches")?;
    Some(State::Asleep(Thread {
        id: Pid::from_raw(field("Pid")?.parse().ok()?),
        switches: (sleep != Sleep::ForTsh { polls: true }).then_some(switches),
        sleep,
        expects_signal,
    }))
}
