//! The frames that follow the handshake with `tsh`: a [`Header`], a name, then a body.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes, Unaligned};

/// The start of every request and reply.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Header {
    /// An [`Op`] in a request, an [`Outcome`] in a reply.
    pub code: u8,
    /// Bits from [`flag`].
    pub flags: u8,
    /// Bytes of name or pattern that follow.
    pub name_len: u8,
    /// Zero.
    pub reserved: u8,
    /// The object's index in its daemon. Zero in a reply.
    pub object: U32,
    /// Chosen by the client and repeated in the reply, since later requests overtake one that waits.
    pub tag: U32,
    /// Bytes of body that follow the name.
    pub body_len: U32,
}

/// Bytes in a [`Header`].
pub const HEADER_BYTES: usize = size_of::<Header>();

impl Header {
    /// The header of a frame whose name and body are within the [limits](crate::limits).
    ///
    /// # Panics
    /// If a length does not fit its field.
    #[inline]
    pub fn new(code: u8, tag: u32, name_len: usize, body_len: usize) -> Self {
        Self {
            code,
            flags: 0,
            name_len: u8::try_from(name_len).expect("the name was checked"),
            reserved: 0,
            object: U32::ZERO,
            tag: tag.into(),
            body_len: u32::try_from(body_len).expect("the body was checked").into(),
        }
    }

    /// The body's length.
    #[inline]
    pub fn body_bytes(&self) -> usize {
        self.body_len.get() as usize
    }
}

/// What a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, KnownLayout, Immutable)]
#[repr(u8)]
pub enum Op {
    /// Store the body under the name.
    Put = 1,
    /// Take the oldest match. An optional 4-byte body caps the bytes sent.
    Get = 2,
    /// The same, but the tuple stays.
    Read = 3,
    /// Discard every stored tuple.
    Clear = 4,
    /// Add the body to a pipe as one message.
    Send = 5,
    /// Take one or more messages from a pipe. With an 8-byte body, the reading module's position,
    /// they are only lent. With a 4-byte one, take no more than so many bytes of one message.
    Receive = 6,
    /// End a pipe's data.
    Close = 7,
    /// Join the store whose layout has the 4-byte version in the body. The reply is one byte. If that
    /// carries the store's descriptor, a member's number (4) follows, and the connection is a bell.
    Attach = 8,
    /// Do nothing, so that the answer shows that earlier requests have taken effect.
    Sync = 9,
    /// Send the value that a [`Reference`] names. The body is its version.
    Value = 10,
    /// The same through this host's cache. The body is the version, then the home's number (4).
    CachedValue = 11,
    /// Drop any value that is kept for this connection. It is always quiet.
    Release = 14,
    /// From now on, send [`Outcome::Held`] before the answer to a request that had to wait.
    Time = 15,
    /// Journal this connection's calls. The body is an [`Enlist`](crate::journal::Enlist), and that
    /// of the answer an [`Enlisted`](crate::journal::Enlisted).
    Enlist = 16,
    /// Send some of the thread's journal, from the 8-byte position in the body.
    Excerpt = 17,
    /// This module cannot be replaced, for the reason in the body.
    Spoil = 18,
    /// Give up the waiting request with this tag and pattern, which then misses. It is always quiet.
    Cancel = 19,
    /// Wait until a tuple matches, or a receive would not wait. It takes nothing. On a pipe, the
    /// body may be the reading module's position.
    Watch = 20,
    /// Count the tuples that match. This and the next answer with a tuple of 8 bytes.
    Count = 21,
    /// Count the waiting gets that would take a tuple of this name.
    Waiters = 22,
    /// Journal the [`Entry`](crate::journal::Entry) in the body, of a call that the home has not seen.
    Note = 23,
    /// Find the space of this name, or give that name to a spare one. It answers as a count does.
    Name = 24,
    /// Wait until another connection's sends to a pipe have arrived. The body is its [`Progress`].
    Follow = 25,
    /// Carry this connection on to the daemon whose number is the 4-byte body, through shared memory.
    /// The reply is one byte. If that carries a descriptor, the connection is a bell from then on.
    Carry = 26,
    /// The thread has yet to repeat the 8-byte body's bytes of its journal. With any other body, its
    /// replay is over, and that lists the answers which it has not used.
    Replaying = 27,
    /// The thread has departed from its journal, as the body says.
    Depart = 28,
    /// Answer once a checkpoint has all that has happened so far.
    Secure = 29,
    /// Give the thread a tape in this daemon's store. The body is a
    /// [`TapeRequest`](crate::journal::TapeRequest). It answers as a count does, or misses.
    Tape = 30,
    /// Skip the body, and do not answer. It only shifts what follows in the stream.
    Filler = 127,
}

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, KnownLayout, Immutable)]
#[repr(u8)]
pub enum Outcome {
    /// It was carried out.
    Done = 128,
    /// The put replaced a tuple of that name.
    Replaced = 129,
    /// The name and the body are a tuple's.
    Tuple = 130,
    /// Nothing matched, and the request was not to wait.
    Miss = 131,
    /// The body is a pipe message.
    Message = 132,
    /// The pipe's data has ended.
    End = 133,
    /// It was not carried out, and the body says why, in UTF-8.
    Refused = 134,
    /// The name is a tuple's, and the body a [`Reference`] to its value.
    Reference = 136,
    /// The name is a tuple's, and the body says where its value is lent in this host's store.
    Loan = 137,
    /// No answer: the request whose answer follows waited for the nanoseconds in the 8-byte body.
    Held = 138,
    /// The name is that of a tuple which stays where it is, and the 4-byte body its value's length.
    TooLarge = 139,
    /// Older matches have been dealt to the getter's host, so it must look there.
    Dealt = 140,
    /// The caller has joined the run late, and is now to end.
    Dismissed = 141,
}

/// Names a large value, which its home keeps for this connection until its next request.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Reference {
    /// Differs for each large value that its home has ever held.
    pub version: U64,
}

/// How far one connection that writes to a pipe has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The tag of all its sends.
    pub tag: u32,
    /// How many of them were quiet. It wraps around.
    pub quiet_sends: u32,
}

impl From<u64> for Progress {
    fn from(word: u64) -> Self {
        let [a, b, c, d, e, f, g, h] = word.to_le_bytes();
        Self {
            quiet_sends: u32::from_le_bytes([a, b, c, d]),
            tag: u32::from_le_bytes([e, f, g, h]),
        }
    }
}

impl From<Progress> for u64 {
    fn from(Progress { tag, quiet_sends }: Progress) -> Self {
        Self::from(tag) << 32 | Self::from(quiet_sends)
    }
}

/// The bits of [`Header::flags`].
pub mod flag {
    /// On a get or a read: answer a miss instead of waiting.
    pub const NO_WAIT: u8 = 1;
    /// Do not answer.
    pub const QUIET: u8 = 2;
    /// On a message: another reply to the same receive follows.
    pub const MORE: u8 = 4;
    /// On a get or a read with a cap: leave a longer tuple alone, rather than cut it short.
    pub const WHOLE: u8 = 4;
    /// On a put: its thread has just taken a task in the store, so it may use the reserve.
    pub const RESERVE: u8 = 8;
    /// On a read: a large value may come as a reference.
    pub const REFER: u8 = 16;
    /// On a get: its thread repeats this pattern, and takes what is dealt to its host.
    pub const DEAL: u8 = 32;
    /// On asking for a cached value: the tag is a member's number, and a loan is welcome.
    pub const MAP: u8 = 64;
}

/// Frame bytes that a pipe's writer may send quietly after each answered send.
pub const PIPE_WINDOW: usize = 256 * 1024;
