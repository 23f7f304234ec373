//! The process call that has no safe form.
#![allow(unsafe_code, reason = "setting up a child before its exec")]

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::{getpid, getppid, setsid};

/// Leaves a command no terminal to ask for a password on, and ends it with the spawning thread.
pub fn isolate(command: &mut Command) {
    let parent = getpid();
    let set_up = move || {
        setsid()?;
        prctl::set_pdeathsig(Signal::SIGTERM)?;
        if getppid() == parent { Ok(()) } else { Err(Errno::ESRCH.into()) }
    };
    // SAFETY: the closure only makes system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(set_up) };
}
