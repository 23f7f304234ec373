//! One call in a journal. `--journal` stores these bytes, so they are part of its format.

use twox_hash::XxHash3_64;
use zerocopy::little_endian::U32;
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes, Unaligned};

/// What a thread has called for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, KnownLayout, Immutable, Unaligned,
)]
#[repr(u8)]
#[allow(missing_docs, reason = "the first are the calls of the same names")]
pub enum Call {
    Put = 1,
    Get = 2,
    Read = 3,
    Clear = 4,
    Count = 5,
    Waiters = 6,
    Send = 7,
    Receive = 8,
    Close = 9,
    Wait = 10,
    Restore = 11,
    Commit = 12,
    /// Anything that leaves a file as it is.
    Look = 13,
    /// The opening of a file for writing. The value of this and the next two starts with a
    /// [`Receipt`](super::Receipt).
    Open = 14,
    /// A write to that file.
    Write = 15,
    /// The end of writing to it.
    Shut = 16,
}

impl Call {
    /// Whether it can change anything.
    #[inline]
    pub fn may_change(self) -> bool {
        !matches!(self, Self::Read | Self::Count | Self::Waiters | Self::Wait | Self::Look)
    }

    /// Whether it changes a file.
    #[inline]
    pub fn has_receipt(self) -> bool {
        matches!(self, Self::Open | Self::Write | Self::Shut)
    }
}

/// How a call has ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, KnownLayout, Immutable, Unaligned,
)]
#[repr(u8)]
pub enum Answer {
    /// It was carried out, and has given any name and value that the entry has.
    Done = 1,
    /// A put has replaced a tuple.
    Replaced = 2,
    /// Nothing came in time.
    Missed = 3,
    /// The tuple of this name stays, since it is too long. The value is its length (4).
    TooLarge = 4,
    /// The pipe's data has ended.
    Ended = 5,
    /// The value says why it was not carried out.
    Refused = 6,
}

/// What a replacement's call must have in common with an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question<'a> {
    /// Its kind.
    pub call: Call,
    /// An object's number at the home or, for a file, a binding's in the ticket.
    pub object: u32,
    /// A name or a pattern, within the limit on those.
    pub text: &'a [u8],
}

/// The start of an entry. Its question's text, a name and a value follow.
#[derive(Clone, Copy, TryFromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Head {
    call: Call,
    answer: Answer,
    text_len: u8,
    name_len: u8,
    object: U32,
    value_len: U32,
    detail: U32,
}

/// Bytes in a [`Head`].
pub const HEAD_BYTES: usize = size_of::<Head>();

/// Where [`Entry::detail`] lies in those.
pub const DETAIL_AT: usize = std::mem::offset_of!(Head, detail);

/// A call and its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// The call.
    pub question: Question<'a>,
    /// How it ended.
    pub answer: Answer,
    /// The name of the tuple that it found.
    pub name: &'a [u8],
    /// What it was given.
    pub value: &'a [u8],
    /// For an effect, any [`checksum`] of the bytes that it wrote. Otherwise, how many more times
    /// the same was asked and answered.
    pub detail: u32,
}

/// Bytes that are no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Garbled;

/// What values are compared by.
#[inline]
#[allow(clippy::cast_possible_truncation, reason = "half will do")]
pub fn checksum(value: &[u8]) -> u32 {
    XxHash3_64::oneshot(value) as u32
}

impl<'a> Entry<'a> {
    /// One with no name and no value.
    #[inline(always)]
    pub fn new(question: Question<'a>, answer: Answer) -> Self {
        Self { question, answer, name: &[], value: &[], detail: 0 }
    }

    /// Whether it has changed something, so that a replacement must not leave it out.
    #[inline(always)]
    pub fn is_effect(&self) -> bool {
        matches!(self.answer, Answer::Done | Answer::Replaced) && self.question.call.may_change()
    }

    /// Whether it has taken a tuple.
    #[inline(always)]
    pub fn is_take(&self) -> bool {
        self.question.call == Call::Get && self.answer == Answer::Done
    }

    /// Its length in a journal.
    #[inline(always)]
    pub fn size(&self) -> usize {
        HEAD_BYTES + self.question.text.len() + self.name.len() + self.value.len()
    }

    /// Its first bytes there.
    #[inline(always)]
    #[allow(clippy::cast_possible_truncation, reason = "names and values have their limits")]
    pub fn head(&self) -> Head {
        Head {
            call: self.question.call,
            answer: self.answer,
            text_len: self.question.text.len() as u8,
            name_len: self.name.len() as u8,
            object: self.question.object.into(),
            value_len: (self.value.len() as u32).into(),
            detail: self.detail.into(),
        }
    }

    /// Appends all but its value.
    #[inline]
    pub fn write_start(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(self.head().as_bytes());
        bytes.extend_from_slice(self.question.text);
        bytes.extend_from_slice(self.name);
    }

    /// Appends it.
    #[inline]
    pub fn write(&self, bytes: &mut Vec<u8>) {
        self.write_start(bytes);
        bytes.extend_from_slice(self.value);
    }

    /// The entry at the start of `bytes`, or `None` if they hold only part of one.
    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Result<Option<Self>, Garbled> {
        let Some((head, rest)) = bytes.split_first_chunk::<HEAD_BYTES>() else { return Ok(None) };
        let head = Head::try_read_from_bytes(head).map_err(|_| Garbled)?;
        let Head { call, answer, .. } = head;
        let parts = || {
            let (text, rest) = rest.split_at_checked(head.text_len.into())?;
            let (name, rest) = rest.split_at_checked(head.name_len.into())?;
            Some((text, name, rest.get(..head.value_len.get() as usize)?))
        };
        Ok(parts().map(|(text, name, value)| {
            let question = Question { call, object: head.object.get(), text };
            Self { question, answer, name, value, detail: head.detail.get() }
        }))
    }
}
