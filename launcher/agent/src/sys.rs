//! The process calls that have no safe form.
#![allow(unsafe_code, reason = "forking, and setting up a child before its exec")]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::{io, ptr};

use nix::errno::Errno;
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::prctl;
use nix::sys::resource::setrlimit;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::unistd::{ForkResult, Pid, getpid, getppid};
use procfs::process::Process;

use crate::job_signals::reported;
use crate::ulimits::Limit;

/// Forks a process that has one thread.
pub fn fork() -> io::Result<ForkResult> {
    if Process::myself().and_then(|it| it.stat()).map_err(io::Error::other)?.num_threads > 1 {
        return Err(io::Error::other("an agent needs a process of its own"));
    }
    // SAFETY: there is no other thread, so the child inherits no lock that is held.
    Ok(unsafe { nix::unistd::fork() }?)
}

/// Undoes an inherited `SIG_IGN`, under which the kernel would discard children's statuses.
pub fn keep_exit_statuses() -> io::Result<()> {
    // SAFETY: the default action runs none of our code.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    Ok(())
}

/// Starts a child that leads its own process group and dies with this process.
/// It has our limits, except for these, and starts with the signals in `ignored` ignored.
pub fn spawn(mut command: Command, limits: Vec<Limit>, ignored: SigSet) -> io::Result<Pid> {
    let parent = getpid();
    let set_up = move || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        if getppid() != parent {
            return Err(Errno::ESRCH.into());
        }
        for &(resource, soft, hard) in &limits {
            setrlimit(resource, soft, hard)?;
        }
        // Of these, a child inherits only what `nohup` does.
        for it in reported().iter().filter(|&it| it != Signal::SIGHUP || ignored.contains(it)) {
            let action = if ignored.contains(it) { SigHandler::SigIgn } else { SigHandler::SigDfl };
            // SAFETY: neither action runs any of our code.
            unsafe { signal(it, action) }?;
        }
        Ok(SigSet::empty().thread_set_mask()?)
    };
    // SAFETY: the closure only makes system calls; it neither allocates nor locks.
    let child = unsafe { command.process_group(0).pre_exec(set_up) }.spawn()?;
    Ok(Pid::from_raw(child.id().cast_signed()))
}

/// Sends a signal in a way that its receiver can tell from `kill`.
pub fn queue(pid: Pid, signal: Signal) {
    let value = nix::libc::sigval { sival_ptr: ptr::null_mut() };
    // SAFETY: the value is only copied.
    unsafe { nix::libc::sigqueue(pid.as_raw(), signal as i32, value) };
}

/// Has the child start on these processors alone, if any are given.
pub fn pin(command: &mut Command, cpus: &[usize]) -> io::Result<()> {
    if cpus.is_empty() {
        return Ok(());
    }
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    // SAFETY: the closure only makes a system call.
    unsafe { command.pre_exec(move || Ok(sched_setaffinity(Pid::from_raw(0), &set)?)) };
    Ok(())
}

/// The result of looking for an ended child.
pub enum Reaped {
    /// This one has ended.
    Child(Pid, ExitStatus),
    /// None has.
    AllRunning,
    /// There are none.
    NoChildren,
}

/// Collects one child that has ended, without waiting.
pub fn reap() -> Reaped {
    let mut status = 0;
    // Not nix's `waitpid`, which loses a child that a real-time signal killed.
    // SAFETY: `status` is valid for the write.
    match unsafe { nix::libc::waitpid(-1, &raw mut status, nix::libc::WNOHANG) } {
        0 => Reaped::AllRunning,
        ..0 => Reaped::NoChildren,
        pid => Reaped::Child(Pid::from_raw(pid), ExitStatus::from_raw(status)),
    }
}
