//! A ring's memory: a sealed memfd that both processes map.
#![allow(unsafe_code, reason = "memory that another process can write")]

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering, fence};

use memmap2::{MmapOptions, MmapRaw};
use nix::fcntl::SealFlag;

use super::{LANE_BYTES, Memory, Word};
use crate::memfd;

/// Two cache lines, which processors fetch together.
const WORD_SPACING: usize = 128;
const WORDS_BYTES: usize = 4096;
const REGION_BYTES: usize = WORDS_BYTES + 3 * LANE_BYTES;

const _: () = assert!(Word::COUNT * WORD_SPACING <= WORDS_BYTES);

/// One process's mapping of a ring.
pub struct Region(MmapRaw);

impl Region {
    /// A new ring, and the descriptor to hand to the client.
    pub fn create() -> io::Result<(Self, OwnedFd)> {
        let file = memfd::create(c"sng-ring", REGION_BYTES)?;
        memfd::allocate(file.as_fd(), REGION_BYTES)?;
        memfd::seal(&file, SealFlag::empty())?;
        let fd = file.into();
        Ok((Self::map(&fd)?, fd))
    }

    /// Maps a ring that [`Region::create`] made.
    pub fn open(fd: OwnedFd) -> io::Result<Self> {
        memfd::check(fd.as_fd(), SealFlag::empty(), REGION_BYTES)?;
        Self::map(&fd)
    }

    fn map(fd: &OwnedFd) -> io::Result<Self> {
        MmapOptions::new().len(REGION_BYTES).map_raw(fd).map(Self)
    }

    #[inline]
    fn word(&self, word: Word) -> &AtomicU64 {
        // SAFETY: the word is aligned, within the mapping, and only ever used as an atomic by us.
        unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().add(word as usize * WORD_SPACING).cast()) }
    }

    /// The lanes as words, for a region that serves as a [trace](crate::trace) and not as a ring.
    #[inline]
    pub(crate) fn lane_words(&self) -> &[AtomicU64] {
        let start = self.lanes(0, 3 * LANE_BYTES).cast();
        // SAFETY: the lanes are aligned and within the mapping, and a trace uses only atomics.
        unsafe { std::slice::from_raw_parts(start, 3 * LANE_BYTES / size_of::<u64>()) }
    }

    #[inline]
    fn lanes(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset <= 3 * LANE_BYTES && len <= 3 * LANE_BYTES - offset);
        self.0.as_mut_ptr().wrapping_add(WORDS_BYTES + offset)
    }
}

impl Memory for Region {
    const LANE_BYTES: usize = LANE_BYTES;

    #[inline]
    fn load(&self, word: Word, order: Ordering) -> u64 {
        self.word(word).load(order)
    }

    #[inline]
    fn store(&self, word: Word, value: u64, order: Ordering) {
        self.word(word).store(value, order);
    }

    #[inline]
    fn swap(&self, word: Word, value: u64) -> u64 {
        self.word(word).swap(value, Ordering::AcqRel)
    }

    #[inline]
    fn swap_if(&self, word: Word, expected: u64, value: u64) -> bool {
        self.word(word)
            .compare_exchange(expected, value, Ordering::AcqRel, Ordering::Acquire)
            .is_ok()
    }

    #[inline]
    fn fence(&self) {
        fence(Ordering::SeqCst);
    }

    #[inline]
    fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: `lanes` has checked the range, and no slice can overlap the mapping.
        unsafe {
            self.lanes(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }

    #[inline]
    fn read(&self, offset: usize, buffer: &mut [u8]) {
        // SAFETY: as in `write`. If the other process writes meanwhile, we get some mixture of
        // bytes, and look only at our copy.
        unsafe {
            self.lanes(offset, buffer.len())
                .copy_to_nonoverlapping(buffer.as_mut_ptr(), buffer.len())
        };
    }

    #[inline]
    fn append(&self, offset: usize, len: usize, bytes: &mut Vec<u8>) {
        bytes.reserve(len);
        // SAFETY: as in `read`, into spare capacity that is then counted as filled.
        unsafe {
            self.lanes(offset, len)
                .copy_to_nonoverlapping(bytes.as_mut_ptr().add(bytes.len()), len);
            bytes.set_len(bytes.len() + len);
        }
    }
}
