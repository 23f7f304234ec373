//! A lock that names its holder, so that the daemon can take it over from one that has died.
//!
//! Letting go is a plain store and wakes nobody: it is held so briefly that others poll for it.

use std::time::Duration;

use sng_shm::waiting::Poll;
use sng_shm::{Word, futex, shared};

use crate::error::{Error, Result};
use crate::memory::{DAEMON, Memory, low};

/// Looks at a lock before the first yield. Each is one more state for a model checker.
const SPINS: u32 = if cfg!(debug_assertions) { 1 } else { 64 };

/// The naps of one who waits for a holder that is not running.
const NAPS: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(20)];

const MEMBER_BITS: u32 = 16;

shared! {
    pub(crate) struct Lock {
        /// Zero, or a [`token`].
        holder: Word,
        /// The daemon has asked to be next.
        is_wanted: Word,
    }
}

/// It lets go when it is dropped.
pub(crate) struct Guard<'a>(Option<&'a Lock>);

/// Names this thread of this member.
#[inline]
fn token(member: u32) -> u64 {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|it| std::ptr::from_ref(it).addr() as u64) << MEMBER_BITS | u64::from(member)
}

impl Lock {
    /// A module waits for it. The daemon gets [`Error::Busy`] instead.
    #[inline(always)]
    pub(crate) fn acquire(&self, memory: &Memory) -> Result<Guard<'_>> {
        let token = token(memory.member);
        if self.is_wanted.get() != 0 || !self.holder.swap_if(0, token) {
            self.contend(memory, token)?;
        }
        Ok(Guard(Some(self)))
    }

    /// The same, for a lock that this thread may hold already.
    #[inline]
    pub(crate) fn acquire_again(&self, memory: &Memory) -> Result<Guard<'_>> {
        if self.is_ours(memory) { Ok(Guard(None)) } else { self.acquire(memory) }
    }

    /// For a module: `None` unless its holder lets go at once.
    #[inline(always)]
    pub(crate) fn acquire_soon(&self, memory: &Memory) -> Option<Guard<'_>> {
        let token = token(memory.member);
        let is_free = self.is_wanted.get() == 0 && self.holder.swap_if(0, token);
        (is_free || self.spin(token, false)).then(|| Guard(Some(self)))
    }

    fn attempt(&self, token: u64, is_daemon: bool) -> bool {
        std::hint::spin_loop();
        (is_daemon || self.is_wanted.get() == 0)
            && self.holder.get() == 0
            && self.holder.swap_if(0, token)
    }

    #[cold]
    fn spin(&self, token: u64, is_daemon: bool) -> bool {
        (0..SPINS).any(|_| self.attempt(token, is_daemon))
    }

    #[cold]
    fn contend(&self, memory: &Memory, token: u64) -> Result<()> {
        if memory.member == DAEMON {
            self.is_wanted.set(1);
            return self.spin(token, true).then(|| self.is_wanted.set(0)).ok_or(Error::Busy);
        }
        if self.spin(token, false) {
            return Ok(());
        }
        let (mut poll, mut nap) = (Poll::start(), NAPS[0]);
        while !self.attempt(token, false) {
            if poll.pause() {
                continue;
            }
            memory.check()?;
            match self.holder.get() {
                // The daemon has had its chance, and may no longer care.
                0 => self.is_wanted.set(0),
                holder => _ = futex::sleep(&self.holder, low(holder), nap, 0),
            }
            nap = NAPS[1].min(2 * nap);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn is_ours(&self, memory: &Memory) -> bool {
        self.holder.get() == token(memory.member)
    }

    /// The member that holds it.
    pub(crate) fn holder(&self) -> Option<u32> {
        let token = self.holder.acquire();
        (token != 0).then_some(low(token % (1 << MEMBER_BITS)))
    }

    /// Takes it from a holder that has died.
    pub(crate) fn inherit(&self, memory: &Memory) -> Guard<'_> {
        self.holder.set(token(memory.member));
        Guard(Some(self))
    }
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|lock| lock.holder.publish(0));
    }
}
