//! The daemon's side of a branch: the log of its host's puts, and the tuples that it has been dealt.
//!
//! Both are objects with no index of names, like pipes.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use sng_shm::Word;

use crate::block::Block;
use crate::error::{Result, ensure};
use crate::layout::Store;
use crate::locked::{Locked, Value};
use crate::log::Kind;

/// The puts that are on their way to one home, locked.
pub struct Outgoing<'a>(Locked<'a>);

impl<'a> Outgoing<'a> {
    /// Fails as [`Locked::new`] does.
    pub fn lock(store: &'a Arc<Store>, number: u32) -> Result<Self> {
        Locked::new(store, number).map(Self)
    }

    /// Lets in further puts of this cost.
    pub fn grant(&self, cost: u64) {
        self.0.contents.object.credit.update(|credit| credit.wrapping_add(cost));
    }

    /// Moves the oldest puts to a block, and returns how many they were.
    pub fn drain(&mut self, block: &mut Block) -> Result<u64> {
        let (contents, used) = (&self.0.contents, self.0.contents.used()?);
        block.clear();
        let mut end = used.start;
        while end < used.end && block.has_room(contents.log.entry(end).place()) {
            let entry = contents.log.entry(end);
            ensure(entry.state().kind() == Kind::Live)?;
            block.add(self.0.store, entry.place())?;
            end += 1;
        }
        contents.remove_all(used.start..end)?;
        self.0.contents.tidy().map(|()| end - used.start)
    }

    /// Has the next put bring news. False if one has come already.
    pub fn await_put(&self) -> bool {
        self.0.await_put();
        // A put on a tape takes no lock.
        Word::fence(SeqCst);
        self.0.contents.object.counts.items() == 0
    }
}

/// The tuples of one space that have been dealt to this host, locked.
pub struct Hand<'a>(Locked<'a>);

impl<'a> Hand<'a> {
    /// Fails as [`Locked::new`] does.
    pub fn lock(store: &'a Arc<Store>, number: u32) -> Result<Self> {
        Locked::new(store, number).map(Self)
    }

    /// Only gets of this pattern take what comes from now on.
    pub fn set_pattern(&self, pattern: &[u8]) {
        self.0.contents.object.dealt_pattern.set(pattern);
        self.0.contents.object.front.renew(1);
    }

    /// Adds the newest.
    #[inline(always)]
    pub fn add(&mut self, name: &[u8], value: Value<'_>) -> Result<()> {
        self.0.put_granted(name, value)
    }

    /// How many have ever been taken.
    pub fn taken(&mut self) -> Result<u64> {
        self.0.contents.tidy().map(|()| self.0.contents.object.counts.takes())
    }

    /// Drops those that are left.
    pub fn clear(&mut self) -> Result<()> {
        self.0.clear()
    }
}
