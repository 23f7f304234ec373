//! Writes marks into the module's standard output and error.
#![allow(unsafe_code, reason = "flushing the C library's streams")]

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::LazyLock;

use nix::errno::Errno;
use nix::libc::{FILE, fflush};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{SFlag, fstat};
pub(crate) use sng_wire::journal::marks::Mark;
use sng_wire::journal::marks::VARIABLE;

unsafe extern "C" {
    static mut stdout: *mut FILE;
    static mut stderr: *mut FILE;
}

/// The run's tag, and the inodes of the pipes that the agent reads.
static SETTING: LazyLock<Option<(String, Vec<u64>)>> = LazyLock::new(|| {
    let value = std::env::var(VARIABLE).ok()?;
    let mut words = value.split(' ');
    Some((words.next()?.into(), words.flat_map(str::parse).collect()))
});

/// Puts `mark` after all that the module has printed.
pub(crate) fn write(mark: Mark) {
    let Some((tag, inodes)) = &*SETTING else { return };
    // Not `fflush(NULL)`, which would wait for a thread that is reading standard input.
    // SAFETY: the C library keeps these two streams valid, even once they are closed.
    unsafe {
        fflush(stdout);
        fflush(stderr);
    }
    let _ = io::stdout().flush();
    let (bytes, mut marked) = (mark.encode(tag), None);
    for descriptor in [io::stdout().as_fd(), io::stderr().as_fd()] {
        // The program may have redirected it to a file of its own, or to the other.
        let pipe = pipe_inode(descriptor).filter(|inode| inodes.contains(inode));
        if pipe.is_some() && pipe != marked {
            send(descriptor, &bytes);
            marked = pipe;
        }
    }
}

fn pipe_inode(descriptor: BorrowedFd) -> Option<u64> {
    let status = fstat(descriptor).ok()?;
    let kind = SFlag::from_bits_truncate(status.st_mode) & SFlag::S_IFMT;
    (kind == SFlag::S_IFIFO).then_some(status.st_ino)
}

/// So few bytes go into a pipe whole, or not at all.
fn send(pipe: BorrowedFd, bytes: &[u8]) {
    while let Err(Errno::EINTR | Errno::EAGAIN) = nix::unistd::write(pipe, bytes) {
        let _ = poll(&mut [PollFd::new(pipe, PollFlags::POLLOUT)], PollTimeout::NONE);
    }
}
