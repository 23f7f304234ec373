//! The patterns in use, each with the tuples that match it or else the requests that wait on it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::net::SocketAddr;
use std::rc::Rc;

use slab::Slab;

use super::fragments::Fragment;
use super::order::Rank;
use crate::classic::budget::Charge;
use crate::classic::limits::{IDLE_PATTERN_BYTES, IDLE_PATTERNS, MATCHES_PER_TUPLE};
use crate::classic::matching::Pattern;
use crate::classic::name::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::classic) struct Waiter {
    pub(in crate::classic) address: SocketAddr,
    pub(in crate::classic) takes: bool,
}

struct Query {
    pattern: Pattern,
    filed_under: Fragment,
    matches: BTreeSet<Rank>,
    /// With the time at which each came.
    waiters: VecDeque<(u64, Waiter, Charge)>,
    /// Its place among the idle, while it has no waiter.
    last_used: u64,
}

#[derive(Default)]
pub(super) struct Queries {
    queries: Slab<Query>,
    by_text: HashMap<Rc<[u8]>, usize>,
    by_fragment: HashMap<Fragment, BTreeSet<usize>>,
    /// Those without waiters, the least recently used first.
    idle: BTreeMap<u64, usize>,
    idle_bytes: usize,
    match_count: usize,
    waiter_count: usize,
    clock: u64,
}

impl Queries {
    pub(super) fn find(&self, text: &[u8]) -> Option<usize> {
        self.by_text.get(text).copied()
    }

    pub(super) fn add(&mut self, pattern: Pattern, matches: BTreeSet<Rank>) -> usize {
        let crowd = |fragment: &Fragment| self.by_fragment.get(fragment).map_or(0, BTreeSet::len);
        let filed_under =
            Fragment::required(&pattern).min_by_key(crowd).unwrap_or_else(Fragment::universal);
        self.match_count += matches.len();
        let (text, waiters) = (pattern.text.clone(), VecDeque::new());
        let id =
            self.queries.insert(Query { pattern, filed_under, matches, waiters, last_used: 0 });
        self.by_text.insert(text, id);
        self.by_fragment.entry(filed_under).or_default().insert(id);
        self.start_idling(id);
        id
    }

    pub(super) fn best(&mut self, id: usize) -> Option<Rank> {
        if self.stop_idling(id) {
            self.start_idling(id);
        }
        self.queries[id].matches.first().copied()
    }

    pub(super) fn memory(&self, id: usize) -> usize {
        self.queries[id].pattern.memory()
    }

    pub(super) fn waiter_count(&self) -> usize {
        self.waiter_count
    }

    pub(super) fn wait(&mut self, id: usize, waiter: Waiter, charge: Charge) {
        self.stop_idling(id);
        self.clock += 1;
        self.waiter_count += 1;
        self.queries[id].waiters.push_back((self.clock, waiter, charge));
    }

    pub(super) fn matching(&self, name: &Name) -> Vec<usize> {
        let filed = Fragment::all(name).filter_map(|fragment| self.by_fragment.get(&fragment));
        let mut ids: Vec<_> = filed.flatten().copied().collect();
        ids.sort_unstable();
        ids.dedup();
        ids.retain(|&id| self.queries[id].pattern.matches(name));
        ids
    }

    /// Removes the waiters of these queries in order of arrival, up to the first that takes.
    pub(super) fn wake(&mut self, ids: &[usize]) -> Vec<Waiter> {
        let first = |query: &Query, id| query.waiters.front().map(|waiter| Reverse((waiter.0, id)));
        let mut firsts: BinaryHeap<_> =
            ids.iter().filter_map(|&id| first(&self.queries[id], id)).collect();
        let mut woken = Vec::new();
        while let Some(Reverse((_, id))) = firsts.pop() {
            let Some((_, waiter, _)) = self.queries[id].waiters.pop_front() else { continue };
            match first(&self.queries[id], id) {
                Some(next) => firsts.push(next),
                None => self.start_idling(id),
            }
            woken.push(waiter);
            if waiter.takes {
                break;
            }
        }
        self.waiter_count -= woken.len();
        woken
    }

    pub(super) fn add_match(&mut self, ids: &[usize], rank: Rank) {
        for &id in ids {
            self.match_count += usize::from(self.queries[id].matches.insert(rank));
        }
    }

    pub(super) fn remove_match(&mut self, name: &Name, rank: Rank) {
        for id in self.matching(name) {
            self.match_count -= usize::from(self.queries[id].matches.remove(&rank));
        }
    }

    /// Forgets idle patterns until they are within their limits.
    pub(super) fn trim(&mut self, tuple_count: usize) {
        while self.idle.len() > IDLE_PATTERNS
            || self.idle_bytes > IDLE_PATTERN_BYTES
            || self.match_count > MATCHES_PER_TUPLE * tuple_count
        {
            let Some((_, &id)) = self.idle.first_key_value() else { return };
            self.stop_idling(id);
            let query = self.queries.remove(id);
            self.match_count -= query.matches.len();
            self.by_text.remove(&query.pattern.text);
            let neighbours = self.by_fragment.entry(query.filed_under).or_default();
            neighbours.remove(&id);
            if neighbours.is_empty() {
                self.by_fragment.remove(&query.filed_under);
            }
        }
    }

    fn start_idling(&mut self, id: usize) {
        self.clock += 1;
        self.queries[id].last_used = self.clock;
        self.queries[id].waiters.shrink_to_fit();
        self.idle.insert(self.clock, id);
        self.idle_bytes += self.memory(id);
    }

    /// False if it was not idle.
    fn stop_idling(&mut self, id: usize) -> bool {
        let was_idle = self.idle.remove(&self.queries[id].last_used).is_some();
        if was_idle {
            self.idle_bytes -= self.memory(id);
        }
        was_idle
    }
}
