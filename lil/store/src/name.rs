//! A tuple's name or a pattern: in private memory, and in shared.

use std::ops::Deref;

use sng_shm::{Span, Word, shared};
use sng_wire::limits::NAME_BYTES;

const WORD: usize = size_of::<u64>();

/// Its length in one byte, and then its bytes.
#[derive(Clone)]
pub(crate) struct Name([u8; NAME_BYTES + 1]);

impl Name {
    /// No more than [`NAME_BYTES`] are kept.
    pub(crate) fn new(bytes: &[u8]) -> Self {
        Self::filled(bytes.len(), |name| name.copy_from_slice(&bytes[..name.len()]))
    }

    /// The first `len` bytes of a record.
    #[inline]
    pub(crate) fn read(record: Span<'_>, len: usize) -> Self {
        Self::filled(len, |name| record.read(name))
    }

    /// For short names this is faster than a call to compare.
    #[inline]
    pub(crate) fn is(&self, other: &[u8]) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a == b)
    }

    #[inline]
    fn filled(len: usize, fill: impl FnOnce(&mut [u8])) -> Self {
        let (mut name, len) = ([0; NAME_BYTES + 1], len.min(NAME_BYTES));
        name[0] = len.to_le_bytes()[0];
        fill(&mut name[1..=len]);
        Self(name)
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0[1..=usize::from(self.0[0]).min(NAME_BYTES)]
    }
}

shared! {
    /// A [`Name`] in the region.
    pub(crate) struct SharedName {
        words: [Word; (NAME_BYTES + 1) / WORD],
    }
}

impl SharedName {
    pub(crate) fn set(&self, bytes: &[u8]) {
        let name = Name::new(bytes);
        let parts = name.0.as_chunks().0.iter().take(name.len() / WORD + 1);
        self.words.iter().zip(parts).for_each(|(word, &part)| word.set(u64::from_le_bytes(part)));
    }

    #[inline]
    pub(crate) fn get(&self) -> Name {
        let (mut name, first) = ([0; NAME_BYTES + 1], self.words[0].get().to_le_bytes());
        let parts = name.as_chunks_mut().0;
        parts[0] = first;
        for (part, word) in
            parts.iter_mut().zip(&self.words).skip(1).take(usize::from(first[0]) / WORD)
        {
            *part = word.get().to_le_bytes();
        }
        Name(name)
    }
}
