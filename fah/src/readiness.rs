//! Waiting through epoll, on either driver, for what carries little traffic: listeners and FIFOs.
#![allow(unsafe_code, reason = "registering a descriptor with tokio")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use tokio::io::unix::AsyncFd;

/// Watches a descriptor that is in non-blocking mode.
pub(crate) fn watch<T: AsRawFd + Into<OwnedFd>>(owner: T) -> io::Result<AsyncFd<T>> {
    // SAFETY: what converts to an `OwnedFd` owns its descriptor, and the `AsyncFd` now owns that.
    Ok(unsafe { AsyncFd::register(owner) }?)
}
