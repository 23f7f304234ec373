//! A map keyed by patterns, which finds those that match a name without trying the others.
//!
//! Patterns are filed by the fixed bytes at their two ends. A name is looked up once for each
//! pair of lengths in use, and is then tried only against the patterns whose ends it has.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use slab::Slab;

use crate::pattern::{fixed_ends, matches};

pub(crate) type Key = usize;

pub(super) struct PatternMap<V> {
    entries: Slab<(Box<[u8]>, V)>,
    by_pattern: HashTable<Key>,
    /// By the hash of the two ends. A collision only adds a pattern to try.
    by_ends: HashMap<u64, Vec<Key>>,
    /// The lengths of the two ends, and how many patterns have them.
    shapes: Vec<((usize, usize), usize)>,
    hasher: DefaultHashBuilder,
}

impl<V> Default for PatternMap<V> {
    fn default() -> Self {
        Self {
            entries: Slab::new(),
            by_pattern: HashTable::new(),
            by_ends: HashMap::new(),
            shapes: Vec::new(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl<V> PatternMap<V> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn key(&self, pattern: &[u8]) -> Option<Key> {
        let is_it = |&key: &Key| *self.entries[key].0 == *pattern;
        self.by_pattern.find(self.hasher.hash_one(pattern), is_it).copied()
    }

    #[inline]
    pub(super) fn pattern(&self, key: Key) -> &[u8] {
        &self.entries[key].0
    }

    /// Adds a pattern that is not in the map.
    pub(super) fn insert(&mut self, pattern: &[u8], value: V) -> Key {
        let key = self.entries.insert((pattern.into(), value));
        let hash_of = |&key: &Key| self.hasher.hash_one(&*self.entries[key].0);
        self.by_pattern.insert_unique(hash_of(&key), key, hash_of);
        let ends = fixed_ends(pattern);
        self.by_ends.entry(self.hasher.hash_one(ends)).or_default().push(key);
        let shape = (ends.0.len(), ends.1.len());
        match self.shapes.iter_mut().find(|(other, _)| *other == shape) {
            Some((_, count)) => *count += 1,
            None => self.shapes.push((shape, 1)),
        }
        key
    }

    pub(super) fn remove(&mut self, key: Key) -> V {
        let (pattern, value) = self.entries.remove(key);
        if let Ok(entry) =
            self.by_pattern.find_entry(self.hasher.hash_one(&*pattern), |&it| it == key)
        {
            entry.remove();
        }
        let ends = fixed_ends(&pattern);
        self.by_ends.entry(self.hasher.hash_one(ends)).and_replace_entry_with(|_, mut keys| {
            keys.retain(|&other| other != key);
            (!keys.is_empty()).then_some(keys)
        });
        self.shapes.retain_mut(|(shape, count)| {
            *count -= usize::from(*shape == (ends.0.len(), ends.1.len()));
            *count > 0
        });
        value
    }

    /// Replaces the contents of `found` with the keys of the patterns that match `name`.
    #[inline]
    pub(super) fn matching(&self, name: &[u8], found: &mut Vec<Key>) {
        found.clear();
        for &((prefix, suffix), _) in &self.shapes {
            if prefix + suffix > name.len() {
                continue;
            }
            let ends = (&name[..prefix], &name[name.len() - suffix..]);
            if let Some(keys) = self.by_ends.get(&self.hasher.hash_one(ends)) {
                found.extend(keys.iter().filter(|&&key| matches(&self.entries[key].0, name)));
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Key, &[u8], &V)> {
        self.entries.iter().map(|(key, (pattern, value))| (key, &**pattern, value))
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.entries.iter_mut().map(|(_, (_, value))| value)
    }
}

impl<V> Index<Key> for PatternMap<V> {
    type Output = V;

    fn index(&self, key: Key) -> &V {
        &self.entries[key].1
    }
}

impl<V> IndexMut<Key> for PatternMap<V> {
    fn index_mut(&mut self, key: Key) -> &mut V {
        &mut self.entries[key].1
    }
}
