//! For each wildcard pattern in use, a queue of the tuples that match it.
//!
//! Removing a tuple touches no queue: entries for tuples that have gone are skipped at the front,
//! and swept out when there are too many.

use std::collections::VecDeque;

use super::pattern_map::{Key, PatternMap};
use super::store::{End, Store, TupleId};
use crate::limits::{INDEX_ENTRIES_PER_TUPLE, INDEXED_PATTERNS};
use crate::pattern::matches;

/// A pattern that matches one of this many oldest tuples needs no index yet. So `*` never has one,
/// and results that are collected in order, each by a pattern of its own, cost no scans.
const GLANCE: usize = 8;

/// Entries that are not worth a sweep.
const SLACK: usize = 64 * 1024;

struct Queue {
    tuples: VecDeque<TupleId>,
    last_used: u64,
}

#[derive(Default)]
pub(super) struct Indexes {
    queues: PatternMap<Queue>,
    /// In all the queues, live or not.
    entries: usize,
    live_at_last_sweep: usize,
    clock: u64,
    found: Vec<Key>,
    #[cfg(test)]
    pub(super) scanned: usize,
}

impl Indexes {
    /// The oldest tuple that matches a wildcard pattern.
    #[inline]
    pub(super) fn oldest(&mut self, pattern: &[u8], store: &Store) -> Option<TupleId> {
        if pattern == b"*" {
            return store.iter().next().map(|(id, _)| id);
        }
        let key = match self.queues.key(pattern) {
            Some(key) => key,
            None => match store.iter().take(GLANCE).find(|(_, it)| matches(pattern, it.name())) {
                Some((id, _)) => return Some(id),
                None => self.build(pattern, store),
            },
        };
        self.clock += 1;
        let queue = &mut self.queues[key];
        queue.last_used = self.clock;
        while let Some(&id) = queue.tuples.front() {
            // Serial numbers wrap, so a long-idle entry could name a stranger.
            if store.get(id).is_some_and(|tuple| matches(pattern, tuple.name())) {
                return Some(id);
            }
            queue.tuples.pop_front();
            self.entries -= 1;
        }
        None
    }

    fn build(&mut self, pattern: &[u8], store: &Store) -> Key {
        if self.queues.len() >= INDEXED_PATTERNS {
            self.forget_older_half();
        }
        self.tidy(store);
        let hits = store.iter().filter(|(_, tuple)| matches(pattern, tuple.name()));
        let tuples: VecDeque<_> = hits.map(|(id, _)| id).collect();
        self.entries += tuples.len();
        #[cfg(test)]
        (self.scanned += store.len());
        self.queues.insert(pattern, Queue { tuples, last_used: self.clock })
    }

    /// Files a tuple that has just been stored.
    #[inline]
    pub(super) fn add(&mut self, id: TupleId, end: End, store: &Store) {
        let Some(tuple) = store.get(id).filter(|_| self.queues.len() > 0) else { return };
        self.queues.matching(tuple.name(), &mut self.found);
        for &key in &self.found {
            match end {
                End::Oldest => self.queues[key].tuples.push_front(id),
                End::Newest => self.queues[key].tuples.push_back(id),
            }
        }
        self.entries += self.found.len();
        self.tidy(store);
    }

    /// Keeps the entries in proportion to the tuples, at a constant cost per entry added.
    #[inline]
    fn tidy(&mut self, store: &Store) {
        if self.entries > SLACK + 2 * self.live_at_last_sweep {
            self.sweep(store);
        }
    }

    /// Drops the entries of tuples that have gone, and gives their memory back.
    pub(super) fn sweep(&mut self, store: &Store) {
        self.entries = 0;
        for queue in self.queues.values_mut() {
            queue.tuples.retain(|&id| store.get(id).is_some());
            queue.tuples.shrink_to(2 * queue.tuples.len());
            self.entries += queue.tuples.len();
        }
        while self.entries > SLACK + INDEX_ENTRIES_PER_TUPLE * store.len() {
            self.forget_older_half();
        }
        self.live_at_last_sweep = self.entries;
    }

    /// Whether the space has shrunk so far that most of the queues' memory is idle.
    #[inline]
    pub(super) fn outgrew(&self, store: &Store) -> bool {
        self.live_at_last_sweep > SLACK + 2 * INDEX_ENTRIES_PER_TUPLE * store.len()
    }

    fn forget_older_half(&mut self) {
        let mut by_age: Vec<_> =
            self.queues.iter().map(|(key, _, it)| (it.last_used, key)).collect();
        by_age.sort_unstable();
        for &(_, key) in &by_age[..by_age.len().div_ceil(2)] {
            self.entries -= self.queues.remove(key).tuples.len();
        }
    }

    #[cfg(test)]
    pub(super) fn size(&self) -> (usize, usize) {
        (self.queues.len(), self.queues.iter().map(|(_, _, it)| it.tuples.capacity()).sum())
    }
}
