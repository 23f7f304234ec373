//! This process's standard streams, which another program may have made non-blocking.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::write;

use crate::Stream;

/// Unbuffered.
pub fn write_to(stream: Stream, mut bytes: &[u8]) -> io::Result<()> {
    let (stdout, stderr) = (io::stdout(), io::stderr());
    let descriptor = if stream == Stream::Out { stdout.as_fd() } else { stderr.as_fd() };
    while !bytes.is_empty() {
        match write(descriptor, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::EAGAIN | Errno::EINTR) => wait_for(descriptor, PollFlags::POLLOUT),
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

pub fn wait_for(descriptor: BorrowedFd, readiness: PollFlags) {
    while poll(&mut [PollFd::new(descriptor, readiness)], PollTimeout::NONE) == Err(Errno::EINTR) {}
}
