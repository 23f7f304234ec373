//! Short runs of bytes, by which patterns find names and names find patterns without a scan.

use std::collections::BTreeSet;

use super::order::Key;
use crate::classic::matching::Pattern;
use crate::classic::name::{EDGE, Name};

const FRAGMENT_BYTES: usize = 12;

/// Bytes in the top of an integer, so that fragments with the same start sort together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fragment {
    bits: u128,
    len: usize,
}

impl Fragment {
    /// The start of `bytes`.
    fn new(bytes: &[u8]) -> Self {
        let (mut padded, len) = ([0; 16], bytes.len().min(FRAGMENT_BYTES));
        padded[..len].copy_from_slice(&bytes[..len]);
        Self { bits: u128::from_be_bytes(padded), len }
    }

    /// The one that every name has, once.
    pub(super) fn universal() -> Self {
        Self::new(&[EDGE])
    }

    /// Some that every match has.
    pub(super) fn required(pattern: &Pattern) -> impl Iterator<Item = Self> {
        pattern.runs.iter().flat_map(|run| {
            let last = run.len().saturating_sub(FRAGMENT_BYTES);
            (0..last).step_by(FRAGMENT_BYTES / 3).chain([last]).map(|at| Self::new(&run[at..]))
        })
    }

    /// All that the name has, some perhaps twice.
    pub(super) fn all(name: &Name) -> impl Iterator<Item = Self> {
        tails(name).flat_map(|tail| {
            (1..=tail.len().min(FRAGMENT_BYTES)).map(|len| Self::new(&tail[..len]))
        })
    }
}

fn tails(name: &Name) -> impl Iterator<Item = &[u8]> {
    (0..name.edged().len() - 1).map(|at| &name.edged()[at..])
}

/// The fragment at each place in each name, with the tuple's key in the bits below it.
#[derive(Default)]
pub(super) struct NameIndex(BTreeSet<u128>);

impl NameIndex {
    fn entries(name: &Name, key: Key) -> impl Iterator<Item = u128> {
        tails(name).map(move |tail| Fragment::new(tail).bits | u128::from(key))
    }

    pub(super) fn insert(&mut self, name: &Name, key: Key) {
        self.0.extend(Self::entries(name, key));
    }

    pub(super) fn remove(&mut self, name: &Name, key: Key) {
        for entry in Self::entries(name, key) {
            self.0.remove(&entry);
        }
    }

    /// The tuples that have the pattern's rarest fragment.
    pub(super) fn candidates(&self, pattern: &Pattern) -> Vec<Key> {
        let having = |it: Fragment| self.0.range(it.bits..=it.bits | u128::MAX >> (8 * it.len));
        let fragments = Fragment::required(pattern).chain([Fragment::universal()]);
        let mut ranges: Vec<_> = fragments.map(|it| (it, having(it))).collect();
        // In step, so that the common fragments cost no more than the rarest.
        let rarest = loop {
            if let Some(ended) = ranges.iter_mut().position(|(_, range)| range.next().is_none()) {
                break ranges[ended].0;
            }
        };
        let key = |entry: &u128| Key::try_from(entry & u128::from(Key::MAX)).ok();
        let mut keys: Vec<_> = having(rarest).filter_map(key).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
