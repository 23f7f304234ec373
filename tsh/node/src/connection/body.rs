//! The body of a frame that does not come in one piece.

use std::ops::Deref;

use sng_store::Draft;
use zerocopy::FromZeros;

enum Memory {
    Own(Vec<u8>),
    Store(Draft),
}

/// A body that is received into the memory that will hold it.
pub struct Body {
    memory: Memory,
    filled: usize,
}

impl Default for Body {
    fn default() -> Self {
        Self { memory: Memory::Own(Vec::new()), filled: 0 }
    }
}

impl From<Draft> for Body {
    fn from(draft: Draft) -> Self {
        Self { memory: Memory::Store(draft), filled: 0 }
    }
}

impl Body {
    /// Room for `total` bytes outside the store, or `None` if there is no memory.
    pub(crate) fn with_room(total: usize) -> Option<Self> {
        Some(Self { memory: Memory::Own(u8::new_vec_zeroed(total).ok()?), filled: 0 })
    }

    /// Bytes still to come.
    pub fn missing(&self) -> usize {
        self.len() - self.filled
    }

    /// Where they go. It stays in place when the body is moved.
    pub fn unfilled(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Own(bytes) => &mut bytes[self.filled..],
            Memory::Store(draft) => &mut draft[self.filled..],
        }
    }

    /// So many of those have come.
    pub fn advance(&mut self, count: usize) {
        self.filled += count.min(self.missing());
    }

    /// Moves as much of `input` as belongs to the body.
    pub(crate) fn fill(&mut self, input: &mut &[u8]) {
        let (mine, rest) = input.split_at(input.len().min(self.missing()));
        self.unfilled()[..mine.len()].copy_from_slice(mine);
        self.advance(mine.len());
        *input = rest;
    }

    /// Its pages, if they are in the store.
    pub(crate) fn draft(&self) -> Option<&Draft> {
        if let Memory::Store(draft) = &self.memory { Some(draft) } else { None }
    }

    pub(crate) fn into_draft(self) -> Result<Draft, Vec<u8>> {
        match self.memory {
            Memory::Store(draft) => Ok(draft),
            Memory::Own(bytes) => Err(bytes),
        }
    }
}

impl Deref for Body {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.memory {
            Memory::Own(bytes) => bytes,
            Memory::Store(draft) => draft,
        }
    }
}
