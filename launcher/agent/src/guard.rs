//! An agent is two processes, so that either can clean up when the other is killed.
//!
//! The guard only waits, and passes signals on. Its child does the work, and is the parent of the daemons and modules.
//! Both hold the launcher's stream, which therefore ends only once nothing is left running.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::process::ExitCode;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc::SI_USER;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{ForkResult, Pid, getppid, setsid};

use crate::descendants;
use crate::host::Host;
use crate::job_signals::reported;
use crate::protocol::Ending;
use crate::sys::{self, Reaped};

/// Serves one run, reading orders from `input` and writing reports to `output`.
///
/// It takes the process over: call it with no other thread or child, and exit when it returns.
/// Daemons are started as subcommands of the current executable.
pub fn serve(input: OwnedFd, output: OwnedFd) -> io::Result<ExitCode> {
    let signals = reported() | Signal::SIGCHLD;
    signals.thread_block()?;
    sys::keep_exit_statuses()?;
    prctl::set_child_subreaper(true)?;
    let (from_guard, to_worker) = io::pipe()?;
    let result = match sys::fork()? {
        ForkResult::Parent { child } => {
            drop(from_guard);
            wait_for(child, &signals, &to_worker)
        }
        ForkResult::Child => {
            drop(to_worker);
            work(from_guard, &signals, input, output).map(|()| ExitCode::SUCCESS)
        }
    };
    descendants::kill_all();
    result
}

fn wait_for(worker: Pid, signals: &SigSet, mut to_worker: &PipeWriter) -> io::Result<ExitCode> {
    let signals = SignalFd::with_flags(signals, SfdFlags::SFD_CLOEXEC)?;
    // A worker that is stuck must not hold up its guard.
    fcntl(to_worker, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    loop {
        let Some(info) = signals.read_signal()? else { continue };
        let signal = Signal::try_from(info.ssi_signo.cast_signed())?;
        // That is how a launcher on this host hangs up. A relay queues the signals that it passes on.
        let is_from_parent =
            info.ssi_code == SI_USER && info.ssi_pid.cast_signed() == getppid().as_raw();
        if signal == Signal::SIGTERM && is_from_parent {
            return Err(io::Error::other(format!("it received {signal}")));
        } else if signal != Signal::SIGCHLD {
            let _ = to_worker.write(&[signal as u8]);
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

fn work(
    from_guard: PipeReader,
    signals: &SigSet,
    input: OwnedFd,
    output: OwnedFd,
) -> io::Result<()> {
    // Away from the terminal, whose signals and input are the launcher's to pass on.
    setsid()?;
    prctl::set_child_subreaper(true)?;
    // So that `pkill sng` leaves it out. It would believe that the modules had been signalled too.
    prctl::set_name(c"agent")?;
    let mut host = Host::new(input, output, signals, from_guard)?;
    let result = host.serve();
    // While the host still holds their pipes and sockets, so that they see no errors first.
    descendants::kill_all();
    result
}
