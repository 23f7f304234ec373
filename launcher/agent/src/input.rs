//! The standard input of the one module that has any.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use mio::{Interest, Registry};
use nix::fcntl::{FcntlArg, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::channel::Outbox;
use crate::watch::{CONTROL, watch};

#[derive(Default)]
pub struct Input {
    pipe: Option<File>,
    outbox: Outbox,
    asked: bool,
    /// The pipe's, by which it is known in other processes.
    pub inode: Option<u64>,
    pub module: Option<u32>,
}

impl Input {
    /// Makes the pipe, and returns the end for the module.
    pub fn open(&mut self, module: u32, registry: &Registry) -> io::Result<PipeReader> {
        let (reader, writer) = io::pipe()?;
        // A pipe of one page is writable only while it is empty, which tells us when the module
        // has read. So a module that never reads takes only one line from the user's terminal.
        fcntl(&writer, FcntlArg::F_SETPIPE_SZ(1))?;
        let pipe = watch(registry, writer, CONTROL, Interest::WRITABLE)?;
        let (inode, module) = (Some(pipe.metadata()?.ino()), Some(module));
        *self = Self { inode, module, pipe: Some(pipe), ..Self::default() };
        Ok(reader)
    }

    /// The module has died, so nothing more is asked for.
    pub fn close(&mut self) {
        *self = Self { inode: self.inode, ..Self::default() };
    }

    /// Takes the launcher's answer.
    pub fn give(&mut self, bytes: &[u8]) {
        self.asked = false;
        self.outbox.push(bytes);
        if bytes.is_empty() {
            self.pipe = None;
        }
    }

    /// Writes what fits, and says whether to ask for more.
    pub fn feed(&mut self) -> bool {
        let Some(pipe) = self.pipe.as_ref().filter(|_| !self.asked) else { return false };
        if self.outbox.send(pipe).is_err() {
            self.close();
            return false;
        }
        let mut state = [PollFd::new(pipe.as_fd(), PollFlags::POLLOUT)];
        self.asked = self.outbox.is_empty()
            && poll(&mut state, PollTimeout::ZERO).is_ok()
            && state[0].revents() == Some(PollFlags::POLLOUT);
        self.asked
    }
}
