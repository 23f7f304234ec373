//! The signals that a worker attends to while a command runs.
//!
//! Commands stay in the worker's process group, so that the agent stops, suspends and fences them with it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, getpgid, getpgrp};

pub struct Signals {
    queue: SignalFd,
    is_deferring: bool,
    is_stopped: bool,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        SigSet::from(Signal::SIGCHLD).thread_block()?;
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        let queue = SignalFd::with_flags(&(Signal::SIGCHLD | Signal::SIGTERM), flags)?;
        Ok(Self { queue, is_deferring: false, is_stopped: false })
    }

    /// Has SIGTERM wait, so that what has finished is reported, and a command that cleans up has a reader.
    pub fn defer(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_deferring, true) {
            SigSet::from(Signal::SIGTERM).thread_block()?;
        }
        Ok(())
    }

    /// Ends this process if it has been told to stop, or is before the next [`Signals::defer`].
    pub fn obey(&mut self) -> io::Result<()> {
        self.allow()?;
        if self.is_stopped {
            SigSet::from(Signal::SIGTERM).thread_unblock()?;
            raise(Signal::SIGTERM)?;
        }
        Ok(())
    }

    /// Unless it has been told to stop already, that ends it at once, until the next [`Signals::defer`].
    pub fn allow(&mut self) -> io::Result<()> {
        self.read()?;
        if !self.is_stopped {
            self.is_deferring = false;
            SigSet::from(Signal::SIGTERM).thread_unblock()?;
        }
        Ok(())
    }

    /// Takes in those that have come.
    pub fn read(&mut self) -> io::Result<()> {
        while let Some(signal) = self.queue.read_signal()? {
            self.is_stopped |=
                signal.ssi_signo == Signal::SIGTERM as u32 && !is_ours(signal.ssi_pid);
        }
        Ok(())
    }

    /// Waits so long for the order to stop.
    pub fn await_stop(&mut self, patience: Duration) -> io::Result<()> {
        let started = Instant::now();
        while let Some(left) = patience.checked_sub(started.elapsed()).filter(|_| !self.is_stopped)
        {
            let left = PollTimeout::try_from(left.as_millis() + 1).unwrap_or(PollTimeout::MAX);
            match poll(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], left) {
                Ok(_) | Err(Errno::EINTR) => self.read()?,
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

/// Scripts end their own children with `kill 0`, which is not meant for the worker. An agent or a
/// scheduler outlives its signal.
fn is_ours(sender: u32) -> bool {
    let group = || getpgid(Some(Pid::from_raw(sender.cast_signed())));
    sender != 0 && group().ok().is_none_or(|group| group == getpgrp())
}
