//! Shared memory between a module and its host's `tsh`: three lanes of bytes, and two sleep flags.
//!
//! Requests and replies are the frames of a socket. The third lane holds tuples dealt ahead of
//! time; the client claims one, and the daemon recalls the rest, by moving the same counter.
//!
//! Counters only grow. Each side keeps its own in private memory and checks the other's, and no
//! reference to a lane's bytes is ever made, so a side that scribbles confuses only itself.
//! Whoever sleeps does so on the Unix socket beside the ring, which also reports a death.

mod client;
mod daemon;
mod lane;
mod region;

use std::sync::atomic::Ordering;

pub use client::ClientEnd;
pub use daemon::DaemonEnd;
pub use region::Region;

/// Bytes in each lane of a [`Region`].
pub const LANE_BYTES: usize = 128 * 1024;

/// Bytes moved at a time, so that both sides of a large transfer copy at once.
pub const STEP_BYTES: usize = LANE_BYTES / 4;

/// The other side's counter is impossible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shared memory has been overwritten")]
pub struct Corrupt;

/// A 64-bit word that both sides can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// Request bytes written.
    RequestTail,
    /// Request bytes read.
    RequestHead,
    /// Reply bytes written.
    ReplyTail,
    /// Reply bytes read.
    ReplyHead,
    /// Bytes dealt.
    DealTail,
    /// Bytes claimed or recalled.
    DealHead,
    /// An [`Attention`].
    Attention,
    /// The processor that the daemon last polled on.
    DaemonCpu,
    /// Zero, or the [`Want`] that the client sleeps for.
    Sleeper,
}

impl Word {
    /// How many there are.
    pub const COUNT: usize = Self::Sleeper as usize + 1;
}

/// How closely the daemon watches a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attention {
    /// It is polling.
    Awake,
    /// It will look again within a millisecond. Wake it only for what cannot wait.
    Napping,
    /// It will not look until it is woken.
    Parked,
}

/// What a client waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    /// Reply bytes.
    Reply = 1,
    /// Room for request bytes.
    Room = 2,
}

/// What a ring is made of. Besides [`Region`], a model checker can supply one.
pub trait Memory {
    /// Bytes in each of the three lanes, which lie end to end.
    const LANE_BYTES: usize;

    /// An atomic load.
    fn load(&self, word: Word, order: Ordering) -> u64;
    /// An atomic store.
    fn store(&self, word: Word, value: u64, order: Ordering);
    /// An atomic swap, which acquires and releases.
    fn swap(&self, word: Word, value: u64) -> u64;
    /// An atomic compare-and-swap, which acquires and releases. True if it swapped.
    fn swap_if(&self, word: Word, expected: u64, value: u64) -> bool;
    /// A sequentially consistent fence.
    fn fence(&self);
    /// Copies bytes into the lanes.
    fn write(&self, offset: usize, bytes: &[u8]);
    /// Copies bytes out of the lanes.
    fn read(&self, offset: usize, buffer: &mut [u8]);

    /// Copies `len` bytes out of the lanes, to the end of `bytes`.
    fn append(&self, offset: usize, len: usize, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.resize(start + len, 0);
        self.read(offset, &mut bytes[start..]);
    }
}
