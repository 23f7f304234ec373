//! Tuples with priorities, and the requests that wait for one.
//!
//! A pattern's first use tries only the names that hold its rarest fragment. From then on it keeps
//! its matches in order, so that later uses try none.

mod fragments;
mod order;
mod queries;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;
use std::rc::Rc;

use bytes::Bytes;
use fragments::NameIndex;
use order::{Key, Rank};
use queries::Queries;
pub(super) use queries::Waiter;
use slab::Slab;

use super::budget::{Budget, Charge};
use super::limits::{MATCHES_PER_TUPLE, WAITERS};
use super::matching::{Pattern, Rule};
use super::name::Name;

/// Roughly what a waiter takes when its pattern is its own, besides the compiled pattern.
const WAITER_BYTES: usize = 768;

/// Roughly what a tuple takes besides its value, with its share of the indexes.
pub(super) fn overhead(name: &[u8]) -> usize {
    256 + 32 * (name.len() + MATCHES_PER_TUPLE)
}

pub(super) struct Tuple {
    pub(super) name: Name,
    pub(super) priority: u16,
    pub(super) value: Bytes,
    pub(super) _charge: Charge,
}

/// A tuple with what it needs to return to its place, should sending it fail.
#[derive(Clone)]
pub(super) struct Placed {
    pub(super) tuple: Rc<Tuple>,
    /// The number of the put that brought the name, and of the one that brought the value.
    position: u64,
    version: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Miss {
    NotQueued,
    Queued,
    NoRoomToWait,
    BadPattern,
}

pub(super) struct Store {
    rule: Rule,
    budget: Budget,
    tuples: Slab<Placed>,
    by_name: HashMap<Name, Key>,
    index: NameIndex,
    queries: Queries,
    puts: u64,
}

impl Store {
    pub(super) fn new(rule: Rule, budget: Budget) -> Self {
        Self {
            rule,
            budget,
            tuples: Slab::new(),
            by_name: HashMap::new(),
            index: NameIndex::default(),
            queries: Queries::default(),
            puts: 0,
        }
    }

    pub(super) fn holds(&self, name: &Name) -> bool {
        self.by_name.contains_key(name)
    }

    /// Numbers a new tuple, for [`Store::offer`].
    pub(super) fn place(&mut self, tuple: Tuple) -> Placed {
        self.puts += 1;
        Placed { tuple: Rc::new(tuple), position: self.puts, version: self.puts }
    }

    /// Returns the waiters to send a new or returning tuple to, and stores it unless one takes it.
    pub(super) fn offer(&mut self, mut placed: Placed) -> Vec<Waiter> {
        if let Some(&key) = self.by_name.get(&placed.tuple.name) {
            let other = self.remove(key);
            let position = placed.position.min(other.position);
            placed = Placed { position, ..std::cmp::max_by_key(placed, other, |it| it.version) };
        }
        let matching = self.queries.matching(&placed.tuple.name);
        let woken = self.queries.wake(&matching);
        if !woken.last().is_some_and(|waiter| waiter.takes) {
            let name = placed.tuple.name.clone();
            let key =
                Key::try_from(self.tuples.insert(placed)).expect("the budget bounds the keys");
            self.index.insert(&name, key);
            self.by_name.insert(name, key);
            self.queries.add_match(&matching, self.rank(key));
        }
        self.queries.trim(self.tuples.len());
        woken
    }

    /// The best match, removed if the request `takes`. Failing that, queues a call-back, if any.
    pub(super) fn fetch(
        &mut self,
        text: &[u8],
        takes: bool,
        call_back: Option<SocketAddr>,
    ) -> Result<Placed, Miss> {
        let query = match self.queries.find(text) {
            Some(query) => query,
            None => {
                let pattern = Pattern::new(self.rule, text).ok_or(Miss::BadPattern)?;
                let matches = self.search(&pattern);
                self.queries.add(pattern, matches)
            }
        };
        let found = match (self.queries.best(query), call_back) {
            (Some((.., key)), _) if takes => Ok(self.remove(key)),
            (Some((.., key)), _) => Ok(self.tuples[key as usize].clone()),
            (None, Some(address)) => Err(self.queue(query, Waiter { address, takes })),
            (None, None) => Err(Miss::NotQueued),
        };
        self.queries.trim(self.tuples.len());
        found
    }

    /// The name that a request would get, if it could match by this pattern.
    pub(super) fn best_name(&self, pattern: &Pattern) -> Option<Name> {
        let &(.., key) = self.search(pattern).first()?;
        Some(self.tuples[key as usize].tuple.name.clone())
    }

    fn queue(&mut self, query: usize, waiter: Waiter) -> Miss {
        match self.budget.charge(WAITER_BYTES + self.queries.memory(query)) {
            Some(charge) if self.queries.waiter_count() < WAITERS => {
                self.queries.wait(query, waiter, charge);
                Miss::Queued
            }
            _ => Miss::NoRoomToWait,
        }
    }

    fn search(&self, pattern: &Pattern) -> BTreeSet<Rank> {
        let candidates = match pattern.only_name() {
            Some(name) => self.by_name.get(&name).copied().into_iter().collect(),
            None => self.index.candidates(pattern),
        };
        let matches = |&key: &Key| pattern.matches(&self.tuples[key as usize].tuple.name);
        candidates.into_iter().filter(matches).map(|key| self.rank(key)).collect()
    }

    fn rank(&self, key: Key) -> Rank {
        let placed = &self.tuples[key as usize];
        (Reverse(placed.tuple.priority), placed.position, key)
    }

    fn remove(&mut self, key: Key) -> Placed {
        let (rank, placed) = (self.rank(key), self.tuples.remove(key as usize));
        self.by_name.remove(&placed.tuple.name);
        self.index.remove(&placed.tuple.name, key);
        self.queries.remove_match(&placed.tuple.name, rank);
        placed
    }
}

#[cfg(test)]
mod tests;
