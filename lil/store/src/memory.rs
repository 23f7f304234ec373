//! One process's hold on the region: who it is, whether its daemon lives, and how to wake that.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use sng_shm::{Part, Region, Shared, Span, Word, shared};

use crate::error::{Error, OrDamaged, Result};
use crate::limits::MEMBERS;

/// The daemon's number among the members. Zero is nobody.
pub(crate) const DAEMON: u32 = 1;

shared! {
    /// The start of the region.
    pub(crate) struct Vitals {
        /// The daemon's thread id. The kernel changes it at that thread's death.
        pub(crate) lifeline: Word,
        pub(crate) is_damaged: Word,
        pub(crate) objects: Word,
        pub(crate) memory_limit: Word,
        pub(crate) tapes: Word,
        _apart: [Word; 11],
        /// There is something for the daemon to do.
        pub(crate) has_news: Word,
        /// The number of the daemon's sleep, or zero once it is awake or has been rung.
 pub(crate) sleep: Word,
        _end: [Word; 14],
        /// For each member, a number that changes when the daemon takes it for dead.
        pub(crate) members: [Word; MEMBERS as usize],
    }
}

/// What the store needs of the process that it runs in.
pub trait Process: Send + Sync {
    /// Wakes the daemon, which is waiting on its sockets.
    fn ring(&self) {}

    /// Whether a signal is to end the wait that this thread has just woken in.
    fn is_interrupted(&self) -> bool {
        false
    }

    /// Whether this is a forked child of the member, and so must leave the region alone.
    fn is_inherited(&self) -> bool {
        false
    }
}

pub(crate) struct Memory {
    pub(crate) region: Arc<Region>,
    pub(crate) member: u32,
    pub(crate) process: Box<dyn Process>,
    pub(crate) vitals: Part<Vitals>,
    /// This member's word there.
    standing: Part<Word>,
    /// The lifeline and that word, as they are while all is well.
    healthy: [u64; 2],
}

impl Memory {
    pub(crate) fn new(region: Arc<Region>, member: u32, process: Box<dyn Process>) -> Result<Self> {
        let vitals = Part::new(&region, |it| it.at::<Vitals>(0)).or_damaged()?;
        let standing = Part::new(&region, |it| it.at::<Vitals>(0)?.members.get(member as usize))
            .or_damaged()?;
        let healthy = [vitals.lifeline.get(), standing.get()];
        Ok(Self { region, member, process, vitals, standing, healthy })
    }

    #[inline]
    pub(crate) fn array<T: Shared>(&self, offset: u64, count: u64) -> Result<&[T]> {
        self.region.array(offset, count).or_damaged()
    }

    #[inline]
    pub(crate) fn span(&self, offset: u64, len: u64) -> Result<Span<'_>> {
        self.region.span(offset, len).or_damaged()
    }

    /// Fails once the store is of no more use to this process.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        match self.vitals.is_damaged.get() {
            0 if self.vitals.lifeline.get() == self.healthy[0]
                && self.standing.get() == self.healthy[1] =>
            {
                Ok(())
            }
            0 if self.member != DAEMON => Err(Error::Abandoned),
            _ => Err(Error::Damaged),
        }
    }

    /// Lets everybody know if the error is one of damage.
    #[cold]
    pub(crate) fn spread(&self, error: Error) -> Error {
        if error == Error::Damaged && self.vitals.is_damaged.swap_if(0, 1) {
            self.notify_daemon();
        }
        error
    }

    pub(crate) fn notify_daemon(&self) {
        let vitals = &self.vitals;
        vitals.has_news.publish(1);
        // It pairs with the fence in `Keeper::may_sleep`.
        Word::fence(SeqCst);
        if let sleep @ 1.. = vitals.sleep.get() {
            // Others ring too until this is done, since we might be stopped before it.
            self.process.ring();
            vitals.sleep.swap_if(sleep, 0);
        }
    }
}

/// An element whose number has come from the region.
#[inline]
pub(crate) fn nth<T>(table: &[T], number: u32) -> Result<&T> {
    table.get(number as usize).or_damaged()
}

/// A word's low and high halves.
#[inline]
#[allow(clippy::cast_possible_truncation, reason = "it keeps both halves")]
pub(crate) fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

#[inline]
pub(crate) fn low(word: u64) -> u32 {
    halves(word).0
}

/// The reverse of [`halves`].
#[inline]
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
