//! The body of a frame, whole or still arriving.

use std::ops::Deref;

use bytes::Bytes;

/// A whole body: in the receive buffer if it came in one piece, else in memory of its own.
pub(crate) enum Payload<'a> {
    /// Valid only while the frame is handled.
    Borrowed(&'a [u8]),
    /// Can be kept without a copy.
    Owned(Vec<u8>),
    /// Lies in a block that the frame only names.
    Shared(&'a Bytes),
}

impl Deref for Payload<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Owned(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

impl From<Payload<'_>> for Bytes {
    fn from(payload: Payload<'_>) -> Self {
        match payload {
            Payload::Borrowed(bytes) => Self::copy_from_slice(bytes),
            Payload::Owned(bytes) => bytes.into(),
            Payload::Shared(bytes) => bytes.clone(),
        }
    }
}

/// A body being received into the memory that will hold it.
#[derive(Default)]
pub struct Body {
    /// What has arrived. The capacity covers the rest.
    pub bytes: Vec<u8>,
    total: usize,
}

impl Body {
    /// Room for `total` bytes, or `None` if there is no memory.
    pub(crate) fn with_room(total: usize) -> Option<Self> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(total).ok()?;
        Some(Self { bytes, total })
    }

    /// Bytes still to come.
    pub fn missing(&self) -> usize {
        self.total - self.bytes.len()
    }

    /// Moves as much of `input` as belongs to the body.
    pub(crate) fn fill(&mut self, input: &mut &[u8]) {
        let (mine, rest) = input.split_at(input.len().min(self.missing()));
        self.bytes.extend_from_slice(mine);
        *input = rest;
    }
}
