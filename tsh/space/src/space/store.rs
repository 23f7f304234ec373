//! The stored tuples of one space, by name and in order of arrival.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::arena::{Arena, Slot};
use super::tuple::Tuple;
use crate::link::Peer;

const NONE: Slot = Slot::MAX;

/// A table this small is not worth shrinking.
const SMALL_TABLE: usize = 16 * 1024;

/// Names a stored tuple, and tells when that tuple has gone even if its slot is in use again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TupleId {
    slot: Slot,
    serial: u32,
}

/// An end of the arrival order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Oldest,
    Newest,
}

/// The hash of a name. Table entries keep it, so that resizing the table visits no tuple.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct NameHash(u32);

impl NameHash {
    /// The table takes its place from the lowest bits, and a tag from the highest.
    #[inline]
    fn wide(self) -> u64 {
        u64::from(self.0.wrapping_mul(0x9e37_79b9)) << 32 | u64::from(self.0)
    }
}

struct Node {
    older: Slot,
    newer: Slot,
    serial: u32,
    /// The number of the peer that it has been dealt to, or [`NONE`].
    holder: u32,
    tuple: Tuple,
}

const _: () = assert!(size_of::<Node>() == 112);

pub(super) struct Store {
    nodes: Arena<Node>,
    names: HashTable<(NameHash, Slot)>,
    hasher: DefaultHashBuilder,
    oldest: Slot,
    newest: Slot,
    serial: u32,
    value_bytes: usize,
    cost: usize,
}

impl Default for Store {
    fn default() -> Self {
        Self {
            nodes: Arena::default(),
            names: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            oldest: NONE,
            newest: NONE,
            serial: 0,
            value_bytes: 0,
            cost: 0,
        }
    }
}

impl Store {
    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn value_bytes(&self) -> usize {
        self.value_bytes
    }

    pub(super) fn cost(&self) -> usize {
        self.cost
    }

    /// Names that differ only in their last byte, as numbered ones do, get neighbouring places.
    /// In a large space that saves most cache misses, which would otherwise be most of the work.
    #[inline]
    pub(super) fn hash(&self, name: &[u8]) -> NameHash {
        let (&last, stem) = name.split_last().unwrap_or((&0, &[]));
        NameHash(((self.hasher.hash_one(stem) >> 32) as u32).wrapping_add(last.into()))
    }

    #[inline]
    pub(super) fn named(&self, name: &[u8], hash: NameHash) -> Option<TupleId> {
        let is_it = |&(other, slot): &_| other == hash && self.nodes[slot].tuple.name() == name;
        let &(_, slot) = self.names.find(hash.wide(), is_it)?;
        Some(TupleId { slot, serial: self.nodes[slot].serial })
    }

    #[inline]
    pub(super) fn get(&self, id: TupleId) -> Option<&Tuple> {
        self.nodes.get(id.slot).filter(|node| node.serial == id.serial).map(|node| &node.tuple)
    }

    #[inline]
    pub(super) fn holder(&self, id: TupleId) -> Option<Peer> {
        let holder = self.nodes[id.slot].holder;
        (holder != NONE).then(|| Peer::numbered(holder as usize))
    }

    #[inline]
    pub(super) fn set_holder(&mut self, id: TupleId, holder: Option<Peer>) {
        let number = |peer: Peer| u32::try_from(peer.number()).expect("each peer is a descriptor");
        self.nodes[id.slot].holder = holder.map_or(NONE, number);
    }

    /// Oldest first.
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = (TupleId, &Tuple)> {
        let mut next = self.oldest;
        std::iter::from_fn(move || {
            let node = self.nodes.get(next)?;
            let slot = std::mem::replace(&mut next, node.newer);
            Some((TupleId { slot, serial: node.serial }, &node.tuple))
        })
    }

    /// Adds a tuple whose name is not stored yet.
    #[inline]
    pub(super) fn insert(&mut self, tuple: Tuple, hash: NameHash, end: End) -> TupleId {
        self.count_in(&tuple);
        self.serial = self.serial.wrapping_add(1);
        let (older, newer) = match end {
            End::Oldest => (NONE, self.oldest),
            End::Newest => (self.newest, NONE),
        };
        let slot =
            self.nodes.insert(Node { older, newer, serial: self.serial, holder: NONE, tuple });
        self.join(older, slot);
        self.join(slot, newer);
        self.names.insert_unique(hash.wide(), (hash, slot), |(hash, _)| hash.wide());
        TupleId { slot, serial: self.serial }
    }

    /// Swaps in a tuple of the same name, which keeps the old one's place.
    pub(super) fn replace(&mut self, id: TupleId, tuple: Tuple) {
        self.count_in(&tuple);
        let old = std::mem::replace(&mut self.nodes[id.slot].tuple, tuple);
        self.count_out(&old);
    }

    #[inline]
    pub(super) fn remove(&mut self, id: TupleId) -> Tuple {
        let Node { older, newer, tuple, .. } = self.nodes.remove(id.slot);
        let hash = self.hash(tuple.name());
        self.join(older, newer);
        if let Ok(entry) = self.names.find_entry(hash.wide(), |&(_, slot)| slot == id.slot) {
            entry.remove();
        }
        if self.names.capacity() > SMALL_TABLE.max(8 * self.names.len()) {
            self.names.shrink_to(2 * self.names.len(), |(hash, _)| hash.wide());
        }
        self.count_out(&tuple);
        tuple
    }

    #[inline]
    fn join(&mut self, older: Slot, newer: Slot) {
        *(if older == NONE { &mut self.oldest } else { &mut self.nodes[older].newer }) = newer;
        *(if newer == NONE { &mut self.newest } else { &mut self.nodes[newer].older }) = older;
    }

    fn count_in(&mut self, tuple: &Tuple) {
        self.value_bytes += tuple.value().len();
        self.cost += tuple.cost();
    }

    fn count_out(&mut self, tuple: &Tuple) {
        self.value_bytes -= tuple.value().len();
        self.cost -= tuple.cost();
    }
}
