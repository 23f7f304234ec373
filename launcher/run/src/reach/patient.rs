//! Reads and writes that give up on a silent host.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use sng_agent::limits::BEATS_MISSED;

/// One direction of a connection, which fails when the other side has been still for too long.
pub struct Patient<'a> {
    file: &'a File,
    patience: Option<Duration>,
    excused: Option<&'a AtomicBool>,
}

impl<'a> Patient<'a> {
    /// With no `patience` it waits for ever. A file that is written must be non-blocking.
    pub fn new(file: &'a File, patience: Option<Duration>) -> Self {
        Self { file, patience, excused: None }
    }

    /// Silence does not count while `excused` is set.
    pub fn unless(self, excused: Option<&'a AtomicBool>) -> Self {
        Self { excused, ..self }
    }

    /// Waits in several steps, so that a pause of this process costs the other side only one.
    fn wait(&self, readiness: PollFlags) -> io::Result<()> {
        let step = self.patience.and_then(|it| PollTimeout::try_from(it / BEATS_MISSED).ok());
        let mut missed = 0;
        while missed < BEATS_MISSED {
            let watched = &mut [PollFd::new(self.file.as_fd(), readiness)];
            match poll(watched, step.unwrap_or(PollTimeout::NONE)) {
                Ok(0) if self.excused.is_some_and(|it| it.load(Ordering::Relaxed)) => missed = 0,
                Ok(0) => missed += 1,
                Ok(_) => return Ok(()),
                Err(Errno::EINTR) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        let seconds = self.patience.unwrap_or_default().as_secs();
        Err(io::Error::new(ErrorKind::TimedOut, format!("no answer for {seconds} s")))
    }
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait(PollFlags::POLLIN)?;
        self.file.read(buffer)
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait(PollFlags::POLLOUT)?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
