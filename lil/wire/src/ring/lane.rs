//! One lane, and the two ends of a lane that has one writer and one reader.

use std::sync::atomic::Ordering::{Acquire, Release};

use super::{Corrupt, Memory, Word};

#[derive(Clone, Copy)]
pub(super) struct Lane {
    number: usize,
    tail: Word,
    head: Word,
}

pub(super) const REQUESTS: Lane =
    Lane { number: 0, tail: Word::RequestTail, head: Word::RequestHead };
pub(super) const REPLIES: Lane = Lane { number: 1, tail: Word::ReplyTail, head: Word::ReplyHead };
pub(super) const DEALS: Lane = Lane { number: 2, tail: Word::DealTail, head: Word::DealHead };

/// The bytes from `head` to `tail`, if a lane can hold that many.
#[inline]
pub(super) fn distance<M: Memory>(head: u64, tail: u64) -> Result<usize, Corrupt> {
    usize::try_from(tail.wrapping_sub(head))
        .ok()
        .filter(|&bytes| bytes <= M::LANE_BYTES)
        .ok_or(Corrupt)
}

impl Lane {
    /// Where `len` bytes at `position` start, how many lie there, and where the rest start.
    #[inline]
    #[allow(clippy::cast_possible_truncation, reason = "the remainder is less than a lane")]
    fn split<M: Memory>(self, position: u64, len: usize) -> (usize, usize, usize) {
        let (start, at) = (self.number * M::LANE_BYTES, (position % M::LANE_BYTES as u64) as usize);
        (start + at, len.min(M::LANE_BYTES - at), start)
    }

    #[inline]
    pub(super) fn write<M: Memory>(self, memory: &M, position: u64, bytes: &[u8]) {
        let (offset, first, wrapped) = self.split::<M>(position, bytes.len());
        memory.write(offset, &bytes[..first]);
        if first < bytes.len() {
            memory.write(wrapped, &bytes[first..]);
        }
    }

    #[inline]
    pub(super) fn read<M: Memory>(self, memory: &M, position: u64, buffer: &mut [u8]) {
        let (offset, first, wrapped) = self.split::<M>(position, buffer.len());
        memory.read(offset, &mut buffer[..first]);
        if first < buffer.len() {
            memory.read(wrapped, &mut buffer[first..]);
        }
    }

    #[inline]
    pub(super) fn append<M: Memory>(
        self,
        memory: &M,
        position: u64,
        len: usize,
        bytes: &mut Vec<u8>,
    ) {
        let (offset, first, wrapped) = self.split::<M>(position, len);
        memory.append(offset, first, bytes);
        if first < len {
            memory.append(wrapped, len - first, bytes);
        }
    }
}

pub(super) struct Writer {
    lane: Lane,
    pub(super) tail: u64,
    /// The reader's counter, as last seen.
    pub(super) head: u64,
}

impl Writer {
    pub(super) fn new(lane: Lane) -> Self {
        Self { lane, tail: 0, head: 0 }
    }

    /// Looks at the reader's counter again, and returns the room.
    #[inline]
    pub(super) fn refresh<M: Memory>(&mut self, memory: &M) -> Result<usize, Corrupt> {
        // Pairs with the reader's release: it has finished with the bytes before `head`.
        let head = memory.load(self.lane.head, Acquire);
        self.accept::<M>(head)
    }

    #[inline]
    pub(super) fn accept<M: Memory>(&mut self, head: u64) -> Result<usize, Corrupt> {
        if !(self.head..=self.tail).contains(&head) {
            return Err(Corrupt);
        }
        self.head = head;
        Ok(M::LANE_BYTES - distance::<M>(head, self.tail)?)
    }

    /// Writes as many of the bytes as fit. The reader sees them after [`Self::publish`].
    #[inline]
    pub(super) fn write<M: Memory>(&mut self, memory: &M, bytes: &[u8]) -> Result<usize, Corrupt> {
        let mut room = M::LANE_BYTES - distance::<M>(self.head, self.tail)?;
        if room < bytes.len() {
            room = self.refresh(memory)?;
        }
        let count = room.min(bytes.len());
        self.lane.write(memory, self.tail, &bytes[..count]);
        self.tail += count as u64;
        Ok(count)
    }

    #[inline]
    pub(super) fn publish(&self, memory: &impl Memory) {
        // Pairs with the reader's acquire.
        memory.store(self.lane.tail, self.tail, Release);
    }
}

pub(super) struct Reader {
    lane: Lane,
    head: u64,
    /// Bytes known to be waiting.
    pub(super) ready: usize,
}

impl Reader {
    pub(super) fn new(lane: Lane) -> Self {
        Self { lane, head: 0, ready: 0 }
    }

    /// Looks at the writer's counter again, and returns the bytes waiting.
    #[inline]
    pub(super) fn refresh<M: Memory>(&mut self, memory: &M) -> Result<usize, Corrupt> {
        // Pairs with the writer's release: the bytes before the tail are there.
        self.ready = distance::<M>(self.head, memory.load(self.lane.tail, Acquire))?;
        Ok(self.ready)
    }

    /// Has `copy` take up to `limit` of the bytes known to be waiting, then frees their room.
    #[inline]
    pub(super) fn consume(
        &mut self,
        memory: &impl Memory,
        limit: usize,
        copy: impl FnOnce(Lane, u64, usize),
    ) -> usize {
        let count = self.ready.min(limit);
        copy(self.lane, self.head, count);
        self.ready -= count;
        self.head += count as u64;
        // Pairs with the writer's acquire.
        memory.store(self.lane.head, self.head, Release);
        count
    }
}
