//! A stream to a command on some host, and the local process that carries it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use sng_agent::protocol::Ending;

use super::sys;
use crate::limits::{COMPLAINT_BYTES, COMPLAINT_LINES, LOGOUT_TIME};

/// What the lines of `start.sh` start with.
pub const MARK: &str = "sng-start ";

/// Where a command leads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Here,
    ToHost,
    /// To a host of a scheduler's job, all of whose processes may get SIGTERM.
    WithinJob,
}

/// The bytes that a carrier takes and gives.
pub(super) struct Pipes {
    /// The command's standard input.
    pub input: File,
    /// Its standard output.
    pub output: File,
    /// Dropping it ends the connection.
    pub carrier: Carrier,
}

/// Lets another thread end a connection, even one that is still being made.
#[derive(Clone, Default)]
pub struct Cord(Arc<Mutex<Tie>>);

#[derive(Default)]
enum Tie {
    #[default]
    Loose,
    /// A process group whose leader has not been collected, so its id is still ours, and the signal
    /// that ends it.
    Group(Pid, Signal),
    Cut,
}

/// What a [`Connection`](super::Connection) runs over.
#[derive(Default)]
pub struct Carrier {
    cord: Cord,
    process: Option<Process>,
}

struct Process {
    pid: Pid,
    name: String,
    /// It is ssh or the like, and has nothing of its own to clean up.
    is_remote: bool,
    /// The end of its standard error.
    tail: Tail,
    tail_ended: Receiver<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tie {
    fn terminate(&self) {
        if let Self::Group(leader, signal) = *self {
            let _ = killpg(leader, signal);
            let _ = killpg(leader, Signal::SIGCONT);
        }
    }
}

impl Cord {
    /// Ends the connection, or keeps it from being made.
    pub fn cut(&self) {
        let mut tie = lock(&self.0);
        tie.terminate();
        *tie = Tie::Cut;
    }

    pub(super) fn is_cut(&self) -> bool {
        matches!(*lock(&self.0), Tie::Cut)
    }

    /// Frees it for another connection, unless it has been cut.
    fn untie(&self) {
        let mut tie = lock(&self.0);
        if let Tie::Group(..) = *tie {
            *tie = Tie::Loose;
        }
    }

    fn tie(&self, tie: Tie) {
        if matches!(std::mem::replace(&mut *lock(&self.0), tie), Tie::Cut) {
            self.cut();
        }
    }
}

impl Pipes {
    pub(super) fn spawn(mut command: Command, way: Way, cord: &Cord) -> io::Result<Self> {
        let is_remote = way != Way::Here;
        // A cancelled job's hosts need their carriers for the grace period.
        let end = if way == Way::WithinJob { Signal::SIGHUP } else { Signal::SIGTERM };
        let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
        let (complaints, stderr) = io::pipe()?;
        let (tail, tail_ended) = keep_tail(complaints)?;
        let program = command.get_program().to_string_lossy().into_owned();
        // In a group of its own either way, so that the terminal's signals reach only the launcher.
        let pid = if is_remote {
            sys::spawn_isolated(&command, [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()], end)
        } else {
            let child = command.process_group(0).stdin(stdin).stdout(stdout).stderr(stderr).spawn();
            child.map(|child| Pid::from_raw(child.id().cast_signed()))
        };
        let pid = pid.map_err(|it| io::Error::other(format!("cannot run {program}: {it}")))?;
        let name = if is_remote { program } else { "the agent".into() };
        let process = Process { pid, name, is_remote, tail, tail_ended };
        cord.tie(Tie::Group(pid, end));
        Ok(Self {
            input: OwnedFd::from(input).into(),
            output: OwnedFd::from(output).into(),
            carrier: Carrier { cord: cord.clone(), process: Some(process) },
        })
    }
}

impl Carrier {
    /// Call it when the output has ended. An error quotes the last lines of standard error.
    pub fn finish(mut self) -> Result<(), String> {
        let Some(process) = &mut self.process else { return Ok(()) };
        if process.is_remote && !process.exits_soon() {
            lock(&self.cord.0).terminate();
        }
        let ending = process.collect(&self.cord).map_err(|error| error.to_string());
        let result = ending.and_then(|ending| {
            if ending == Ending::Exited(0) {
                return Ok(());
            }
            // A process that it left behind, such as ssh's shared connection, may hold the pipe.
            let _ = process.tail_ended.recv_timeout(Duration::from_secs(1));
            Err(process.complaint().unwrap_or_else(|| format!("{} {ending}", process.name)))
        });
        self.process = None;
        result
    }

    /// Takes the standard error that comes by another way than the carrier's own.
    pub(super) fn errors(&self) -> Tail {
        self.process.as_ref().map(|process| process.tail.clone()).unwrap_or_default()
    }

    /// The last lines of standard error so far.
    pub fn complaint(&self) -> Option<String> {
        self.process.as_ref()?.complaint()
    }
}

impl Drop for Carrier {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            lock(&self.cord.0).terminate();
            let _ = process.collect(&self.cord);
        }
    }
}

impl Process {
    fn exits_soon(&self) -> bool {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        let started = Instant::now();
        while waitid(Id::Pid(self.pid), flags) == Ok(WaitStatus::StillAlive) {
            if started.elapsed() > LOGOUT_TIME {
                return false;
            }
            thread::sleep(Duration::from_micros(200).max(started.elapsed() / 8));
        }
        true
    }

    fn collect(&mut self, cord: &Cord) -> io::Result<Ending> {
        if self.is_remote && !self.exits_soon() {
            let _ = killpg(self.pid, Signal::SIGKILL);
        }
        cord.untie();
        sys::wait(self.pid).map(Ending::from)
    }

    fn complaint(&self) -> Option<String> {
        let tail = String::from_utf8_lossy(&lock(&self.tail.0)).into_owned();
        // What came before the script's last line is the chatter of a login that worked.
        let lines = tail.lines().rev().map(str::trim).take_while(|line| !line.starts_with(MARK));
        // An agent's two processes may say the same, which must not crowd out the cause.
        let mut seen = HashSet::new();
        let lines = lines.filter(|line| !line.is_empty() && seen.insert(*line));
        let mut lines: Vec<_> = lines.take(COMPLAINT_LINES).collect();
        lines.reverse();
        (!lines.is_empty()).then(|| lines.join("; "))
    }
}

/// The last bytes of a stream.
#[derive(Clone, Default)]
pub(super) struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    pub(super) fn push(&self, bytes: &[u8]) {
        let mut tail = lock(&self.0);
        tail.extend(bytes);
        let excess = tail.len().saturating_sub(COMPLAINT_BYTES);
        tail.drain(..excess);
    }
}

/// Keeps the end of a stream. The channel closes when the stream does.
fn keep_tail(mut stream: io::PipeReader) -> io::Result<(Tail, Receiver<()>)> {
    let (tail, (open, ended)) = (Tail::default(), mpsc::channel());
    let shared = tail.clone();
    thread::Builder::new().spawn(move || {
        let (_open, mut buffer) = (open, [0; COMPLAINT_BYTES]);
        while let Ok(length @ 1..) = stream.read(&mut buffer) {
            shared.push(&buffer[..length]);
        }
    })?;
    Ok((tail, ended))
}
