//! What a process's threads are asleep in.

use std::fs;

use nix::libc;
use nix::unistd::Pid;
use sng_wire::net::{POLL_MARK, WAITING_FLAGS};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sleep {
    /// In a call of our library.
    ForTsh,
    /// For a child, or without a time limit for another thread.
    ForKin,
    /// The kernel does not tell us.
    Unknown,
}

#[derive(Hash)]
pub struct Thread {
    id: String,
    /// Times that it has left a processor.
    switches: u64,
    pub sleep: Sleep,
    pub expects_signal: bool,
}

/// The live threads, or `None` if one runs, is stopped, or waits for a time, a file or anything else.
pub fn asleep(pid: Pid) -> Option<Vec<Thread>> {
    let mut threads = Vec::new();
    for entry in fs::read_dir(format!("/proc/{pid}/task")).ok()? {
        let entry = entry.ok()?;
        let status = fs::read(entry.path().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let field = |name| {
            let value = status.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(':'));
            value?.split_whitespace().next()
        };
        let count = |name| field(name)?.parse::<u64>().ok();
        match field("State")? {
            "S" => {}
            "Z" => continue,
            _ => return None,
        }
        let call = fs::read_to_string(entry.path().join("syscall"));
        threads.push(Thread {
            id: entry.file_name().into_string().ok()?,
            switches: count("voluntary_ctxt_switches")? + count("nonvoluntary_ctxt_switches")?,
            sleep: call.map_or(Some(Sleep::Unknown), |call| sleep_in(&call))?,
            expects_signal: u64::from_str_radix(field("SigCgt")?, 16).ok()? & WORKING_SIGNALS != 0,
        });
    }
    Some(threads)
}

/// Reads a system call's number, then its arguments in hexadecimal.
fn sleep_in(call: &str) -> Option<Sleep> {
    let mut words = call.split_whitespace();
    let number: libc::c_long = words.next()?.parse().ok()?;
    let argument = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let arguments: Vec<_> = words.map(argument).collect::<Option<_>>()?;
    let mark = u64::from(WAITING_FLAGS.bits().cast_unsigned());
    match (number, &arguments[..]) {
        (libc::SYS_recvmsg | libc::SYS_sendmsg, &[_, _, flags, ..]) => {
            (flags & mark == mark).then_some(Sleep::ForTsh)
        }
        // With no time limit and no signal mask.
        (libc::SYS_ppoll, &[_, _, 0, 0, size, ..]) => {
            (size == POLL_MARK as u64).then_some(Sleep::ForTsh)
        }
        // Its fourth argument is the time limit.
        (libc::SYS_futex, &[_, _, _, 0, ..]) | (libc::SYS_wait4 | libc::SYS_waitid, _) => {
            Some(Sleep::ForKin)
        }
        _ => None,
    }
}
