//! The frames that follow the handshake with `fah`. `docs/file-protocol.md` gives the bytes.
//!
//! A connection serves one open file, and its requests are answered in order.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes, Unaligned};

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

/// What a request asks for.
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
}
