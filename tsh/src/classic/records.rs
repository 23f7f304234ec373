//! The records of the classic protocol. Fields that start with `_` arrive as junk, and leave as zeros.

use zerocopy::big_endian::{I32, U16, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

pub(super) const PUT: u16 = 401;
pub(super) const GET: u16 = 402;
pub(super) const READ: u16 = 403;
pub(super) const EXIT: u16 = 404;
pub(super) const SHELL: u16 = 405;

pub(super) const OPCODE_BYTES: usize = 2;
pub(super) const REQUEST_BYTES: usize = 212;

#[derive(Clone, Copy)]
pub(super) enum Status {
    Done,
    Overwritten,
    Refused,
    NoTuple,
    NoMemory,
}

impl Status {
    pub(super) fn record(self) -> [U16; 2] {
        match self {
            Self::Done => [1, 400],
            Self::Overwritten => [1, 404],
            Self::Refused => [0, 401],
            Self::NoTuple => [0, 402],
            Self::NoMemory => [0, 403],
        }
        .map(U16::new)
    }
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(transparent)]
pub(super) struct Text([u8; 128]);

impl Text {
    /// Up to the first NUL. The last byte counts as one, whatever it is.
    pub(super) fn get(&self) -> &[u8] {
        self.0[..self.0.len() - 1].split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub(super) struct PutRequest {
    _application: [u8; 64],
    pub(super) name: Text,
    pub(super) priority: U16,
    _return_address: [u8; 10],
    pub(super) length: U32,
    _process: [u8; 4],
}

#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
pub(super) struct GetRequest {
    _application: [u8; 64],
    pub(super) pattern: Text,
    /// Never followed: a call-back goes to where the request came from.
    _host: [u8; 4],
    pub(super) port: U16,
    _padding: [u8; 2],
    pub(super) len: I32,
    _process: [u8; 8],
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct TupleHeader {
    _application: [u8; 64],
    name: Text,
    length: U32,
    priority: U16,
    _padding: [u8; 2],
}

impl TupleHeader {
    /// The name and the length came in a put request, so they fit.
    pub(super) fn new(name: &[u8], length: usize, priority: u16) -> Self {
        let mut header = Self::new_zeroed();
        header.name.0[..name.len()].copy_from_slice(name);
        header.length.set(u32::try_from(length).unwrap_or(u32::MAX));
        header.priority.set(priority);
        header
    }
}

const _: () = assert!(size_of::<PutRequest>() == REQUEST_BYTES);
const _: () = assert!(size_of::<GetRequest>() == REQUEST_BYTES);
const _: () = assert!(size_of::<TupleHeader>() == 200);
