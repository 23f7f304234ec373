//! What two daemons say on their link, inside its [records](crate::seal).
//!
//! A record's first byte is a [`Lane`], and the rest continues that lane's stream of frames. They
//! have the [`Header`](crate::frame::Header) of a request, with a [`Kind`] as its code.

use zerocopy::{Immutable, KnownLayout, TryFromBytes};

/// The most bytes in one record, with its lane.
pub const RECORD_BYTES: usize = 64 * 1024;

/// The most bytes in a block of tuples, which so fits in a record.
pub const BLOCK_BYTES: usize = RECORD_BYTES - 64;

/// The bytes before each tuple's name in a block: the lengths of that (1), and of its value (2).
pub const ITEM_HEAD_BYTES: usize = 3;

/// In a log, each name follows the number of its space.
pub const SPACE_BYTES: usize = size_of::<u32>();

/// Each keeps its own order, and one that must wait holds up no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, TryFromBytes, KnownLayout, Immutable)]
#[repr(u8)]
pub enum Lane {
    /// From modules, to the host of their objects.
    ToHome = 0,
    /// The way back.
    FromHome = 1,
    /// Copies of answers to recalls, for a home whose other lane waits for them.
    Urgent = 2,
}

/// What a frame is. Counts wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, KnownLayout, Immutable)]
#[repr(u8)]
pub enum Kind {
    /// Opens the channel `tag`, for one connection to the daemon `object`.
    Open = 1,
    /// The body continues the channel `tag`, of which `object` more bytes have been delivered here.
    Data = 2,
    /// The same, with no body and for the last time. It has [`closing`] flags.
    Close = 3,
    /// Asks for a pong with the same tag, once all that came before has taken effect.
    Ping = 4,
    /// The answer.
    Pong = 5,
    /// The log may bring tuples that cost `tag` more bytes.
    Credit = 6,
    /// Tuples of the log: a block or, with the flag [`LARGE`], one name and one value.
    Put = 7,
    /// What is dealt of the space `object` from now on matches this name.
    Pattern = 8,
    /// Tuples of that space, as for a put.
    Deal = 9,
    /// `tag` of them have been taken, in all. A body gives the number of the recall that it answers.
    Taken = 10,
    /// Drop those that are left. `tag` is this recall's number.
    Recall = 11,
    /// In a run that recovers, this stands for a put: entries of the tape of the thread `tag` of the
    /// module `object`. The name is that module's attempt (4).
    Taped = 12,
}

/// On a put or a deal: it is no block.
pub const LARGE: u8 = 1;

/// On an open: it is the daemon's own connection, which needs no handshake.
pub const OWN: u8 = 1;

/// The flags of a close.
pub mod closing {
    /// What has not been delivered is not wanted.
    pub const ABORT: u8 = 1;
    /// Some of the connection's bytes may be missing.
    pub const FAILED: u8 = 2;
}

/// What precedes a tuple with these lengths in a block.
#[inline]
pub fn item_head(name_len: usize, value_len: usize) -> [u8; ITEM_HEAD_BYTES] {
    let ([name, ..], [low, high, ..]) = (name_len.to_le_bytes(), value_len.to_le_bytes());
    [name, low, high]
}

/// A tuple's name and its value.
pub type Item<'a> = (&'a [u8], &'a [u8]);

/// The first tuple of a block, and the rest.
#[inline]
pub fn split_item(block: &[u8]) -> Option<(Item<'_>, &[u8])> {
    let (&[name_len, low, high], rest) = block.split_first_chunk()?;
    let (name, rest) = rest.split_at_checked(name_len.into())?;
    let (value, rest) = rest.split_at_checked(u16::from_le_bytes([low, high]).into())?;
    Some(((name, value), rest))
}
