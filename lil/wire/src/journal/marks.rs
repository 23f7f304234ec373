//! What a worker's thread tells its homes: who it is, and where its tasks end.

use serde::{Deserialize, Serialize};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// The finished tasks of a thread, which no journal need keep: the places `first..open`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    /// The take of its first task. What came before is the prologue. Zero until a task has ended.
    pub first: u64,
    /// The take of the task that is open, or that it is asking for.
    pub open: u64,
}

/// The body of [`Op::Enlist`](crate::frame::Op::Enlist).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Enlist {
    /// How many times the module has been replaced.
    pub attempt: U32,
    /// The thread's number, or [`Self::NEW`] to be given one.
    pub thread: U32,
    /// A new thread takes the place of the first dead one that had the same.
    pub role: U64,
}

impl Enlist {
    /// A thread that has no number yet.
    pub const NEW: u32 = u32::MAX;
    /// The role of a program's first thread.
    pub const MAIN: u64 = 0;
    /// The role of a forked child's first thread.
    pub const CHILD: u64 = 1;
}

/// The body of [`Op::Mark`](crate::frame::Op::Mark).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Mark {
    /// The thread's takes so far.
    pub takes: U64,
    /// Zero.
    pub reserved: U64,
    /// [`Cut::first`].
    pub first: U64,
    /// [`Cut::open`].
    pub open: U64,
}

/// A [`Mark`] in one byte of a request's header: one of these kinds, and the low bits of the takes.
pub mod stamp {
    /// The bits of the takes.
    pub const TAKES: u8 = 0x3f;
    /// The cut is unchanged.
    pub const SAME: u8 = 0x40;
    /// The last take opened a task.
    pub const LAST_OPENED: u8 = 0x80;
    /// The next take will.
    pub const NEXT_OPENS: u8 = 0xc0;
}

/// Bytes in the reason of an [`Op::Spoil`](crate::frame::Op::Spoil).
pub const REASON_BYTES: usize = 256;
