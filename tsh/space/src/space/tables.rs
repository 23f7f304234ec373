//! Dealing tuples ahead of time. Those who take by one pattern sit at one table.

use std::collections::VecDeque;

use super::pattern_map::{Key, PatternMap};
use super::store::{End, Store, TupleId};
use super::{Space, Tuple};
use crate::limits::IDLE_TABLES;
use crate::link::Peer;
use crate::pattern::matches;

/// Entries for tuples that have gone, which are not worth a sweep.
const SLACK: usize = 4096;

/// A place at one table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Seat(Key);

struct Table {
    /// The matches that this table has not dealt, in order, among entries for some that have gone.
    undealt: VecDeque<TupleId>,
    /// How many of those are still stored.
    stored: usize,
    members: usize,
    /// Members who want more, in the order they asked.
    hungry: VecDeque<Peer>,
    is_stirred: bool,
}

#[derive(Default)]
pub(super) struct Tables {
    tables: PatternMap<Table>,
    /// Tables with a new tuple or a new appetite.
    stirred: Vec<Key>,
    found: Vec<Key>,
    dealt: usize,
    /// Some tuple has been at two tables.
    overlap: bool,
}

impl Tables {
    /// Files a tuple that has just been stored.
    #[inline]
    pub(super) fn add(&mut self, id: TupleId, end: End, store: &Store) {
        let Some(tuple) = store.get(id).filter(|_| self.tables.len() > 0) else { return };
        self.tables.matching(tuple.name(), &mut self.found);
        self.overlap |= self.found.len() > 1;
        while let Some(key) = self.found.pop() {
            self.file(key, id, end, store);
        }
    }

    /// Counts out a tuple that has left the space, except at the table that dealt it.
    #[inline]
    pub(super) fn count_out(&mut self, name: &[u8], dealer: Option<Key>) {
        if self.tables.len() == 0 || dealer.is_some() && !self.overlap {
            return;
        }
        self.tables.matching(name, &mut self.found);
        for &key in self.found.iter().filter(|&&key| Some(key) != dealer) {
            self.tables[key].stored -= 1;
        }
    }

    pub(super) fn forget_tuples(&mut self) {
        self.tables.values_mut().for_each(|it| (it.undealt, it.stored) = (VecDeque::new(), 0));
    }

    #[inline]
    fn file(&mut self, key: Key, id: TupleId, end: End, store: &Store) {
        let Table { undealt, stored, .. } = &mut self.tables[key];
        if undealt.len() > SLACK + 2 * *stored {
            undealt.retain(|&id| store.get(id).is_some());
        }
        match end {
            End::Oldest => undealt.push_front(id),
            End::Newest => undealt.push_back(id),
        }
        *stored += 1;
        self.stir(key);
    }

    #[inline]
    fn stir(&mut self, key: Key) {
        let table = &mut self.tables[key];
        if !table.is_stirred && !table.hungry.is_empty() {
            table.is_stirred = true;
            self.stirred.push(key);
        }
    }

    fn open(&mut self, pattern: &[u8], store: &Store) -> Key {
        let idle =
            self.tables.iter().filter(|(_, _, table)| table.members == 0 && !table.is_stirred);
        let idle: Vec<_> = idle.map(|(key, ..)| key).collect();
        if idle.len() >= IDLE_TABLES {
            idle.into_iter().for_each(|key| drop(self.tables.remove(key)));
        }
        let mut undealt = VecDeque::new();
        for (id, tuple) in store.iter().filter(|(_, it)| matches(pattern, it.name())) {
            self.tables.matching(tuple.name(), &mut self.found);
            self.overlap |= !self.found.is_empty();
            undealt.push_back(id);
        }
        let (stored, hungry) = (undealt.len(), VecDeque::new());
        self.tables
            .insert(pattern, Table { undealt, stored, members: 0, hungry, is_stirred: false })
    }
}

