//! How a thread finds its journal at the home.

use serde::{Deserialize, Serialize};
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// Bytes in the reason of an [`Op::Spoil`](crate::frame::Op::Spoil) or a departure.
pub const REASON_BYTES: usize = 2048;

/// The body of [`Op::Enlist`](crate::frame::Op::Enlist).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Enlist {
    /// How many times the module has been replaced.
    pub attempt: U32,
    /// The thread's number, or [`Self::NEW`] to be given one.
    pub thread: U32,
    /// A new thread's [`Origin`].
    pub origin: U64,
}

impl Enlist {
    /// A thread that has no number yet.
    pub const NEW: u32 = u32::MAX;
    /// Says that a connection's calls are not to be journaled, since they are safe to repeat.
    pub const EXEMPT: Self = Self { attempt: U32::MAX_VALUE, thread: U32::ZERO, origin: U64::ZERO };
}

/// What a thread is known by across attempts: its *kind*, and its *age* among its module's threads.
/// It takes the place of a dead one of its kind, and of its age if there is one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin(pub u64);

impl Origin {
    /// The kind of a program's first thread. Those of later threads come from their first calls.
    pub const MAIN: u32 = 0;
    /// That of a forked child's first thread.
    pub const CHILD: u32 = 1;
    /// An age that equals none.
    pub const UNKNOWN: u32 = u32::MAX;
    /// The thread that a module starts with.
    pub const FIRST: Self = Self(0);

    /// Of this kind and age.
    pub fn new(kind: u32, age: u32) -> Self {
        Self(u64::from(age) << 32 | u64::from(kind))
    }

    /// Its kind.
    #[allow(clippy::cast_possible_truncation, reason = "it is the lower half")]
    pub fn kind(self) -> u32 {
        self.0 as u32
    }

    /// Whether both have one kind, and one age that is known.
    pub fn is_surely(self, other: Self) -> bool {
        self == other && self != Self::new(self.kind(), Self::UNKNOWN)
    }
}

/// The body of its answer. Positions count the bytes of the thread's journal.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Enlisted {
    /// The thread's number.
    pub thread: U32,
    /// Where the journal ends.
    pub end: U64,
    /// Where its last effect does.
    pub effects_end: U64,
    /// A put before this position may be part of the prologue, and so may change its name.
    pub prologue_end: U64,
    /// How many changes to files the thread has made, in all its attempts.
    pub changes: U64,
    /// How many commits its module has made.
    pub commits: U64,
    /// 1 if tasks are left out, and the module has no other thread.
    pub skips_tasks: u8,
    /// 1 if the journal has the checksums of what the thread writes.
    pub is_checked: u8,
    /// 1 if the thread must repeat those: it is a master's, or the journal may be a sibling's.
    pub compares_values: u8,
}

/// The body of [`Op::Tape`](crate::frame::Op::Tape).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct TapeRequest {
    /// The process's number in the store.
    pub member: U32,
    /// As the thread has enlisted. Only a daemon that ships the tape needs these.
    pub attempt: U32,
    /// The same.
    pub thread: U32,
}
