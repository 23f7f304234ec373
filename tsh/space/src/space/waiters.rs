//! The gets and reads that wait on one space, by pattern and in order of arrival.

use std::collections::VecDeque;

use super::pattern_map::{Key, PatternMap};
use crate::link::Peer;

/// A get or a read, and where its answer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Asker {
    pub(crate) peer: Peer,
    pub(crate) tag: u32,
    pub(crate) takes: bool,
    /// The most bytes to deliver.
    pub(crate) limit: usize,
    pub(crate) form: Form,
    /// Whether a large value may be sent as a reference.
    pub(crate) refers: bool,
    /// It would rather map a block than be sent its bytes.
    pub(crate) maps: bool,
}

/// What an asker is sent of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// As much as its limit allows.
    Cut,
    /// All of it or, past the limit, only its name and length.
    Whole,
    /// Only that there is one.
    Notice,
}

impl Asker {
    /// Whether it is sent a value of this length.
    #[inline]
    pub(crate) fn accepts(&self, len: usize) -> bool {
        self.form == Form::Cut || self.form == Form::Whole && len <= self.limit
    }

    /// Whether it removes a tuple of this length.
    #[inline]
    pub(crate) fn removes(&self, len: usize) -> bool {
        self.takes && self.accepts(len)
    }
}

/// Patterns that stay in the map with nobody waiting, so that a farm's few cost no allocation.
const KEPT_PATTERNS: usize = 8;

#[derive(Default)]
pub(super) struct Waiters {
    /// Each with its number in the order of arrival.
    queues: PatternMap<VecDeque<(u64, Asker)>>,
    count: usize,
    arrivals: u64,
    found: Vec<Key>,
}

impl Waiters {
    pub(super) fn add(&mut self, pattern: &[u8], asker: Asker) {
        let key = self
            .queues
            .key(pattern)
            .unwrap_or_else(|| self.queues.insert(pattern, VecDeque::new()));
        self.arrivals += 1;
        self.count += 1;
        self.queues[key].push_back((self.arrivals, asker));
    }

    /// Removes the matching readers up to the first matching getter, and returns that getter.
    #[inline]
    pub(super) fn wake(
        &mut self,
        name: &[u8],
        len: usize,
        mut reader: impl FnMut(Asker),
    ) -> Option<Asker> {
        if self.count == 0 {
            return None;
        }
        self.queues.matching(name, &mut self.found);
        let getter = loop {
            let fronts =
                self.found.iter().filter_map(|&key| Some((self.queues[key].front()?.0, key)));
            let Some((_, asker)) = fronts.min().and_then(|(_, key)| self.queues[key].pop_front())
            else {
                break None;
            };
            self.count -= 1;
            if asker.removes(len) {
                break Some(asker);
            }
            reader(asker);
        };
        self.drop_found_if_empty();
        getter
    }

    /// Whether a tuple of this name would be taken at once.
    pub(super) fn would_take(&mut self, name: &[u8], len: usize) -> bool {
        self.queues.matching(name, &mut self.found);
        self.found.iter().any(|&key| self.queues[key].iter().any(|(_, asker)| asker.removes(len)))
    }

    /// The number of gets that wait for a tuple of this name.
    pub(super) fn getters(&mut self, name: &[u8]) -> usize {
        self.queues.matching(name, &mut self.found);
        self.found.iter().flat_map(|&key| &self.queues[key]).filter(|(_, it)| it.takes).count()
    }

    /// Removes one request, if it still waits.
    pub(super) fn withdraw(&mut self, pattern: &[u8], peer: Peer, tag: u32) -> Option<Asker> {
        let key = self.queues.key(pattern)?;
        let at = self.queues[key].iter().position(|(_, it)| it.peer == peer && it.tag == tag)?;
        let (_, asker) = self.queues[key].remove(at)?;
        self.count -= 1;
        self.found.clear();
        self.found.push(key);
        self.drop_found_if_empty();
        Some(asker)
    }

    pub(super) fn cancel(&mut self, peer: Peer) {
        self.count = 0;
        for queue in self.queues.values_mut() {
            queue.retain(|(_, asker)| asker.peer != peer);
            self.count += queue.len();
        }
        self.found = self.queues.iter().map(|(key, ..)| key).collect();
        self.drop_found_if_empty();
    }

    fn drop_found_if_empty(&mut self) {
        for &key in &self.found {
            if self.queues.len() > KEPT_PATTERNS && self.queues[key].is_empty() {
                self.queues.remove(key);
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], &Asker)> {
        (self.queues.iter())
            .flat_map(|(_, pattern, queue)| queue.iter().map(move |(_, it)| (pattern, it)))
    }
}
