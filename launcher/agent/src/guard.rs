//! An agent is two processes, so that either can clean up when the other is killed.
//!
//! The guard only waits. Its child does the work, and is the parent of the daemons and modules.
//! Both hold the launcher's stream, which therefore ends only once nothing is left running.

use std::io;
use std::os::fd::OwnedFd;
use std::process::ExitCode;

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{ForkResult, Pid, getpid, getppid, setsid};

use crate::descendants;
use crate::host::Host;
use crate::protocol::Ending;
use crate::sys::{self, Reaped};

/// Serves one run, reading orders from `input` and writing reports to `output`.
///
/// It takes the process over: call it with no other thread or child, and exit when it returns.
/// Daemons are started as subcommands of the current executable.
pub fn serve(input: OwnedFd, output: OwnedFd) -> io::Result<ExitCode> {
    let signals = SigSet::from_iter([Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGHUP]);
    signals.thread_block()?;
    sys::keep_exit_statuses()?;
    prctl::set_child_subreaper(true)?;
    let guard = getpid();
    let result = match sys::fork()? {
        ForkResult::Parent { child } => wait_for(child, &signals),
        ForkResult::Child => work(guard, &signals, input, output).map(|()| ExitCode::SUCCESS),
    };
    descendants::kill_all();
    result
}

fn wait_for(worker: Pid, signals: &SigSet) -> io::Result<ExitCode> {
    loop {
        let signal = signals.wait()?;
        if signal != Signal::SIGCHLD {
            return Err(io::Error::other(format!("it received {signal}")));
        }
        while let Reaped::Child(pid, status) = sys::reap() {
            // A worker that exits has given its own reason.
            if pid == worker && status.code().is_some() {
                return Ok(ExitCode::from(u8::from(!status.success())));
            } else if pid == worker {
                return Err(io::Error::other(format!("it {}", Ending::from(status))));
            }
        }
    }
}

fn work(guard: Pid, signals: &SigSet, input: OwnedFd, output: OwnedFd) -> io::Result<()> {
    // Away from the terminal, whose signals and input are the launcher's to pass on.
    setsid()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGHUP)?;
    if getppid() != guard {
        return Ok(());
    }
    let signals = SignalFd::with_flags(signals, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
    let mut host = Host::new(input, output, signals)?;
    let result = host.serve();
    // While the host still holds their pipes and sockets, so that they see no errors first.
    descendants::kill_all();
    if getppid() == guard { result } else { Err(io::Error::other("its guard process was killed")) }
}
