//! One tuple space. No stored tuple ever matches a waiter's pattern.
//!
//! A tuple that has been dealt ahead of time is still stored. Before a put, a fetch or a clear, the
//! caller recalls any that is in the way.

mod arena;
mod indexes;
mod pattern_map;
mod store;
mod tables;
#[cfg(test)]
mod tests;
mod tuple;
mod waiters;

use indexes::Indexes;
pub(crate) use store::TupleId;
use store::{End, NameHash, Store};
pub(crate) use tables::Seat;
use tables::Tables;
pub(crate) use tuple::Tuple;
use waiters::Waiters;
pub(crate) use waiters::{Asker, Form};

use crate::link::Peer;
use crate::pattern::{is_exact, matches};

#[derive(Default)]
pub(crate) struct Space {
    store: Store,
    indexes: Indexes,
    waiters: Waiters,
    tables: Tables,
}

impl Space {
    pub(crate) fn len(&self) -> usize {
        self.store.len()
    }

    pub(crate) fn value_bytes(&self) -> usize {
        self.store.value_bytes()
    }

    /// The memory that the stored tuples take.
    pub(crate) fn cost(&self) -> usize {
        self.store.cost()
    }

    /// Hands the tuple to those who wait for it, or stores it. True if it replaced another.
    #[inline]
    pub(crate) fn put(&mut self, tuple: Tuple, mut deliver: impl FnMut(Asker, Tuple)) -> bool {
        let hash = self.store.hash(tuple.name());
        if let Some(id) = self.store.named(tuple.name(), hash) {
            self.store.replace(id, tuple);
            return true;
        }
        if let Some(tuple) = self.offer(tuple, &mut deliver) {
            self.insert(tuple, hash, End::Newest);
        }
        false
    }

    /// Takes back tuples that never reached their getter, ahead of all others and in this order.
    /// One whose name has been put since is dropped, as that put would have replaced it.
    pub(crate) fn restore(&mut self, tuples: Vec<Tuple>, mut deliver: impl FnMut(Asker, Tuple)) {
        let unclaimed: Vec<_> =
            tuples.into_iter().filter_map(|it| self.offer(it, &mut deliver)).collect();
        for tuple in unclaimed.into_iter().rev() {
            let hash = self.store.hash(tuple.name());
            if self.store.named(tuple.name(), hash).is_none() {
                self.insert(tuple, hash, End::Oldest);
            }
        }
    }

    /// The oldest match: removed if `take` says so of its length, else a copy.
    #[inline]
    pub(crate) fn fetch(
        &mut self,
        pattern: &[u8],
        take: impl FnOnce(usize) -> bool,
    ) -> Option<Tuple> {
        let id = self.find(pattern)?;
        if !take(self.store.get(id)?.value().len()) {
            return self.store.get(id).cloned();
        }
        let tuple = self.remove(id);
        self.tables.count_out(tuple.name(), None);
        Some(tuple)
    }

    /// Has a tuple use another copy of its value, if that version is still stored.
    pub(crate) fn rehouse(&mut self, name: &[u8], version: u64, copy: &bytes::Bytes) {
        if let Some(id) = self.store.named(name, self.store.hash(name))
            && matches!(self.store.get(id), Some(Tuple::Spilled { version: it, .. }) if *it == version)
        {
            self.store.replace(id, Tuple::new(name, crate::link::Payload::Shared(copy), version));
        }
    }

    /// The bytes that putting this tuple would add: none if it is taken at once.
    pub(crate) fn growth(&mut self, name: &[u8], value_len: usize) -> usize {
        let old = self.store.named(name, self.store.hash(name)).and_then(|id| self.store.get(id));
        match old.map(Tuple::cost) {
            None if self.waiters.would_take(name, value_len) => 0,
            old => Tuple::cost_of(name.len(), value_len).saturating_sub(old.unwrap_or(0)),
        }
    }

    /// Queues an asker for whom [`Self::fetch`] has just found nothing.
    pub(crate) fn wait(&mut self, pattern: &[u8], asker: Asker) {
        self.waiters.add(pattern, asker);
    }

    pub(crate) fn cancel(&mut self, peer: Peer) {
        self.waiters.cancel(peer);
    }

    pub(crate) fn withdraw(&mut self, pattern: &[u8], peer: Peer, tag: u32) -> Option<Asker> {
        self.waiters.withdraw(pattern, peer, tag)
    }

    /// The number of tuples that match. All but exact names and `*` scan the space.
    pub(crate) fn count(&mut self, pattern: &[u8]) -> usize {
        match pattern {
            b"*" => self.len(),
            _ if is_exact(pattern) => self.find(pattern).iter().len(),
            _ => self.store.iter().filter(|(_, tuple)| matches(pattern, tuple.name())).count(),
        }
    }

    pub(crate) fn getters(&mut self, name: &[u8]) -> usize {
        self.waiters.getters(name)
    }

    pub(crate) fn clear(&mut self) {
        self.store = Store::default();
        self.indexes = Indexes::default();
        self.tables.forget_tuples();
    }

    /// Oldest first.
    pub(crate) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.store.iter().map(|(_, tuple)| tuple.name())
    }

    pub(crate) fn waiters(&self) -> impl Iterator<Item = (&[u8], &Asker)> {
        self.waiters.iter()
    }

    #[inline]
    fn find(&mut self, pattern: &[u8]) -> Option<TupleId> {
        if is_exact(pattern) {
            self.store.named(pattern, self.store.hash(pattern))
        } else {
            self.indexes.oldest(pattern, &self.store)
        }
    }

    #[inline]
    fn remove(&mut self, id: TupleId) -> Tuple {
        let tuple = self.store.remove(id);
        if self.indexes.outgrew(&self.store) {
            self.indexes.sweep(&self.store);
        }
        tuple
    }

    /// Returns the tuple if no getter took it.
    #[inline]
    fn offer(&mut self, tuple: Tuple, deliver: &mut impl FnMut(Asker, Tuple)) -> Option<Tuple> {
        match self
            .waiters
            .wake(tuple.name(), tuple.value().len(), |reader| deliver(reader, tuple.clone()))
        {
            Some(getter) => {
                deliver(getter, tuple);
                None
            }
            None => Some(tuple),
        }
    }

    #[inline]
    fn insert(&mut self, tuple: Tuple, hash: NameHash, end: End) {
        let id = self.store.insert(tuple, hash, end);
        self.indexes.add(id, end, &self.store);
        self.tables.add(id, end, &self.store);
    }
}
