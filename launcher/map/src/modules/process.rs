//! One command at a time: its output, its time limit and its end.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sng_agent::{Reaped, descendants, reap};

use super::signals::Signals;
use super::spawner::Spawner;
use crate::command::shown;
use crate::limits::{KILL_TIME, READ_BYTES, REPORT_BYTES};
use crate::messages::Status;

/// With a time limit, no wait is longer. One that takes over twice this was suspended, or held up by a slow reader.
const TICK: Duration = Duration::from_millis(100);

pub struct Runner {
    spawner: Spawner,
    pub signals: Signals,
    timeout: Option<Duration>,
    /// Whether earlier commands have left processes running.
    has_leftovers: bool,
    buffer: Vec<u8>,
}

/// A command that has been started.
#[derive(Default)]
pub struct Process {
    /// What it has printed, and nobody has taken yet.
    pub output: [Vec<u8>; 2],
    /// Absent once it has been collected.
    pid: Option<Pid>,
    status: Option<Status>,
    readers: [Option<PipeReader>; 2],
    /// Held until it ends, so that its end wakes us once and not three times.
    writers: Option<[PipeWriter; 2]>,
    /// Our children that are not of its making.
    leftovers: Vec<Pid>,
    /// Its time so far, but for that in which it was suspended or its output had to wait.
    time: Duration,
    /// Up to when that has been counted.
    counted: Option<Instant>,
    /// That time, when it was told to end.
    overdue_since: Option<Duration>,
}

impl Runner {
    pub fn new(spawner: Spawner, timeout: Option<Duration>) -> io::Result<Self> {
        // Whatever a command starts then stays below this process, where it can be found.
        prctl::set_child_subreaper(timeout.is_some())?;
        let (signals, buffer) = (Signals::new()?, vec![0; READ_BYTES]);
        Ok(Self { spawner, signals, timeout, has_leftovers: false, buffer })
    }

    /// A command that cannot start has the status and the message that a shell would give it.
    pub fn start(&mut self, words: &[Vec<u8>]) -> io::Result<Process> {
        self.signals.defer()?;
        let mut process = Process::default();
        if self.has_leftovers {
            process.leftovers = descendants::children();
        }
        let ((out, out_writer), (err, err_writer)) = (io::pipe()?, io::pipe()?);
        let writers = [out_writer, err_writer];
        match self.spawner.spawn(words, &writers) {
            Ok(pid) => {
                (process.pid, process.writers) = (Some(pid), Some(writers));
                process.readers = [Some(out), Some(err)];
            }
            Err(errno) => {
                let name = shown(words.first().map_or(&[], |it| it));
                process.output[1] = format!("sng: cannot run {name}: {}\n", errno.desc()).into();
                process.status =
                    Some(Status::Exited(if errno == Errno::ENOENT { 127 } else { 126 }));
            }
        }
        Ok(process)
    }

    /// Returns its status once it has ended and its output has too. Before that it returns at `pause`,
    /// when there is much output to take, or if the worker is told to stop and `heeds_stop`.
    pub fn follow(
        &mut self,
        process: &mut Process,
        pause: Option<Instant>,
        heeds_stop: bool,
    ) -> io::Result<Option<Status>> {
        self.signals.defer()?;
        // The command has run on during the report. If that was long, its pipes were soon full.
        let away = process.lap();
        process.time += if away > 2 * TICK { TICK / 10 } else { away };
        // The signal for a child that ended during a report has been read already.
        self.collect(process);
        loop {
            let is_killed = self.enforce_timeout(process);
            if process.status.is_some()
                && is_killed.unwrap_or(process.readers.iter().all(Option::is_none))
            {
                while is_killed.is_some()
                    && !process.is_full()
                    && self.wait(process, Some(Duration::ZERO))?
                {}
                return Ok(if is_killed.is_some() {
                    Some(Status::TimedOut)
                } else {
                    process.status
                });
            }
            let left = pause.map(|it| it.saturating_duration_since(Instant::now()));
            let is_stopped = heeds_stop && self.signals.is_stopped();
            if is_stopped || process.is_full() || left.is_some_and(|it| it.is_zero()) {
                return Ok(None);
            }
            let tick = self.timeout.map(|limit| match process.overdue_since {
                Some(_) => TICK / 10,
                None => TICK.min(limit.saturating_sub(process.time)),
            });
            self.wait(process, left.into_iter().chain(tick).min())?;
        }
    }

