//! Finding an entry by its name. Only the lock's holder uses this, and a take leaves it alone.
//!
//! A bucket holds the newest position with its hash, and each entry links back to the one before.
//! A chain ends below the floor, so what has been taken drops out with no work.

use std::ops::Range;

use sng_shm::Word;
use sng_wire::tasks::hash;

use crate::error::Result;
use crate::log::Log;
use crate::memory::{Memory, halves, join, low};

/// The bytes that it takes for each entry of a ring: a link, and half a bucket.
pub(crate) const BYTES_PER_ENTRY: u64 = 12;

/// Names that differ only in their last byte, as numbered ones do, get neighbouring buckets. In a
/// large space that saves most cache misses.
#[inline(always)]
pub(crate) fn hash_of(name: &[u8]) -> u32 {
    let (&last, stem) = name.split_last().unwrap_or((&0, &[]));
    halves(hash(stem)).1.wrapping_add(last.into())
}

/// A name's bit in its bucket's Bloom filter, which saves most walks of the chain.
#[inline]
fn bit(hash: u32) -> u32 {
    1 << (hash >> 27)
}

/// It lies after its ring's entries. Positions are cut to 32 bits here.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    log: Log<'a>,
    /// For each entry, the position before it in its chain, and its hash.
    links: &'a [Word],
    /// A position, and a filter.
    buckets: &'a [Word],
}

/// The position among `used` that has these low bits.
#[inline]
fn widen(short: u32, used: &Range<u64>) -> Option<u64> {
    let position = used.start.wrapping_add(short.wrapping_sub(low(used.start)).into());
    (position < used.end).then_some(position)
}

impl<'a> Names<'a> {
    #[inline(always)]
    pub(crate) fn open(memory: &'a Memory, log: Log<'a>) -> Result<Self> {
        let capacity = log.ring.capacity();
        let words = memory.array(log.ring.end(), capacity + capacity.div_ceil(2))?;
        let (links, buckets) = words.split_at(log.slot(u64::MAX) + 1);
        Ok(Self { log, links, buckets })
    }

    /// Empties it, for a ring whose first position is `base`.
    pub(crate) fn reset(self, base: u64) {
        self.buckets.iter().for_each(|bucket| bucket.set(join(low(base).wrapping_sub(1), 0)));
    }

    #[inline]
    fn bucket(self, hash: u32) -> &'a Word {
        &self.buckets[hash as usize & (self.buckets.len() - 1)]
    }

    pub(crate) fn hash_at(self, position: u64) -> u32 {
        halves(self.links[self.log.slot(position)].get()).1
    }

    /// Adds the position that follows those in `used`.
    #[inline(always)]
    pub(crate) fn add(self, hash: u32, used: &Range<u64>) {
        let bucket = self.bucket(hash);
        let (newest, filter) = halves(bucket.get());
        let filter = if widen(newest, used).is_some() { filter } else { 0 };
        self.links[self.log.slot(used.end)].set(join(newest, hash));
        bucket.set(join(low(used.end), filter | bit(hash)));
    }

    /// The live entry of that name.
    #[inline(always)]
    pub(crate) fn find(
        self,
        memory: &Memory,
        name: &[u8],
        hash: u32,
        used: &Range<u64>,
    ) -> Result<Option<u64>> {
        let (newest, filter) = halves(self.bucket(hash).get());
        if filter & bit(hash) == 0 || widen(newest, used).is_none() {
            return Ok(None);
        }
        self.walk(memory, name, hash, used.clone())
    }

    #[inline(never)]
    fn walk(
        self,
        memory: &Memory,
        name: &[u8],
        hash: u32,
        mut older: Range<u64>,
    ) -> Result<Option<u64>> {
        let (bucket, mut filter) = (self.bucket(hash), 0);
        let mut from = bucket;
        while let Some(position) = widen(low(from.get()), &older) {
            older.end = position;
            let (link, entry) = (&self.links[self.log.slot(position)], self.log.entry(position));
            let (next, its_hash) = halves(link.get());
            if its_hash == hash {
                // A name that is put and taken again and again must not lengthen its chain.
                if !entry.state().kind().is_present() {
                    from.set(join(next, halves(from.get()).1));
                    continue;
                }
                if *entry.place().name(memory)? == *name {
                    return Ok(Some(position));
                }
            }
            (from, filter) = (link, filter | bit(its_hash));
        }
        bucket.set(join(low(bucket.get()), filter));
        Ok(None)
    }
}
