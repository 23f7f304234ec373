//! Processes that the comparison starts. None outlives it, however it ends.
#![allow(unsafe_code, reason = "a parent-death signal can be set only between fork and exec")]

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::prctl;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// A program that is silent for this long has hung.
const SILENCE: Duration = Duration::from_secs(600);

/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Numbers by name, in seconds and bytes. A program prints each as `figure NAME VALUE`.
pub type Figures = BTreeMap<String, f64>;

/// Turns Ctrl-C and its like into an error of the current wait, so that everything is dropped.
pub fn catch_signals() -> Result<()> {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT] {
        signal_hook::flag::register_usize(signal as i32, CAUGHT.clone(), signal as usize)?;
    }
    Ok(())
}

/// The signal that asked the comparison to stop.
pub fn interruption() -> Option<u8> {
    u8::try_from(CAUGHT.load(Ordering::Relaxed)).ok().filter(|&signal| signal != 0)
}

/// Runs a command to its end, and returns the figures that it printed.
pub fn run(mut command: Command) -> Result<Figures> {
    Child::start(&mut command)?.figures()
}

/// Runs a command to its end, and returns its seconds and what it printed besides figures.
pub fn timed(mut command: Command) -> Result<(f64, String)> {
    let start = Instant::now();
    let output = Child::start(&mut command)?.output()?;
    Ok((start.elapsed().as_secs_f64(), output))
}

/// A running program, which is stopped when dropped.
pub struct Child {
    process: process::Child,
    pid: Pid,
    name: String,
    lines: Receiver<String>,
    figures: Figures,
    /// What it has printed besides figures.
    output: String,
}

impl Child {
    /// The calling thread must outlive it: the parent-death signal comes when that thread ends.
    pub fn start(command: &mut Command) -> Result<Self> {
        let name = command.get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(prctl::set_pdeathsig(Signal::SIGTERM)?)) };
        let mut process = command.spawn().with_context(|| format!("cannot run {name}"))?;
        let stdout = BufReader::new(process.stdout.take().context("no pipe")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        let pid = Pid::from_raw(process.id().cast_signed());
        Ok(Self { process, pid, name, lines, figures: Figures::new(), output: String::new() })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        ensure!(interruption().is_none(), "interrupted");
        self.process.try_wait()?.map_or(Ok(()), |status| bail!("{} ended ({status})", self.name))
    }

    /// Waits for a line that contains `text`, and returns it.
    pub fn expect(&mut self, text: &str) -> Result<String> {
        while let Some(line) = self.next_line()? {
            if line.contains(text) {
                return Ok(line);
            }
        }
        bail!("{} ended without saying `{text}`\n{}", self.name, self.output)
    }

    /// Waits for the program's next checkpoint, and holds it there while `look` runs.
    pub fn at_checkpoint<T>(&mut self, look: impl FnOnce(Pid) -> Result<T>) -> Result<T> {
        self.expect("checkpoint")?;
        let seen = look(self.pid)?;
        self.process.stdin.as_ref().context("no pipe")?.write_all(b"\n")?;
        Ok(seen)
    }

    /// Waits for it to succeed, and returns its figures.
    pub fn figures(mut self) -> Result<Figures> {
        self.succeed()?;
        Ok(std::mem::take(&mut self.figures))
    }

    /// Waits for it to succeed, and returns what it printed.
    pub fn output(mut self) -> Result<String> {
        self.succeed()?;
        Ok(std::mem::take(&mut self.output))
    }

    fn succeed(&mut self) -> Result<()> {
        while self.next_line()?.is_some() {}
        let status = self.process.wait()?;
        ensure!(status.success(), "{} failed ({status})\n{}", self.name, self.output);
        Ok(())
    }

    fn next_line(&mut self) -> Result<Option<String>> {
        let since = Instant::now();
        let line = loop {
            ensure!(interruption().is_none(), "interrupted");
            ensure!(since.elapsed() < SILENCE, "{} has hung", self.name);
            match self.lines.recv_timeout(Duration::from_millis(200)) {
                Ok(line) => break line,
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        match line.strip_prefix("figure ").and_then(|rest| rest.split_once(' ')) {
            Some((name, value)) => _ = self.figures.insert(name.into(), value.parse()?),
            None => self.output.extend([&line, "\n"]),
        }
        Ok(Some(line))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let since = Instant::now();
        let mut signal = Some(Signal::SIGTERM);
        // Until it is reaped, its group's number cannot be anyone else's.
        while let Ok(None) = self.process.try_wait() {
            if let Some(signal) = signal.take() {
                _ = killpg(self.pid, signal);
            }
            thread::sleep(Duration::from_millis(2));
            signal = (since.elapsed() > GRACE).then_some(Signal::SIGKILL);
        }
    }
}
