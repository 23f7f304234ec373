//! The daemon's end of a ring.

use std::sync::atomic::Ordering::Relaxed;

use super::lane::{DEALS, REPLIES, REQUESTS, Reader, Writer};
use super::{Attention, Corrupt, Memory, Region, Want, Word};

/// Reads requests, writes replies, and deals and recalls tuples. It trusts nothing in the memory.
pub struct DaemonEnd<M = Region> {
    memory: M,
    requests: Reader,
    replies: Writer,
    deals: Writer,
    claims_told: u64,
    cpu: u64,
}

impl<M: Memory> DaemonEnd<M> {
    /// The daemon's end of a ring that has not been used. It starts [`Attention::Awake`].
    pub fn new(memory: M) -> Self {
        let (replies, deals) = (Writer::new(REPLIES), Writer::new(DEALS));
        Self { memory, requests: Reader::new(REQUESTS), replies, deals, claims_told: 0, cpu: 0 }
    }

    /// Looks for request bytes, and returns how many are waiting.
    #[inline]
    pub fn poll(&mut self) -> Result<usize, Corrupt> {
        self.requests.refresh(&self.memory)
    }

    /// Appends up to `limit` of the bytes that [`Self::poll`] found.
    #[inline]
    pub fn read(&mut self, limit: usize, bytes: &mut Vec<u8>) -> usize {
        let memory = &self.memory;
        self.requests
            .consume(memory, limit, |lane, at, count| lane.append(memory, at, count, bytes))
    }

    /// Writes as many reply bytes as fit, and shows them to the client.
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize, Corrupt> {
        let count = self.replies.write(&self.memory, bytes)?;
        self.replies.publish(&self.memory);
        Ok(count)
    }

    /// Reply bytes ever written.
    #[inline]
    pub fn written(&self) -> u64 {
        self.replies.tail
    }

    /// Reply bytes that the client has read.
    pub fn consumed(&mut self) -> Result<u64, Corrupt> {
        self.replies.refresh(&self.memory).map(|_| self.replies.head)
    }

    /// Whether the client sleeps for what has just been provided. It is then no longer marked so.
    #[inline]
    #[must_use]
    pub fn must_wake(&self, want: Want) -> bool {
        // Pairs with the fence in `ClientEnd::may_sleep`.
        self.memory.fence();
        self.memory.load(Word::Sleeper, Relaxed) == want as u64
            && self.memory.swap_if(Word::Sleeper, want as u64, 0)
    }

    /// Says how closely the ring is watched. Before resting, poll once more after this.
    #[inline]
    pub fn attend(&self, attention: Attention) {
        self.memory.swap(Word::Attention, attention as u64);
        // Pairs with the fence in `ClientEnd::announce`.
        self.memory.fence();
    }

    /// Tells the client which processor not to spin on.
    #[inline]
    pub fn set_cpu(&mut self, cpu: u64) {
        if std::mem::replace(&mut self.cpu, cpu) != cpu {
            self.memory.store(Word::DaemonCpu, cpu, Relaxed);
        }
    }

    /// Adds frames to the deals. The dealer must never have more than a lane outstanding.
    #[inline]
    pub fn deal(&mut self, frames: &[u8]) -> Result<(), Corrupt> {
        if self.deals.write(&self.memory, frames)? < frames.len() {
            return Err(Corrupt);
        }
        self.deals.publish(&self.memory);
        Ok(())
    }

    /// The position that the client has claimed up to, if it has moved.
    #[inline]
    pub fn new_claims(&mut self) -> Result<Option<u64>, Corrupt> {
        if self.claims_told == self.deals.tail {
            return Ok(None);
        }
        self.deals.refresh(&self.memory)?;
        let head = self.deals.head;
        Ok((std::mem::replace(&mut self.claims_told, head) != head).then_some(head))
    }

    /// Takes back every deal that is not claimed, and returns the position where they start.
    pub fn recall(&mut self) -> u64 {
        // An impossible position claims nothing more.
        let _ = self.deals.accept::<M>(self.memory.swap(Word::DealHead, self.deals.tail));
        self.claims_told = self.deals.tail;
        std::mem::replace(&mut self.deals.head, self.deals.tail)
    }
}
