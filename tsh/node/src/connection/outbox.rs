//! The bytes that wait to be sent on one connection.

use std::collections::VecDeque;

use bytes::{Buf, Bytes, BytesMut};

use crate::limits::COPIED_VALUE_BYTES;

/// Small writes are gathered in one buffer, and large values are referred to where they lie.
#[derive(Default)]
pub struct Outbox {
    /// Each chunk, with the memory that it counts for.
    chunks: VecDeque<(Bytes, usize)>,
    gathering: BytesMut,
    chunk_memory: usize,
    queued: u64,
    sent: u64,
}

impl Outbox {
    /// Queues a copy of `bytes`.
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.gathering.extend_from_slice(bytes);
        self.queued += bytes.len() as u64;
    }

    /// Queues the first `len` bytes of `value`, without a copy if they are many.
    #[inline]
    pub fn push_shared(&mut self, value: &Bytes, len: usize) {
        if len <= COPIED_VALUE_BYTES {
            return self.push(&value[..len]);
        }
        self.seal();
        // It may keep a copy or a pin alive, so their number must be bounded too.
        self.add_chunk(value.slice(..len), COPIED_VALUE_BYTES);
        self.queued += len as u64;
    }

    /// Bytes ever queued.
    #[inline]
    pub fn queued(&self) -> u64 {
        self.queued
    }

    /// Bytes that are yet to be sent.
    #[inline]
    pub(crate) fn unsent(&self) -> usize {
        usize::try_from(self.queued - self.sent).unwrap_or(usize::MAX)
    }

    /// Whether everything queued has been sent.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sent == self.queued
    }

    /// The memory that the unsent bytes count for.
    #[inline]
    pub(crate) fn memory(&self) -> usize {
        self.chunk_memory + self.gathering.len()
    }

    /// What is to be sent, in order.
    #[inline]
    pub fn chunks(&mut self) -> impl Iterator<Item = &Bytes> {
        self.seal();
        self.chunks.iter().map(|(chunk, _)| chunk)
    }

    /// Drops the first `count` bytes of [`Outbox::chunks`], and returns the bytes ever sent.
    #[inline]
    pub fn advance(&mut self, mut count: usize) -> u64 {
        self.sent += count as u64;
        while let Some((chunk, memory)) = self.chunks.front_mut() {
            if count < chunk.len() {
                chunk.advance(count);
                break;
            }
            count -= chunk.len();
            self.chunk_memory -= *memory;
            self.chunks.pop_front();
        }
        self.sent
    }

    fn seal(&mut self) {
        if !self.gathering.is_empty() {
            let chunk = self.gathering.split().freeze();
            let len = chunk.len();
            self.add_chunk(chunk, len);
        }
    }

    fn add_chunk(&mut self, chunk: Bytes, counted: usize) {
        let memory = counted + size_of::<(Bytes, usize)>();
        self.chunk_memory += memory;
        self.chunks.push_back((chunk, memory));
    }
}
