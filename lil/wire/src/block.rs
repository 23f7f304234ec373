//! A large value in a memfd of its own, which a daemon and its modules map instead of copying.
//!
//! A block's size is sealed from the start, and its pages exist before anyone touches them, so no
//! access raises SIGBUS. It has one writer at first; it is sealed against writes before it is read.
#![allow(unsafe_code, reason = "mapped memory")]

use std::fs::File;
use std::io::{self, Write};
use std::ops::{Deref, DerefMut};
use std::os::fd::BorrowedFd;

use memmap2::{Mmap, MmapMut, MmapOptions};
use nix::fcntl::SealFlag;
use nix::libc;
use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::memfd;

/// A smaller value is copied, which costs less than making and mapping a block.
pub const BLOCK_BYTES: usize = 1024 * 1024;

/// The body of the frames that speak of a block.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Extent {
    /// The daemon's number for a reservation, or zero.
    pub reservation: U64,
    len: U32,
}

impl Extent {
    /// The first `len` bytes of a block. No value is longer than 32 bits can count.
    pub fn new(reservation: u64, len: usize) -> Self {
        Self { reservation: reservation.into(), len: len.try_into().unwrap_or(u32::MAX).into() }
    }

    /// The value's length.
    pub fn bytes(&self) -> usize {
        self.len.get() as usize
    }
}

/// Whether a value is worth a block of this size. It is counted by its length, so must nearly fill it.
pub fn suits(len: usize, block_len: usize) -> bool {
    len >= BLOCK_BYTES && (block_len - block_len / 8..=block_len).contains(&len)
}

/// A block that has no pages yet.
pub fn create(len: usize) -> io::Result<File> {
    memfd::create(c"sng-block", len)
}

/// A block that holds a copy of `value`.
pub fn copy_of(value: &[u8]) -> io::Result<File> {
    let mut file = create(value.len())?;
    file.write_all(value).map(|()| file)
}

/// Ends all writing. It fails while any process has a mapping that it could write through.
pub fn seal(file: &File) -> io::Result<()> {
    memfd::seal(file, SealFlag::F_SEAL_WRITE)
}

/// A mapping of a block that nobody can change.
pub struct View(Mmap);

impl View {
    /// Maps the first `len` bytes of a sealed block. Pages are entered as they are touched.
    pub fn open(fd: BorrowedFd<'_>, len: usize) -> io::Result<Self> {
        let metadata = memfd::check(fd, SealFlag::F_SEAL_WRITE, len)?;
        // Reading a hole allocates its page, and that can fail.
        if metadata.st_blocks * 512 < metadata.st_size {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the block has holes"));
        }
        // Private, because before Linux 6.7 the seal forbids even a read-only shared mapping.
        // SAFETY: the seals keep the file's size and bytes as they are.
        unsafe { MmapOptions::new().len(len).map_copy_read_only(&fd) }.map(Self)
    }
}

impl AsRef<[u8]> for View {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The mapping through which a new block is filled.
pub struct Draft(MmapMut);

impl Draft {
    /// Allocates and maps a block that [`create`] has made for this caller alone.
    pub fn open(fd: BorrowedFd<'_>, len: usize) -> io::Result<Self> {
        memfd::check(fd, SealFlag::empty(), len)?;
        memfd::allocate(fd, len)?;
        // SAFETY: the size is sealed, and the daemon, which alone has the file too, never writes.
        unsafe { MmapOptions::new().len(len).populate().map_mut(&fd) }.map(Self)
    }

    /// Gives up writing to the block, so that it can be sealed. The bytes stay where they are.
    pub fn detach(&mut self, fd: BorrowedFd<'_>) -> io::Result<()> {
        let len = self.0.len();
        // SAFETY: as in `open`; our one shared mapping is about to go.
        let mut private = unsafe { MmapOptions::new().len(len).no_reserve_swap().map_copy(&fd) }?;
        let (from, to) = (private.as_mut_ptr().cast(), self.0.as_mut_ptr().cast::<libc::c_void>());
        // SAFETY: both are whole mappings of ours, of the same bytes, and neither is borrowed.
        let moved =
            unsafe { libc::mremap(from, len, len, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to) };
        if moved == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // Its old address is free for others now.
        std::mem::forget(private);
        Ok(())
    }
}

impl Deref for Draft {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    const LEN: usize = BLOCK_BYTES + 5;

    #[test]
    fn a_block_is_read_only_once_its_writer_has_let_go() {
        let file = create(LEN).unwrap();
        let mut draft = Draft::open(file.as_fd(), LEN).unwrap();
        draft.fill(7);
        assert!(seal(&file).is_err());
        assert!(View::open(file.as_fd(), LEN).is_err());

        draft.detach(file.as_fd()).unwrap();
        seal(&file).unwrap();
        let view = View::open(file.as_fd(), LEN).unwrap();
        assert!(view.as_ref() == &draft[..]);
        draft.fill(8);
        assert!(view.as_ref().iter().all(|&byte| byte == 7));
    }

    #[test]
    fn no_mapping_has_a_page_that_could_be_missing() {
        let full = copy_of(&[1; LEN]).unwrap();
        assert!(full.set_len(1).is_err());
        assert!(Draft::open(full.as_fd(), LEN + 1).is_err());
        seal(&full).unwrap();
        assert!(View::open(full.as_fd(), LEN + 1).is_err());

        let hollow = create(LEN).unwrap();
        seal(&hollow).unwrap();
        assert!(View::open(hollow.as_fd(), LEN).is_err());
    }
}