impl Space {
    pub(crate) fn sit(&mut self, pattern: &[u8]) -> Seat {
        let key = self
            .tables
            .tables
            .key(pattern)
            .unwrap_or_else(|| self.tables.open(pattern, &self.store));
        self.tables.tables[key].members += 1;
        Seat(key)
    }

    pub(crate) fn leave(&mut self, Seat(key): Seat, peer: Peer) {
        let table = &mut self.tables.tables[key];
        table.members -= 1;
        table.hungry.retain(|&other| other != peer);
    }

    #[inline]
    pub(crate) fn pattern(&self, Seat(key): Seat) -> &[u8] {
        self.tables.tables.pattern(key)
    }

    #[inline]
    pub(crate) fn has_dealt(&self) -> bool {
        self.tables.dealt > 0
    }

    /// Who has been dealt the tuple that a put of this name would replace.
    #[inline]
    pub(crate) fn holder_of_name(&self, name: &[u8]) -> Option<Peer> {
        self.store.holder(self.store.named(name, self.store.hash(name))?)
    }

    /// Who has been dealt the tuple that a fetch by this pattern would find.
    pub(crate) fn holder_of_match(&mut self, pattern: &[u8]) -> Option<Peer> {
        self.find(pattern).and_then(|id| self.store.holder(id))
    }

    /// The next tuple that may leave the table out of turn, and at most how many may.
    ///
    /// Among several takers the `markers` newest may not: an end marker must not overtake work.
    /// Nor may one that is behind a tuple which another table has dealt.
    #[inline]
    pub(crate) fn dealable(&mut self, Seat(key): Seat, markers: usize) -> Option<(&Tuple, usize)> {
        let table = &mut self.tables.tables[key];
        let kept = if table.members > 1 { markers.max(table.members) } else { 0 };
        while table.stored > kept {
            let id = *table.undealt.front()?;
            if let Some(tuple) = self.store.get(id) {
                return self.store.holder(id).is_none().then_some((tuple, table.stored - kept));
            }
            table.undealt.pop_front();
        }
        if table.undealt.capacity() > SLACK.max(4 * table.undealt.len()) {
            table.undealt.shrink_to(SLACK);
        }
        None
    }

    /// Deals the tuple that [`Self::dealable`] has just shown.
    #[inline]
    pub(crate) fn deal(&mut self, Seat(key): Seat, peer: Peer) -> TupleId {
        let table = &mut self.tables.tables[key];
        let id = table.undealt.pop_front().expect("a tuple was shown");
        table.stored -= 1;
        self.store.set_holder(id, Some(peer));
        self.tables.dealt += 1;
        id
    }

    #[inline]
    pub(crate) fn claim(&mut self, Seat(key): Seat, id: TupleId) -> Tuple {
        self.tables.dealt -= 1;
        let tuple = self.remove(id);
        self.tables.count_out(tuple.name(), Some(key));
        tuple
    }

    /// Makes a dealt tuple the next to be dealt again.
    pub(crate) fn recall(&mut self, Seat(key): Seat, id: TupleId) {
        self.tables.dealt -= 1;
        self.store.set_holder(id, None);
        self.tables.file(key, id, End::Oldest, &self.store);
    }

    /// Puts a member in line for more tuples.
    #[inline]
    pub(crate) fn want_more(&mut self, Seat(key): Seat, peer: Peer) {
        self.tables.tables[key].hungry.push_back(peer);
        self.tables.stir(key);
    }

    /// A table at which something may be dealt now.
    #[inline]
    pub(crate) fn next_stirred(&mut self) -> Option<Seat> {
        let key = self.tables.stirred.pop()?;
        self.tables.tables[key].is_stirred = false;
        Some(Seat(key))
    }

    #[inline]
    pub(crate) fn hungry(&mut self, Seat(key): Seat) -> &mut VecDeque<Peer> {
        &mut self.tables.tables[key].hungry
    }
}
