//! A process's threads, if they are all asleep.

use nix::libc;
use nix::unistd::Pid;
use procfs::ProcError;
use procfs::process::{MemoryMaps, Process, Status, Syscall, Task};

use super::sleep::{self, Sleep};
use crate::descendants;
use crate::limits::LOOK_AGAIN_TIME;
use crate::proc_files::{self, Lossy, Text};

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
    id: i32,
    /// Its children.
    pub started: Vec<Pid>,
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
    let (process, mut threads) = (proc_files::process(pid)?, Vec::new());
    for task in process.tasks().ok()? {
        let task = task.ok()?;
        loop {
            match look(&process, &task)? {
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
    let timers = proc_files::process(pid).and_then(|it| it.read("timers").ok());
    timers.is_some_and(|Text(timers)| !timers.is_empty())
}

fn look(process: &Process, task: &Task) -> Option<State> {
    let Lossy::<Status>(status) = task.read("status").ok()?;
    match status.state.chars().next()? {
        'S' => {}
        'R' | 'D' => return Some(State::Running),
        'Z' => return Some(State::Dead),
        _ => return None,
    }
    let expects_signal = status.sigcgt & WORKING_SIGNALS != 0;
    let heeds_children = status.sigcgt & bit(libc::SIGCHLD) != 0 && !expects_signal;
    let maps = || process.read("maps").ok().map(|Lossy::<MemoryMaps>(maps)| maps);
    let sleep = match task.syscall() {
        Ok(Syscall::Blocked { syscall_number, argument_registers, .. }) => {
            sleep::in_call(syscall_number, argument_registers, heeds_children, maps)?
        }
        // It has woken since. If it was then put off its processor outside any call, the line is
        // too short for `procfs`.
        Ok(_) | Err(ProcError::InternalError(_)) => return Some(State::Running),
        Err(_) => Sleep::Unknown,
    };
    let switches = status.voluntary_ctxt_switches? + status.nonvoluntary_ctxt_switches?;
    Some(State::Asleep(Thread {
        id: task.tid,
        started: descendants::started_by(task).unwrap_or_default(),
        switches: (sleep != Sleep::ForTsh { polls: true }).then_some(switches),
        sleep,
        expects_signal,
    }))
}
