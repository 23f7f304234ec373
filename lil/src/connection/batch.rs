//! What a connection remembers in order to write behind and read ahead.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const FILTER_BITS: usize = 16 * 1024;

/// A pattern in one space.
#[derive(Default)]
struct Question {
    object: Option<u32>,
    pattern: Vec<u8>,
}

impl Question {
    #[inline]
    fn is(&self, object: u32, pattern: &[u8]) -> bool {
        self.object == Some(object) && self.pattern == pattern
    }

    fn set(&mut self, object: u32, pattern: &[u8]) {
        self.object = Some(object);
        pattern.clone_into(&mut self.pattern);
    }
}

#[derive(Default)]
pub(crate) struct Batch {
    /// What the deals in the ring match.
    dealt: Question,
    /// The last other pattern that a get used.
    asked: Question,
    /// Puts have been written since the last answer.
    is_behind: bool,
    /// A Bloom filter of their names, for those in the space of the deals. Empty if there are none.
    written: Vec<u64>,
}

fn filter_bits(name: &[u8]) -> [(usize, u64); 2] {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
    [hash, hash >> 32].map(|half| {
        let bit = usize::try_from(half % FILTER_BITS as u64).unwrap_or(0);
        (bit / 64, 1 << (bit % 64))
    })
}

impl Batch {
    #[inline]
    pub(crate) fn is_behind(&self) -> bool {
        self.is_behind
    }

    #[inline]
    pub(crate) fn wrote(&mut self, object: u32, name: &[u8]) {
        self.is_behind = true;
        if self.dealt.object == Some(object) {
            self.written.resize(FILTER_BITS / 64, 0);
            filter_bits(name).into_iter().for_each(|(word, bit)| self.written[word] |= bit);
        }
    }

    /// An answer has shown that every earlier put has taken effect.
    #[inline]
    pub(crate) fn caught_up(&mut self) {
        self.is_behind = false;
        self.written.clear();
    }

    #[inline]
    pub(crate) fn deals_match(&self, object: u32, pattern: &[u8]) -> bool {
        self.dealt.is(object, pattern)
    }

    /// Whether a put of ours that is still on its way may have replaced this dealt tuple.
    #[inline]
    pub(crate) fn may_be_stale(&self, name: &[u8]) -> bool {
        !self.written.is_empty()
            && filter_bits(name).into_iter().all(|(word, bit)| self.written[word] & bit != 0)
    }

    /// Whether a get that is about to be sent should read ahead: it must repeat a wildcard pattern.
    pub(crate) fn reads_ahead(&mut self, object: u32, pattern: &[u8]) -> bool {
        if self.asked.is(object, pattern) {
            self.dealt.set(object, pattern);
            self.asked.object = None;
        } else if self.dealt.is(object, pattern) {
            self.asked.object = None;
        } else if pattern.iter().any(|byte| matches!(byte, b'*' | b'?')) {
            self.asked.set(object, pattern);
        }
        self.dealt.is(object, pattern)
    }

    /// The daemon refused to read ahead, so the deals may still be those of an earlier pattern.
    pub(crate) fn forget_deals(&mut self) {
        self.dealt.object = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_repeated_wildcard_reads_ahead() {
        let mut batch = Batch::default();
        let gets = [
            (0, "x"),
            (0, "x"),
            (0, "t*"),
            (0, "lock"),
            (0, "t*"),
            (1, "t*"),
            (0, "t*"),
            (1, "t*"),
            (1, "t*"),
        ];
        let ahead = gets.map(|(object, pattern)| batch.reads_ahead(object, pattern.as_bytes()));
        assert_eq!(ahead, [false, false, false, false, true, false, true, false, true]);
    }

    #[test]
    fn a_tuple_that_we_have_overwritten_is_not_claimed_until_we_catch_up() {
        let mut batch = Batch::default();
        [b"*"; 2].into_iter().for_each(|pattern| _ = batch.reads_ahead(0, pattern));
        batch.wrote(0, b"t1");
        batch.wrote(1, b"t2");
        assert_eq!([b"t1", b"t2"].map(|name| batch.may_be_stale(name)), [true, false]);
        batch.caught_up();
        assert!(!batch.may_be_stale(b"t1"));
    }
}
