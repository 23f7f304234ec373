//! The buffers that the kernel picks from for multishot receives.
#![allow(unsafe_code, reason = "memory shared with the kernel")]

use std::io;
use std::sync::atomic::{AtomicU16, Ordering};

use io_uring::IoUring;
use io_uring::types::BufRingEntry;
use memmap2::{MmapMut, MmapRaw};

pub(super) const GROUP: u16 = 0;
pub(super) const BUFFER_BYTES: u32 = 16 * 1024;

/// A power of two. If they run out, receives end and are started again.
const BUFFERS: u16 = 256;

/// Bytes that the kernel has put in one of the pool's buffers. Only a completion makes one.
pub(super) struct Filled {
    id: u16,
    len: usize,
}

impl Filled {
    /// # Safety
    /// A completion has just reported `len` bytes in buffer `id`.
    pub(super) unsafe fn new(id: u16, len: usize) -> Self {
        Self { id, len }
    }
}

/// It must outlive the ring's receives.
pub(super) struct Pool {
    entries: MmapRaw,
    buffers: MmapRaw,
    tail: u16,
}

impl Pool {
    pub(super) fn register(ring: &IoUring) -> io::Result<Self> {
        let map = |each: usize| MmapMut::map_anon(usize::from(BUFFERS) * each).map(MmapRaw::from);
        let mut pool = Self {
            entries: map(size_of::<BufRingEntry>())?,
            buffers: map(BUFFER_BYTES as usize)?,
            tail: 0,
        };
        (0..BUFFERS).for_each(|id| pool.offer(id));
        let entries = pool.entries.as_ptr() as u64;
        // SAFETY: the mapping is page-aligned, has that many entries, and outlives the receives.
        unsafe { ring.submitter().register_buf_ring_with_flags(entries, BUFFERS, GROUP, 0) }?;
        Ok(pool)
    }

    /// Shows the bytes to `read`, then hands their buffer back to the kernel.
    #[inline]
    pub(super) fn consume(&mut self, filled: Filled, read: impl FnOnce(&[u8])) {
        // SAFETY: the kernel has filled these bytes, and leaves the buffer alone until offered.
        read(unsafe { std::slice::from_raw_parts(self.buffer(filled.id), filled.len) });
        self.offer(filled.id);
    }

    fn buffer(&self, id: u16) -> *const u8 {
        self.buffers.as_ptr().wrapping_add(usize::from(id) * BUFFER_BYTES as usize)
    }

    #[inline]
    fn offer(&mut self, id: u16) {
        let entries = self.entries.as_mut_ptr().cast::<BufRingEntry>();
        // SAFETY: the index is within the mapping, and the kernel reads no entry past the tail.
        let entry = unsafe { &mut *entries.add(usize::from(self.tail % BUFFERS)) };
        entry.set_addr(self.buffer(id) as u64);
        entry.set_len(BUFFER_BYTES);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
        // SAFETY: the tail is an aligned field of the first entry, which only we write.
        let tail = unsafe { AtomicU16::from_ptr(BufRingEntry::tail(entries).cast_mut()) };
        // Pairs with the kernel's acquiring load, so that it sees the entry.
        tail.store(self.tail, Ordering::Release);
    }
}
