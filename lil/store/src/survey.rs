//! Listing what an object holds, for a checkpoint.

use crate::error::Result;
use crate::loan::Found;
use crate::locked::Locked;
use crate::log::{Kind, State};

/// One tuple or message of a locked object.
pub struct Item<'a> {
    locked: &'a Locked<'a>,
    position: u64,
    /// It changes with the value, and when the tuple is moved. Those that have kept theirs have kept
    /// their order.
    pub serial: u64,
    /// It has had that number since before the last survey.
    pub is_old: bool,
}

impl Item<'_> {
    /// What tells its value from every other, if that is large, and otherwise zero.
    pub fn version(&self) -> Result<u64> {
        let place = self.locked.contents.log.entry(self.position).place();
        self.locked.version(place, place.value(&self.locked.store.memory)?)
    }

    /// Whether it is a pipe's.
    pub fn is_message(&self) -> bool {
        self.locked.contents.object.is_pipe.get() != 0
    }

    /// Copies it, or borrows it if it is large.
    pub fn show(&self, found: &mut Found) -> Result<()> {
        let place = self.locked.contents.log.entry(self.position).place();
        let value = self.locked.describe(place, found)?;
        self.locked.hand_over(place, value, found)
    }
}

impl Locked<'_> {
    /// Counts the takes that needed no lock. Their tapes then have them.
    pub fn reap(&self) -> Result<()> {
        self.contents.reap()
    }

    /// It changes whenever an item comes or goes, as far as takes have been counted.
    pub fn turnover(&self) -> u64 {
        let counts = &self.contents.object.counts;
        let words = [&counts.puts, &counts.gone, &counts.bytes_gone];
        words.iter().fold(0, |sum, word| sum.wrapping_add(word.get()))
    }

    /// Shows each item, oldest first. `last` is what the last survey returned.
    pub fn survey(
        &self,
        last: Option<u64>,
        mut each: impl FnMut(Item<'_>) -> Result<()>,
    ) -> Result<u64> {
        let now = self.contents.object.serial.get();
        let age = |serial: u64| State::new(Kind::Live, now.wrapping_sub(serial)).detail();
        for position in self.contents.used()? {
            let state = self.contents.log.entry(position).state();
            if state.kind().is_present() {
                let is_old = state.kind() == Kind::Live
                    && last.is_some_and(|last| age(state.detail()) >= age(last));
                each(Item { locked: self, position, serial: state.detail(), is_old })?;
            }
        }
        Ok(now)
    }
}
