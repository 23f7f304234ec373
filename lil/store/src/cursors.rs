//! The few patterns that a space's getters repeat. Each passes every entry once.
//!
//! Only a pattern with a cursor is taken by with no lock, and always at its oldest match. So the
//! lock's holder finds all such takes by moving each cursor up to its next live match. A pattern
//! keeps its cursor until the entries move to a new ring.

use sng_shm::{Word, shared};
use sng_wire::tasks::hash;

use crate::limits::CURSORS;
use crate::memory::{halves, join};
use crate::name::SharedName;

/// The uses that earn a pattern a cursor.
const REPEATS: u32 = 8;

shared! {
    pub(crate) struct Cursor {
        pub(crate) pattern: SharedName,
        /// No live entry before it matches, and every take by this pattern before it is counted.
        pub(crate) position: Word,
    }
}

shared! {
    /// A position before which no live entry matches, plus the generation. Getters write it, so it
    /// has cache lines of its own.
    pub(crate) struct Hint {
        pub(crate) position: Word,
        _apart: [Word; 15],
    }
}

shared! {
    pub(crate) struct Cursors {
        count: Word,
        /// The work that would have been saved, had other patterns had the cursors.
        waste: Word,
        all: [Cursor; CURSORS],
        /// The hashes of patterns that were used lately, and how often.
        candidates: [Word; 16],
    }
}

impl Cursors {
    #[inline]
    pub(crate) fn in_use(&self) -> &[Cursor] {
        &self.all[..CURSORS.min(halves(self.count.get()).0 as usize)]
    }

    /// The pattern's cursor and its number, which it may earn by this use.
    pub(crate) fn of(&self, pattern: &[u8]) -> Option<(usize, &Cursor)> {
        let in_use = self.in_use();
        if let Some(found) = in_use.iter().enumerate().find(|it| it.1.pattern.get().is(pattern)) {
            return Some(found);
        }
        let (place, mark) = halves(hash(pattern));
        let candidate = &self.candidates[place as usize % self.candidates.len()];
        let (uses, last) = halves(candidate.get());
        let uses = if last == mark { REPEATS.min(uses.wrapping_add(1)) } else { 1 };
        candidate.set(join(uses, mark));
        if uses < REPEATS && pattern != b"*" {
            return None;
        }
        let Some(cursor) = self.all.get(in_use.len()) else {
            self.waste(1);
            return None;
        };
        cursor.pattern.set(pattern);
        cursor.position.set(0);
        self.count.publish(in_use.len() as u64 + 1);
        Some((in_use.len(), cursor))
    }

    pub(crate) fn waste(&self, work: u64) {
        self.waste.add(work);
    }

    /// Whether giving the cursors out anew is worth moving `live` entries.
    #[inline]
    pub(crate) fn are_stale(&self, live: u64) -> bool {
        self.waste.get() > live.saturating_add(1024)
    }

    pub(crate) fn reset(&self) {
        self.count.set(0);
        self.waste.set(0);
    }
}
