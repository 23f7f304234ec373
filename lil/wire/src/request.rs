//! A request to `tsh`, and the one table of what each operation takes.

use zerocopy::TryFromBytes;

use crate::frame::{Header, Op, Reference, flag};
use crate::journal::{Call, Enlist, REASON_BYTES, TapeRequest};
use crate::limits::{NAME_BYTES, VALUE_BYTES};

/// What an operation is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The space that the header names.
    Space,
    /// The pipe that it names, which this module writes.
    WritingEnd,
    /// The same, for one that it reads.
    ReadingEnd,
    /// A space, or the reading end of a pipe.
    Source,
    /// No object.
    Connection,
    /// The connection's journal.
    Journal,
}

/// The lengths that a body may have.
#[derive(Clone, Copy)]
enum Lengths {
    OneOf(&'static [usize]),
    UpTo(usize),
}

/// One row of the table.
#[derive(Clone, Copy)]
pub struct Properties {
    /// What it is about.
    pub subject: Subject,
    flags: u8,
    body: Lengths,
}

impl Op {
    /// Its row.
    #[inline]
    pub fn properties(self) -> Properties {
        use Lengths::{OneOf, UpTo};
        use Subject::{Connection, Journal, ReadingEnd, Source, Space, WritingEnd};
        const NONE: Lengths = OneOf(&[0]);
        const FETCH: u8 = flag::NO_WAIT | flag::WHOLE;
        let (subject, flags, body) = match self {
            Self::Put => (Space, flag::RESERVE, UpTo(VALUE_BYTES)),
            Self::Get => (Space, FETCH | flag::DEAL, OneOf(&[0, 4])),
            Self::Read => (Space, FETCH | flag::REFER, OneOf(&[0, 4])),
            Self::Clear | Self::Count | Self::Waiters => (Space, 0, NONE),
            Self::Value => (Space, 0, OneOf(&[size_of::<Reference>()])),
            Self::Watch => (Source, 0, OneOf(&[0, 8])),
            Self::Cancel => (Source, flag::QUIET, NONE),
            Self::Send => (WritingEnd, flag::QUIET, UpTo(VALUE_BYTES)),
            Self::Follow => (WritingEnd, 0, OneOf(&[8])),
            Self::Close => (WritingEnd, 0, NONE),
            Self::Receive => (ReadingEnd, 0, OneOf(&[0, 4, 8])),
            Self::Sync | Self::Time | Self::Name => (Connection, 0, NONE),
            Self::Attach => (Connection, 0, OneOf(&[0, 4])),
            Self::Carry => (Connection, 0, OneOf(&[4])),
            Self::CachedValue => (Connection, flag::MAP, OneOf(&[size_of::<Reference>() + 4])),
            Self::Release => (Connection, flag::QUIET, UpTo(16)),
            Self::Filler => (Connection, 0, UpTo(usize::MAX)),
            Self::Enlist => (Journal, 0, OneOf(&[size_of::<Enlist>()])),
            Self::Excerpt => (Journal, 0, OneOf(&[8])),
            Self::Replaying => (Journal, 0, UpTo(1024)),
            Self::Note => (Journal, 0, UpTo(VALUE_BYTES)),
            Self::Spoil | Self::Depart => (Journal, 0, UpTo(REASON_BYTES)),
            Self::Secure => (Journal, 0, NONE),
            Self::Tape => (Journal, 0, OneOf(&[size_of::<TapeRequest>()])),
        };
        Properties { subject, flags, body }
    }

    /// What a journal records it as, if at all.
    #[inline]
    pub fn call(self) -> Option<Call> {
        Some(match self {
            Self::Put => Call::Put,
            Self::Get => Call::Get,
            Self::Read => Call::Read,
            Self::Clear => Call::Clear,
            Self::Count => Call::Count,
            Self::Waiters => Call::Waiters,
            Self::Send => Call::Send,
            Self::Receive => Call::Receive,
            Self::Close => Call::Close,
            _ => return None,
        })
    }
}

/// A frame from a client.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the fields are those of `Header`")]
pub struct Request<'a> {
    pub op: Op,
    pub flags: u8,
    pub object: u32,
    pub tag: u32,
    pub name: &'a [u8],
    pub body: &'a [u8],
}

/// The part of a request that is past its limit.
#[derive(Clone, Copy, Debug)]
pub enum TooLong {
    /// Its name.
    Name,
    /// Its body, which has this length.
    Body(usize),
}

impl TooLong {
    /// Checks the lengths of a name and a body.
    #[inline]
    pub fn check(name: &[u8], body: &[u8]) -> Result<(), Self> {
        match (name.len() > NAME_BYTES, body.len() > VALUE_BYTES) {
            (true, _) => Err(Self::Name),
            (_, true) => Err(Self::Body(body.len())),
            _ => Ok(()),
        }
    }
}

impl<'a> Request<'a> {
    /// One with no flag, name or body.
    pub fn new(op: Op, object: u32) -> Self {
        Self { op, flags: 0, object, tag: 0, name: &[], body: &[] }
    }

    /// The header that it travels under.
    #[inline]
    pub fn header(&self) -> Result<Header, TooLong> {
        TooLong::check(self.name, self.body)?;
        let header = Header::new(self.op as u8, self.tag, self.name.len(), self.body.len());
        Ok(Header { flags: self.flags, object: self.object.into(), ..header })
    }

    /// The reverse, or why the header makes no sense. The body may be yet to come.
    #[inline]
    pub fn parse(header: &Header, name: &'a [u8], body: &'a [u8]) -> Result<Self, String> {
        let Header { code, flags, .. } = *header;
        let op = Op::try_read_from_bytes(&[code]).map_err(|_| {
            format!(
                "{code} is not an operation; if the program is from another release, link it again"
            )
        })?;
        let (properties, len) = (op.properties(), header.body_bytes());
        if flags & !properties.flags != 0 {
            return Err(format!("{op:?} does not take the flags {flags:#04x}"));
        }
        let fits = match properties.body {
            Lengths::OneOf(lengths) => {
                lengths.contains(&len) && (len > 0 || flags & flag::WHOLE == 0)
            }
            Lengths::UpTo(most) => len <= most,
        };
        if !fits {
            return Err(format!("{op:?} does not take a body of {len} bytes"));
        }
        if name.len() > NAME_BYTES {
            return Err(format!("the name is longer than the limit of {NAME_BYTES} bytes"));
        }
        Ok(Self { op, flags, object: header.object.get(), tag: header.tag.get(), name, body })
    }

    /// Whether it has this [`flag`].
    #[inline]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// A body of 4 bytes, as a number.
    #[inline]
    pub fn cap(&self) -> Option<u32> {
        self.body.try_into().ok().map(u32::from_le_bytes)
    }

    /// The first 8 bytes of its body, as a number.
    #[inline]
    pub fn word(&self) -> Option<u64> {
        self.body.first_chunk().copied().map(u64::from_le_bytes)
    }
}
