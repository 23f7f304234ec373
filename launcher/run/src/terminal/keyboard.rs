//! Standard input, which may be a terminal that the shell is using.

use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::PollFlags;
use nix::sys::signal::{SigSet, Signal};

use super::streams::wait_for;

/// Between two tries at input that belongs to the foreground. No signal announces `fg`.
const RETRY_TIME: Duration = Duration::from_millis(200);

pub struct Keyboard {
    entered: Arc<AtomicBool>,
}

impl Keyboard {
    /// `entered` is set whenever the user ends a line.
    pub fn new(entered: Arc<AtomicBool>) -> Self {
        Self { entered }
    }
}

impl Read for Keyboard {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A read from the background then fails, instead of stopping the whole process.
        SigSet::from(Signal::SIGTTIN).thread_block()?;
        let stdin = io::stdin();
        loop {
            wait_for(stdin.as_fd(), PollFlags::POLLIN);
            match nix::unistd::read(&stdin, buffer) {
                Ok(length) => {
                    if buffer[..length].ends_with(b"\n") && stdin.is_terminal() {
                        self.entered.store(true, Ordering::Relaxed);
                    }
                    return Ok(length);
                }
                Err(Errno::EIO) if stdin.is_terminal() => std::thread::sleep(RETRY_TIME),
                Err(Errno::EAGAIN | Errno::EINTR) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
    }
}
