//! The module's end of a ring.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use zerocopy::{FromZeros, IntoBytes};

use super::lane::{DEALS, REPLIES, REQUESTS, Reader, Writer, distance};
use super::{Attention, Corrupt, Memory, Region, Want, Word};
use crate::frame::{HEADER_BYTES, Header};

/// Writes requests, reads replies and claims dealt tuples. Nothing here blocks.
pub struct ClientEnd<M = Region> {
    memory: M,
    requests: Writer,
    replies: Reader,
}

impl<M: Memory> ClientEnd<M> {
    /// The client's end of a ring that has not been used.
    pub fn new(memory: M) -> Self {
        Self { memory, requests: Writer::new(REQUESTS), replies: Reader::new(REPLIES) }
    }

    /// Writes as many request bytes as fit. The daemon sees them after [`Self::announce`].
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize, Corrupt> {
        self.requests.write(&self.memory, bytes)
    }

    /// Shows the daemon all that has been written, read and claimed. True if it must be woken.
    ///
    /// A napping daemon is woken only if the client `is_waiting`.
    #[inline]
    #[must_use]
    pub fn announce(&mut self, is_waiting: bool) -> bool {
        self.requests.publish(&self.memory);
        // Pairs with the fence in `DaemonEnd::attend`: it sees our counters, or we see its rest.
        self.memory.fence();
        let attention = self.memory.load(Word::Attention, Relaxed);
        let must_wake = attention == Attention::Parked as u64
            || is_waiting && attention == Attention::Napping as u64;
        if must_wake {
            self.memory.swap(Word::Attention, Attention::Awake as u64);
        }
        must_wake
    }

    /// Reads reply bytes, and returns how many there were.
    #[inline]
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Corrupt> {
        if !self.has(Want::Reply)? {
            return Ok(0);
        }
        let memory = &self.memory;
        Ok(self.replies.consume(memory, buffer.len(), |lane, at, count| {
            lane.read(memory, at, &mut buffer[..count])
        }))
    }

    /// Whether a read, or a write, would move any bytes.
    #[inline]
    pub fn has(&mut self, want: Want) -> Result<bool, Corrupt> {
        Ok(match want {
            Want::Reply => self.replies.ready > 0 || self.replies.refresh(&self.memory)? > 0,
            Want::Room => self.requests.refresh(&self.memory)? > 0,
        })
    }

    /// Asks to be woken. False if there is no need to sleep after all.
    pub fn may_sleep(&mut self, want: Want) -> Result<bool, Corrupt> {
        self.memory.swap(Word::Sleeper, want as u64);
        // Pairs with the fence in `DaemonEnd::must_wake`: it sees our flag, or we see its counter.
        self.memory.fence();
        let has = self.has(want)?;
        if has {
            self.memory.swap(Word::Sleeper, 0);
        }
        Ok(!has)
    }

    /// The processor that the daemon is polling on, as far as is known.
    #[inline]
    pub fn daemon_cpu(&self) -> u64 {
        self.memory.load(Word::DaemonCpu, Relaxed)
    }

    /// Takes the next dealt tuple, if its value has at most `bytes` and its name `is_wanted`.
    ///
    /// It is left in `tuple` as its name and then its value, and the name's length is returned.
    #[inline]
    pub fn claim(
        &mut self,
        bytes: usize,
        tuple: &mut Vec<u8>,
        is_wanted: impl FnOnce(&[u8]) -> bool,
    ) -> Option<usize> {
        // A recall may let the daemon write over what is being copied, but then the swap fails.
        let head = self.memory.load(Word::DealHead, Acquire);
        let dealt = distance::<M>(head, self.memory.load(Word::DealTail, Acquire)).ok()?;
        let room = dealt.checked_sub(HEADER_BYTES)?;
        let mut header = Header::new_zeroed();
        DEALS.read(&self.memory, head, header.as_mut_bytes());
        let name_len = usize::from(header.name_len);
        let len = header.body_bytes().checked_add(name_len).filter(|&len| len <= room)?;
        if header.body_bytes() > bytes {
            return None;
        }
        tuple.clear();
        let start = head.wrapping_add(HEADER_BYTES as u64);
        DEALS.append(&self.memory, start, len, tuple);
        let end = start.wrapping_add(len as u64);
        (is_wanted(&tuple[..name_len]) && self.memory.swap_if(Word::DealHead, head, end))
            .then_some(name_len)
    }
}
