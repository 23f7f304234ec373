//! Running a build's tools, and passing on how they ended.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, Path};
use std::process::{Child, Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::files;

/// Becomes the command that `prepare` makes from the kit's directory. With no cache, it stays to
/// remove a temporary one.
pub fn run_with_kit(
    prepare: impl FnOnce(&Path) -> Result<Command>,
    cannot_start: impl Fn(&Command) -> String,
) -> Result<ExitCode> {
    if let Some(kit) = files::cached_kit() {
        let mut command = prepare(&kit)?;
        return Err(command.exec()).with_context(|| cannot_start(&command));
    }
    let mut signals = catch_signals()?;
    let temporary = tempfile::tempdir().context("cannot make a temporary directory")?;
    let kit = path::absolute(temporary.path())?;
    files::unpack_kit(&kit)?;
    let mut command = prepare(&kit)?;
    let child = command.spawn().with_context(|| cannot_start(&command))?;
    wait(child, &mut signals).map(exit_code)
}

/// Catches what [`wait`] needs, so that an interrupted command still removes its directory.
pub fn catch_signals() -> Result<Signals> {
    Ok(Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?)
}

/// Waits for a child, and passes on any signal that asks us to stop.
pub fn wait(mut child: Child, signals: &mut Signals) -> Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in signals.wait().filter(|&signal| signal != SIGCHLD) {
            kill(Pid::from_raw(child.id().try_into()?), Signal::try_from(signal)?)?;
        }
    }
}

/// A child's status as our own, a signal counted as the shell does.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