    /// Takes in what happens within `patience`, and says whether anything did.
    fn wait(&mut self, process: &mut Process, patience: Option<Duration>) -> io::Result<bool> {
        let milliseconds = patience.map(|it| it.as_micros().div_ceil(1000));
        let patience = milliseconds.map_or(Ok(PollTimeout::NONE), PollTimeout::try_from);
        let signals = self.signals.as_fd();
        let [out, err] =
            process.readers.each_ref().map(|it| it.as_ref().map_or(signals, AsFd::as_fd));
        let mut polled = [out, err, signals].map(|it| PollFd::new(it, PollFlags::POLLIN));
        match poll(&mut polled, patience.unwrap_or(PollTimeout::MAX)) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let is_ready = polled.map(|it| it.any() != Some(false));
        for (stream, reader) in process.readers.iter_mut().enumerate().filter(|it| is_ready[it.0]) {
            match reader.as_mut().map(|it| it.read(&mut self.buffer)).transpose()? {
                Some(length @ 1..) => process.output[stream].extend(&self.buffer[..length]),
                _ => *reader = None,
            }
        }
        if is_ready[2] {
            self.signals.read()?;
            self.collect(process);
        }
        let lap = process.lap();
        process.time += lap.min(2 * TICK);
        Ok(is_ready.contains(&true))
    }

    fn collect(&mut self, process: &mut Process) {
        self.has_leftovers = loop {
            match reap() {
                Reaped::Child(pid, status) if process.pid == Some(pid) => {
                    (process.pid, process.writers) = (None, None);
                    process.status = Some(status_of(status));
                }
                Reaped::Child(pid, _) => process.leftovers.retain(|&it| it != pid),
                Reaped::AllRunning => break true,
                Reaped::NoChildren => break false,
            }
        };
    }

    /// If it has run out of time, ends it with all that it has started, and says whether none is left.
    fn enforce_timeout(&self, process: &mut Process) -> Option<bool> {
        let has_ended = process.status.is_some() && process.readers.iter().all(Option::is_none);
        let is_due = !has_ended && self.timeout.is_some_and(|limit| process.time >= limit);
        if !is_due && process.overdue_since.is_none() {
            return None;
        }
        let mut children = descendants::children();
        children.retain(|it| !process.leftovers.contains(it));
        match process.overdue_since {
            None => {
                process.overdue_since = Some(process.time);
                for pid in children.iter().chain(&descendants::below(children.clone())) {
                    let _ = kill(*pid, Signal::SIGTERM);
                }
            }
            // Each generation becomes our children in its turn. Another user's are out of reach.
            Some(since) if process.time >= since + KILL_TIME => {
                children.retain(|&child| descendants::signal(child, Signal::SIGKILL));
            }
            Some(_) => {}
        }
        Some(children.is_empty())
    }
}

impl Process {
    pub fn printed(&self) -> usize {
        self.output.iter().map(Vec::len).sum()
    }

    /// The time since the last call.
    fn lap(&mut self) -> Duration {
        let now = Instant::now();
        self.counted.replace(now).map_or(Duration::ZERO, |last| now - last)
    }

    fn is_full(&self) -> bool {
        self.printed() >= REPORT_BYTES
    }
}

fn status_of(status: ExitStatus) -> Status {
    status.signal().map_or(Status::Exited(status.code().unwrap_or(-1)), Status::Killed)
}
