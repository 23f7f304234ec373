//! A tuple outside the store, on its way to a socket.

use bytes::Bytes;
use sng_store::Found;

/// With its two lengths and its tag, an inline tuple fills 96 bytes.
const INLINE_BYTES: usize = 93;

/// A small tuple needs no allocation of its own.
#[derive(Clone)]
pub(crate) enum Tuple {
    Inline {
        name_len: u8,
        len: u8,
        bytes: [u8; INLINE_BYTES],
    },
    /// Unless it is zero, the version tells this value from every other of its daemon.
    Spilled {
        name: Box<[u8]>,
        value: Bytes,
        version: u64,
    },
}

/// A value that has been found. A large one stays where it is.
pub(crate) fn value_of(found: &mut Found) -> Bytes {
    found.loan.take().map_or_else(|| Bytes::copy_from_slice(found.value()), Bytes::from_owner)
}

impl Tuple {
    #[inline]
    pub(crate) fn copy(name: &[u8], value: &[u8]) -> Self {
        let total = name.len() + value.len();
        match (u8::try_from(name.len()), u8::try_from(total)) {
            (Ok(name_len), Ok(len)) if total <= INLINE_BYTES => {
                let mut bytes = [0; INLINE_BYTES];
                bytes[..name.len()].copy_from_slice(name);
                bytes[name.len()..total].copy_from_slice(value);
                Self::Inline { name_len, len, bytes }
            }
            _ => Self::Spilled {
                name: name.into(),
                value: Bytes::copy_from_slice(value),
                version: 0,
            },
        }
    }

    #[inline]
    pub(crate) fn of(found: &mut Found) -> Self {
        match found.version {
            0 => Self::copy(found.name(), found.value()),
            version => Self::Spilled { name: found.name().into(), value: value_of(found), version },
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
}
