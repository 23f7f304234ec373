//! Buffers that become tuples without being copied.

use std::ops::{Deref, DerefMut};

use sng_store::limits::LARGE_BYTES;
use sng_store::{Draft, Room};
use sng_wire::limits::VALUE_BYTES;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fork::{self, Unshared};
use crate::memory::{Buffer, InStore};
use crate::put::{Put, put};

/// A buffer in the store takes at most one part in this many of the memory limit.
const SHARE: u64 = 4;

/// Zeroed bytes, aligned to 16, to fill and then put. Dropping them puts nothing.
pub struct Reserved {
    space: Location,
    generation: u32,
    memory: Memory,
    len: usize,
}

enum Memory {
    /// What a forked child writes there must not reach a tuple.
    Shared {
        _unshared: Unshared,
        draft: InStore<Draft>,
    },
    Private(Buffer),
}

impl Reserved {
    pub(crate) fn new(space: &Location, len: usize) -> Result<Self> {
        if len > VALUE_BYTES {
            return Err(Error::TooLarge(len));
        }
        let _call = space.label.call();
        let port = if len >= LARGE_BYTES { space.daemon.local()? } else { None };
        let store =
            port.as_ref().map(|it| it.store()).filter(|it| len as u64 <= it.limit() / SHARE);
        let memory = match store.and_then(|store| Draft::new(store, len, Room::Spare).ok()) {
            Some(mut draft) => {
                draft.clear();
                Memory::Shared { _unshared: Unshared::new(&draft), draft: InStore::new(draft) }
            }
            None => Memory::Private(Buffer::zeroed(len)?),
        };
        Ok(Self { space: space.clone(), generation: fork::generation(), memory, len })
    }

    /// Keeps only the first `len` bytes, if there are more.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Stores the bytes as a tuple, as [`Space::put`](crate::Space::put) does.
    pub fn put(self, name: impl AsRef<[u8]>) -> Result<Put> {
        self.put_first(self.len, name.as_ref())
    }

    /// After a failure the bytes can be put again. After a success they must be dropped.
    pub(crate) fn put_first(&self, len: usize, name: &[u8]) -> Result<Put> {
        let invalid = |problem| Err(Error::Invalid(problem));
        if self.generation != fork::generation() {
            return invalid("the buffer was reserved by the parent of this forked process".into());
        }
        if len > self.len {
            return invalid(format!("{len} bytes is more than the {} reserved", self.len));
        }
        let draft = match &self.memory {
            // A tuple would keep all the pages.
            Memory::Shared { draft, .. } if len >= LARGE_BYTES.max(draft.len() / 8 * 7) => {
                Some(&**draft)
            }
            _ => None,
        };
        put(&self.space, name, &self[..len], draft)
    }
}

impl Deref for Reserved {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.memory {
            Memory::Shared { draft, .. } => &draft[..self.len],
            Memory::Private(buffer) => &buffer.bytes()[..self.len],
        }
    }
}

impl DerefMut for Reserved {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Shared { draft, .. } => &mut draft[..self.len],
            Memory::Private(buffer) => &mut buffer.bytes_mut()[..self.len],
        }
    }
}
