//! A name with its value.

use bytes::Bytes;

use crate::link::Payload;

/// With its two lengths and its tag, an inline tuple fills 96 bytes.
const INLINE_BYTES: usize = 93;

/// What a tuple costs besides any heap bytes: its slot, and its share of the name table.
const OVERHEAD_BYTES: usize = 128;

/// A small tuple needs no allocation of its own, and pins no receive buffer.
#[derive(Clone)]
pub(crate) enum Tuple {
    Inline {
        name_len: u8,
        len: u8,
        bytes: [u8; INLINE_BYTES],
    },
    /// The version tells this value from every other ever put in its space.
    Spilled {
        name: Box<[u8]>,
        value: Bytes,
        version: u64,
    },
}

impl Tuple {
    #[inline]
    pub(crate) fn new(name: &[u8], value: Payload<'_>, version: u64) -> Self {
        let total = name.len() + value.len();
        match (u8::try_from(name.len()), u8::try_from(total)) {
            (Ok(name_len), Ok(len)) if total <= INLINE_BYTES => {
                let mut bytes = [0; INLINE_BYTES];
                bytes[..name.len()].copy_from_slice(name);
                bytes[name.len()..total].copy_from_slice(&value);
                Self::Inline { name_len, len, bytes }
            }
            _ => Self::Spilled { name: name.into(), value: value.into(), version },
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> &[u8] {
        match self {
            Self::Inline { name_len, bytes, .. } => &bytes[..usize::from(*name_len)],
            Self::Spilled { name, .. } => name,
        }
    }

    #[inline]
    pub(crate) fn value(&self) -> &[u8] {
        match self {
            Self::Inline { name_len, len, bytes } => {
                &bytes[usize::from(*name_len)..usize::from(*len)]
            }
            Self::Spilled { value, .. } => value,
        }
    }

    /// The memory that a tuple with these lengths takes in a space.
    #[inline]
    pub(crate) fn cost_of(name_len: usize, value_len: usize) -> usize {
        let total = name_len + value_len;
        OVERHEAD_BYTES + if total <= INLINE_BYTES { 0 } else { total }
    }

    #[inline]
    pub(crate) fn cost(&self) -> usize {
        Self::cost_of(self.name().len(), self.value().len())
    }
}
