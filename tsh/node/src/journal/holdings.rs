//! The tuples that a worker's thread has taken and not put back, of which one is its task.

use sng_store::pattern::is_exact;
use sng_wire::journal::{Call, Entry, Question};
use sng_wire::tasks::hash;

/// How many are remembered.
const TAKES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Take {
    pub(super) object: u32,
    pattern: u64,
    name: u64,
    by_wildcard: bool,
    /// Where its entry begins in the journal.
    pub(super) position: u64,
    /// The thread's effects before it.
    pub(super) place: u64,
}

/// The latest comes last.
#[derive(Default)]
pub(super) struct Holdings(Vec<Take>);

impl Holdings {
    /// A get ends the task of the last one with its pattern, and whatever was taken before that.
    #[inline]
    pub(super) fn asks(&mut self, get: &Question<'_>) {
        let asked = (get.object, hash(get.text));
        if let Some(at) = self.0.iter().rposition(|it| (it.object, it.pattern) == asked) {
            self.0.drain(..=at);
        }
    }

    /// Follows an effect.
    #[inline]
    pub(super) fn note(&mut self, entry: &Entry<'_>, position: u64, place: u64) {
        let Question { call, object, text } = entry.question;
        if call == Call::Put && self.0.iter().any(|it| it.object == object) {
            let name = hash(text);
            self.0.retain(|it| (it.object, it.name) != (object, name));
        } else if call == Call::Get {
            if self.0.len() == TAKES {
                self.0.remove(0);
            }
            let (pattern, name, by_wildcard) = (hash(text), hash(entry.name), !is_exact(text));
            self.0.push(Take { object, pattern, name, by_wildcard, position, place });
        }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn task(&self) -> Option<Take> {
        self.0.iter().rfind(|it| it.by_wildcard).or(self.0.last()).copied()
    }
}
