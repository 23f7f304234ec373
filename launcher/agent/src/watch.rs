//! Descriptors that the event loop watches. Readiness is edge-triggered.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use nix::fcntl::{FcntlArg, OFlag, fcntl};

/// Orders, signals, daemons and standard input: few enough to be tried on every turn.
pub const CONTROL: Token = Token(usize::MAX);

/// Makes a descriptor non-blocking and has it wake the loop.
pub fn watch(
    registry: &Registry,
    descriptor: impl Into<OwnedFd>,
    token: Token,
    interest: Interest,
) -> io::Result<File> {
    let descriptor = descriptor.into();
    fcntl(&descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    registry.register(&mut SourceFd(&descriptor.as_raw_fd()), token, interest)?;
    Ok(descriptor.into())
}
