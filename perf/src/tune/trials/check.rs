//! The user's `--check` command.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

const POLL_TIME: Duration = Duration::from_millis(5);

/// The most of a program's last line that is shown.
const LINE_BYTES: usize = 200;

/// Runs the command on a run's output, and says why it failed if it did. Nothing that it started
/// is left running.
pub fn failure(
    command: &str,
    directory: &Path,
    mut input: File,
    must_stop: impl Fn() -> bool,
) -> Result<Option<String>> {
    input.rewind()?;
    let mut said = tempfile::tempfile()?;
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(command).current_dir(directory).process_group(0);
    shell.stdin(input).stdout(said.try_clone()?).stderr(said.try_clone()?);
    let mut child = shell.spawn().context("cannot start the check")?;
    let pid = Pid::from_raw(child.id().cast_signed());
    // Until it is reaped, its group's number cannot be anyone else's.
    let peek = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    let is_running = || waitid(Id::Pid(pid), peek) == Ok(WaitStatus::StillAlive);
    while is_running() && !must_stop() {
        thread::sleep(POLL_TIME);
    }
    let hung = is_running();
    let _ = killpg(pid, Signal::SIGKILL);
    let status = child.wait()?;
    if hung {
        return Ok(Some("the check did not end".into()));
    }
    let mut tail = Vec::new();
    said.seek(SeekFrom::Start(said.metadata()?.len().saturating_sub(4096)))?;
    said.take(4096).read_to_end(&mut tail)?;
    let failure = format!("the check failed ({status}) {}", last_line(&tail));
    Ok((!status.success()).then(|| failure.trim_end().into()))
}

pub fn last_line(bytes: &[u8]) -> String {
    let line = bytes.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    String::from_utf8_lossy(&line[..line.len().min(LINE_BYTES)]).into()
}
