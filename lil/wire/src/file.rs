//! The frames that follow the handshake with `fah`. `docs/file-protocol.md` gives the bytes.
//!
//! A connection serves one open file, and its requests are answered in order.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes, Unaligned};

use crate::journal::Token;

/// The most bytes that one frame carries, or one read asks for.
pub const TRANSFER_BYTES: usize = 1024 * 1024;

/// The start of every request and reply.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Header {
    /// An [`Op`] in a request, an [`Outcome`] in a reply.
    pub code: u8,
    /// Bits from [`flag`].
    pub flags: u8,
    reserved: [u8; 2],
    length: U32,
    /// An offset, or whatever else the code gives it to mean.
    pub value: U64,
}

impl Header {
    /// A header with no flags. A length past [`TRANSFER_BYTES`] is refused by whoever gets it.
    pub fn new(code: u8, length: usize, value: u64) -> Self {
        let length = u32::try_from(length).unwrap_or(u32::MAX).into();
        Self { code, flags: 0, reserved: [0; 2], length, value: value.into() }
    }

    /// The same header with these flags.
    pub fn with_flags(self, flags: u8) -> Self {
        Self { flags, ..self }
    }

    /// Bytes of body that follow or, in a read, bytes wanted. `None` past [`TRANSFER_BYTES`].
    pub fn length(&self) -> Option<usize> {
        usize::try_from(self.length.get()).ok().filter(|&length| length <= TRANSFER_BYTES)
    }
}

/// Internal: comes between the header and the body of the requests that say so.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Stamp {
    /// The sender's [`attempt`](crate::ticket::Recovery::attempt).
    pub attempt: U32,
    /// Which change this is.
    pub token: Token,
    /// Tells a change that is repeated from another with the same token.
    pub digest: U64,
}

/// What a request asks for. The codes from 64 are internal, for runs that recover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, KnownLayout, Immutable)]
#[repr(u8)]
pub enum Op {
    /// Open the object numbered `value`. The body is an `fopen` mode, a NUL and the module's name.
    Open = 1,
    /// Send up to `length` bytes from the offset `value`.
    Read = 2,
    /// Write the body at the offset `value`.
    Write = 3,
    /// Tell the file's size.
    Size = 4,
    /// Close the file, and then the connection.
    Close = 5,
    /// The client holds output that it has not sent. Not answered.
    Holding = 6,
    /// The program has been told that a write failed, so writing may go on. Not answered.
    Told = 7,
    /// An open for writing, with a [`Stamp`]. A [`Receipt`](crate::journal::Receipt) follows
    /// [`Outcome::Done`] and its body.
    OpenOnce = 64,
    /// A write, with a [`Stamp`] and a receipt likewise.
    WriteOnce = 65,
    /// An open that neither creates nor empties, with a [`Stamp`] of which only the attempt counts.
    Reopen = 66,
    /// In place of an open: tell the object's [`Receipt::file`](crate::journal::Receipt::file), and
    /// whether it [exists](flag::EXISTS).
    Probe = 67,
}

/// What a reply says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, KnownLayout, Immutable)]
#[repr(u8)]
pub enum Outcome {
    /// The request was carried out. `value` is a position or a size; an open's body is the path.
    Done = 128,
    /// It was not. `value` is an `errno` or zero, and the body names the path and the cause.
    Failed = 129,
    /// The bytes of a read, which count only if [`Outcome::Done`] follows.
    Data = 130,
    /// The file changed while those bytes were sent. Ask again.
    Void = 131,
    /// Internal: a resumed run could not undo this change. Ask again once it is [`flag::SECURED`].
    Unsecured = 192,
}

/// The bits of [`Header::flags`].
pub mod flag {
    /// On a write: the client holds no more output.
    pub const FLUSH: u8 = 1;
    /// On an open's answer: the mode allows reading.
    pub const READABLE: u8 = 2;
    /// On an open's answer: the mode allows writing.
    pub const WRITABLE: u8 = 4;
    /// On an open's answer: the file has offsets, unlike a FIFO or a terminal.
    pub const SEEKABLE: u8 = 8;

    /// Internal, on a change: all the calls before it are on disk.
    pub const SECURED: u8 = 16;
    /// Internal, on an exclusive open: the journal says that the file was missing just before.
    pub const WAS_MISSING: u8 = 32;
    /// Internal, on a write: it is not this open's first, though it may be this connection's.
    pub const CONTINUES: u8 = 32;
    /// Internal, on a reopen: a read or a write is waiting for it, so a failure loses data.
    pub const NEEDED: u8 = 32;
    /// Internal, on a probe's answer: there is something at the path.
    pub const EXISTS: u8 = 32;
}
