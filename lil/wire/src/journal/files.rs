//! What makes a change to a file happen once, though its module dies before it can journal that.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// Goes to `fah` with an open for writing, and with each write. A replacement that makes the same
/// change has the same one.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Token {
    /// The thread's number in its module.
    pub thread: U32,
    /// It grows with each of the thread's changes.
    pub change: U64,
}

/// `fah`'s answer, which goes on to the home. A repeated token gets the same one.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Receipt {
    /// The file's number in the run, which is the same on whichever hosts that runs.
    pub file: U32,
    /// Counts this file's changes from 1, since its daemon started. The home cuts a checkpoint only
    /// while it has all up to the latest. It is 0 for what is no regular file.
    pub ordinal: U64,
    /// The file's length after the change.
    pub length: U64,
}
