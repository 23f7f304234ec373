//! What a [tape](crate::tape) takes up in the region.

use sng_shm::{Word, shared};

use crate::limits::{TAPE_BYTES, TAPED_BYTES};

/// An entry never wraps around: one that starts near the end goes on past it.
pub(crate) const STRIDE: u64 = TAPE_BYTES + TAPED_BYTES as u64;

shared! {
    /// Positions count all the bytes that a tape has had, whichever threads wrote them.
    pub(crate) struct Reel {
        pub(crate) head: Word,
        /// Its thread has ended.
        pub(crate) is_finished: Word,
        _apart: [Word; 14],
        pub(crate) tail: Word,
        /// Its thread must make its calls through the daemon.
        pub(crate) is_shut: Word,
        _end: [Word; 14],
    }
}
