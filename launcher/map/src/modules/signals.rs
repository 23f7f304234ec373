//! The signals that a worker attends to while a command runs.
//!
//! Commands stay in the worker's process group, so that the agent stops, suspends and fences them with it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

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

    /// Has SIGTERM wait, so that a command that cleans up still has a reader.
    pub fn defer(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_deferring, true) {
            SigSet::from(Signal::SIGTERM).thread_block()?;
        }
        Ok(())
    }

    /// Ends this process if it has been told to stop, or is before the next [`Signals::defer`].
    pub fn obey(&mut self) -> io::Result<()> {
        self.read()?;
        self.is_deferring = false;
        SigSet::from(Signal::SIGTERM).thread_unblock()?;
        if self.is_stopped {
            raise(Signal::SIGTERM)?;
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
