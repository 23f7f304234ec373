//! The memory limit. Objects draw on it in batches, so that most puts touch no common word.

use sng_shm::{Word, shared};

use crate::error::{Error, Result};
use crate::limits::{LARGE_BYTES, PAGE_BYTES, RESERVE_SHARE};

/// What a record costs besides its bytes: its share of the log and of the table of names.
const OVERHEAD_BYTES: u64 = 48;

/// The least that one costs, which leaves room for an ordered index.
const LEAST_BYTES: u64 = 128;

/// A batch is at most this, and one part in so many of the limit.
const BATCH_BYTES: u64 = 256 * 1024;
const BATCH_SHARE: u64 = 512;

/// How much of the limit a call may fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Room {
    /// Half, for what can do without.
    Spare,
    /// All but the reserve.
    Ordinary,
    /// All of it.
    Reserve,
    /// Any amount: it is bounded, or has been allowed, in another way.
    Granted,
}

/// What a record of so many bytes counts for.
#[inline]
pub(crate) fn record_cost(bytes: u64) -> u64 {
    (OVERHEAD_BYTES + bytes).max(LEAST_BYTES)
}

/// What a tuple with these lengths counts for.
pub fn cost_of(name_len: usize, value_len: usize) -> u64 {
    if value_len < LARGE_BYTES {
        record_cost((name_len + value_len) as u64)
    } else {
        record_cost(name_len as u64) + (value_len as u64).next_multiple_of(PAGE_BYTES)
    }
}

shared! {
    pub(crate) struct AccountHeader {
        drawn: Word,
        /// The daemon holds puts that wait for room, and wants to hear of any.
        pub(crate) is_short: Word,
    }
}

shared! {
    /// One object's part.
    pub(crate) struct Ledger {
        drawn: Word,
        pub(crate) spent: Word,
    }
}

impl Ledger {
    #[inline]
    pub(crate) fn covers(&self, cost: u64) -> bool {
        self.spent.get().wrapping_add(cost) <= self.drawn.get()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Account<'a> {
    pub(crate) header: &'a AccountHeader,
    /// The heap's count of the pages that large values have.
    pub(crate) value_pages: &'a Word,
    pub(crate) limit: u64,
}

impl Account<'_> {
    pub(crate) fn used(self) -> u64 {
        self.header.drawn.get().wrapping_add(self.value_pages.get().wrapping_mul(PAGE_BYTES))
    }

    pub(crate) fn allows(self, bytes: u64, room: Room) -> bool {
        let ceiling = match room {
            Room::Spare => self.limit / 2,
            Room::Ordinary => self.limit - self.limit / RESERVE_SHARE,
            Room::Reserve => self.limit,
            Room::Granted => return true,
        };
        self.used().saturating_add(bytes) <= ceiling
    }

    fn batch(self) -> u64 {
        (self.limit / BATCH_SHARE).min(BATCH_BYTES)
    }

    /// Makes the ledger cover `cost` more.
    pub(crate) fn draw(self, ledger: &Ledger, cost: u64, room: Room) -> Result<()> {
        let needed = ledger.spent.get().wrapping_add(cost);
        let lacking = needed.saturating_sub(ledger.drawn.get());
        if lacking > 0 {
            if !self.allows(lacking, room) {
                return Err(Error::NoRoom);
            }
            let is_ample = self.allows(lacking.saturating_add(self.batch()), Room::Ordinary);
            self.set_drawn(ledger, needed.wrapping_add(self.batch() * u64::from(is_ample)));
        }
        Ok(())
    }

    /// Gives back what the ledger has not spent: all if it `must`, and else what is well over a batch.
    #[inline]
    pub(crate) fn settle(self, ledger: &Ledger, must: bool) {
        let (spent, drawn) = (ledger.spent.get(), ledger.drawn.get());
        if must && drawn != spent {
            self.set_drawn(ledger, spent);
        } else if drawn > spent.wrapping_add(2 * self.batch()) {
            self.set_drawn(ledger, spent.wrapping_add(self.batch()));
        }
    }

    /// A death between its two steps leaves the account low by the change, which can hang no run.
    fn set_drawn(self, ledger: &Ledger, drawn: u64) {
        let before = ledger.drawn.get();
        if drawn > before {
            ledger.drawn.publish(drawn);
        }
        self.header.drawn.update(|total| match drawn.checked_sub(before) {
            Some(more) => total.saturating_add(more),
            None => total.saturating_sub(before - drawn),
        });
        ledger.drawn.publish(drawn);
    }
}
