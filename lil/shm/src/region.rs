//! A mapping of shared memory between two guard pages. Only the pages in use take memory.
#![allow(unsafe_code, reason = "memory that another process can write")]

use std::ffi::{CStr, c_int};
use std::io;
use std::marker::PhantomData;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use memmap2::{MmapMut, MmapOptions};
use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource, getrlimit};

use crate::word::probed;
use crate::{Shared, copy, memfd};

/// A multiple of every page size, so a guard is whole pages.
const GUARD_BYTES: usize = 64 * 1024;

/// Under `ulimit -v`, a program keeps all but one part in this many of its address space.
const ADDRESS_SHARE: u64 = 3;

/// An interrupted allocation undoes its work, so a fast timer could starve one large call.
const POPULATED_BYTES: usize = 1024 * 1024;

/// One process's mapping.
pub struct Region {
    start: NonNull<u8>,
    len: usize,
    /// Kept only for [`Self::copy_on_write`].
    file: Option<OwnedFd>,
}

// SAFETY: it lends only atomics and copies.
unsafe impl Send for Region {}
// SAFETY: the same.
unsafe impl Sync for Region {}

impl Region {
    /// Zeroed memory, and the descriptor by which others can map it.
    pub fn create(name: &CStr, len: usize) -> io::Result<(Self, OwnedFd)> {
        let fd = OwnedFd::from(memfd::create(name, len)?);
        Ok((Self::map(Some(fd.as_fd()), len)?, fd))
    }

    /// Zeroed memory that no other program can map.
    pub fn anonymous(len: usize) -> io::Result<Self> {
        Self::map(None, len)
    }

    /// Maps what [`Self::create`] has made.
    pub fn open(fd: BorrowedFd<'_>) -> io::Result<Self> {
        let len = memfd::sealed_len(fd)?;
        if len as u64 > getrlimit(Resource::RLIMIT_AS)?.0 / ADDRESS_SHARE {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Self::map(Some(fd), len)
    }

    /// The same, and keeps the descriptor.
    pub fn open_and_keep(fd: OwnedFd) -> io::Result<Self> {
        let mut region = Self::open(fd.as_fd())?;
        region.file = Some(fd);
        Ok(region)
    }

    /// Maps some of its bytes again, such that a write changes only a private copy of that page.
    /// The other pages go on showing the region. `None` if its descriptor was not kept.
    pub fn copy_on_write(&self, offset: u64, len: usize) -> Option<MmapMut> {
        let file = self.span(offset, len as u64).and(self.file.as_ref())?;
        // SAFETY: the file's length is sealed, and its bytes steer nothing here.
        unsafe { MmapOptions::new().offset(offset).len(len).map_copy(file) }.ok()
    }

    fn map(fd: Option<BorrowedFd<'_>>, len: usize) -> io::Result<Self> {
        let map = |at: *mut u8, len, protection, flags, fd| {
            let flags = flags | libc::MAP_NORESERVE;
            // SAFETY: it either lets the kernel choose the place, or replaces our own reservation.
            let start = unsafe { libc::mmap(at.cast(), len, protection, flags, fd, 0) };
            let start = NonNull::new(start.cast::<u8>()).filter(|_| start != libc::MAP_FAILED);
            start.ok_or_else(io::Error::last_os_error)
        };
        let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let guarded = map(ptr::null_mut(), len + 2 * GUARD_BYTES, libc::PROT_NONE, private, -1)?;
        // SAFETY: the reservation is longer than that.
        let region = Self { start: unsafe { guarded.add(GUARD_BYTES) }, len, file: None };
        let (kind, fd) = fd.map_or((libc::MAP_ANONYMOUS, -1), |fd| (0, fd.as_raw_fd()));
        let flags = kind | libc::MAP_SHARED | libc::MAP_FIXED;
        let start = map(region.start.as_ptr(), len, libc::PROT_NONE, flags, fd)?.as_ptr().cast();
        // After `mlockall`, a mapping would get all its pages as soon as it could be read.
        // SAFETY: both calls change only our own mapping.
        Errno::result(unsafe {
            libc::munlock(start, len);
            libc::mprotect(start, len, libc::PROT_READ | libc::PROT_WRITE)
        })?;
        // A core dump would allocate every page.
        advise(region.start.as_ptr(), len, libc::MADV_DONTDUMP)?;
        Ok(region)
    }

    /// Its length in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.len as u64
    }

    /// The structure at `offset`, if one fits there.
    #[inline]
    pub fn at<T: Shared>(&self, offset: u64) -> Option<&T> {
        self.array(offset, 1)?.first()
    }

    /// The same for `count` in a row.
    #[inline]
    pub fn array<T: Shared>(&self, offset: u64, count: u64) -> Option<&[T]> {
        let span = self.span(offset, count.checked_mul(size_of::<T>() as u64)?)?;
        let (count, is_aligned) =
            (usize::try_from(count).ok()?, offset.is_multiple_of(align_of::<T>() as u64));
        // SAFETY: it is within the mapping, which starts at a page, so it is aligned and not null.
        // A `T` is atomics that take any value.
        is_aligned.then(|| unsafe {
            NonNull::slice_from_raw_parts(NonNull::new_unchecked(span.start.cast()), count).as_ref()
        })
    }

    /// The `len` bytes at `offset`, if there are that many.
    #[inline]
    pub fn span(&self, offset: u64, len: u64) -> Option<Span<'_>> {
        let (offset, len) = (usize::try_from(offset).ok()?, usize::try_from(len).ok()?);
        let start = self.start.as_ptr().wrapping_add(offset);
        (offset.checked_add(len)? <= self.len).then_some(Span { start, len, region: PhantomData })
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let guarded = self.start.as_ptr().wrapping_sub(GUARD_BYTES);
        // SAFETY: that is the whole reservation, and nothing borrows from it any more.
        unsafe { libc::munmap(guarded.cast(), self.len + 2 * GUARD_BYTES) };
    }
}

/// A structure in a [`Region`], or an array of them, whose place has been checked once and for all.
pub struct Part<T: ?Sized> {
    start: NonNull<T>,
    _region: Arc<Region>,
}

// SAFETY: it only lends a `T`.
unsafe impl<T: ?Sized + Sync> Send for Part<T> {}
// SAFETY: the same.
unsafe impl<T: ?Sized + Sync> Sync for Part<T> {}

impl<T: ?Sized> Part<T> {
    /// Keeps what `find` borrows from the region.
    pub fn new(
        region: &Arc<Region>,
        find: impl for<'a> FnOnce(&'a Region) -> Option<&'a T>,
    ) -> Option<Self> {
        Some(Self { start: NonNull::from(find(region)?), _region: region.clone() })
    }
}

impl<T: ?Sized> Deref for Part<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the borrow was good for as long as the region, which we keep.
        unsafe { self.start.as_ref() }
    }
}

/// Bytes of a [`Region`]. If another process writes meanwhile, a copy gets some mixture.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    start: *mut u8,
    len: usize,
    region: PhantomData<&'a Region>,
}

impl Span<'_> {
    /// Fills as much of `buffer` as it has bytes for.
    #[inline]
    pub fn read(self, buffer: &mut [u8]) {
        probed!(Read, 0);
        // SAFETY: both are that long.
        unsafe { self.start.copy_to(buffer.as_mut_ptr(), self.len.min(buffer.len())) };
    }

    /// Copies in as many of `bytes` as fit.
    #[inline]
    pub fn write(self, bytes: &[u8]) {
        // SAFETY: both are that long.
        let copy = || unsafe { copy::send(self.start, &bytes[..self.len.min(bytes.len())]) };
        probed!(Write, {
            copy();
            0
        });
    }

    /// The same through the caches, for bytes that are about to be read.
    #[inline]
    pub(crate) fn write_near(self, bytes: &[u8]) {
        // SAFETY: both are that long.
        unsafe { self.start.copy_from(bytes.as_ptr(), self.len.min(bytes.len())) };
    }

    /// Copies in a short `head` and then `body`, if both fit.
    #[inline(always)]
    pub fn write_both(self, head: &[u8], body: &[u8]) {
        if head.len() + body.len() <= self.len {
            probed!(Write, {
                // SAFETY: it is that long.
                unsafe {
                    copy::short(self.start, head);
                    copy::send(self.start.add(head.len()), body);
                }
                0
            });
        }
    }

    /// Sets every byte to zero.
    pub fn zero(self) {
        probed!(Write, {
            // SAFETY: it is that long.
            unsafe { self.start.write_bytes(0, self.len) };
            0
        });
    }

    /// Its address and length, for whoever knows that no other process is writing there.
    pub fn as_ptr(self) -> *mut [u8] {
        ptr::slice_from_raw_parts_mut(self.start, self.len)
    }

    /// Gives it its pages now, which is faster than faults and can fail where those raise SIGBUS.
    pub fn populate(self) -> io::Result<()> {
        let before = self.start.addr() % page_bytes();
        let (start, len) = (self.start.wrapping_sub(before), before + self.len);
        for at in (0..len).step_by(POPULATED_BYTES) {
            let (start, len) = (start.wrapping_add(at), POPULATED_BYTES.min(len - at));
            while let Err(error) = advise(start, len, libc::MADV_POPULATE_WRITE) {
                match error {
                    Errno::EINTR => {}
                    Errno::ENOMEM | Errno::EFAULT => return Err(error.into()),
                    // Linux before 5.14.
                    _ => return Ok(()),
                }
            }
        }
        Ok(())
    }

    /// Gives its pages back to the kernel, for every process. It reads as zeros afterwards.
    pub fn discard(self) {
        let before = self.start.align_offset(page_bytes()).min(self.len);
        let whole = (self.len - before) / page_bytes() * page_bytes();
        let part = |at, len| Self { start: self.start.wrapping_add(at), len, ..self };
        probed!(Write, {
            if advise(part(before, whole).start, whole, libc::MADV_REMOVE).is_err() {
                part(before, whole).zero();
            }
            0
        });
        part(0, before).zero();
        part(before + whole, self.len - before - whole).zero();
    }
}

fn page_bytes() -> usize {
    // SAFETY: it only reads a constant.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).unwrap_or(GUARD_BYTES)
}

fn advise(start: *mut u8, len: usize, advice: c_int) -> nix::Result<()> {
    // SAFETY: callers give pages of a region, whose bytes may change at any time in any case.
    Errno::result(unsafe { libc::madvise(start.cast(), len, advice) }).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Word;

    const LEN: usize = 4 * GUARD_BYTES;

    #[test]
    fn nothing_is_lent_beyond_the_end_or_askew() {
        let region = Region::anonymous(LEN).unwrap();
        let end = region.size();
        assert!(region.at::<Word>(end - 8).is_some() && region.span(end, 0).is_some());
        assert!(region.at::<Word>(end).is_none() && region.at::<Word>(4).is_none());
        assert!(region.span(1, end).is_none() && region.span(u64::MAX, 2).is_none());
        assert!(region.array::<Word>(0, u64::MAX / 4).is_none());
    }

    #[test]
    fn what_one_mapping_discards_is_zero_in_all_and_no_more() {
        let (first, fd) = Region::create(c"test", LEN).unwrap();
        let second = Region::open(fd.as_fd()).unwrap();
        first.span(0, first.size()).unwrap().write(&[7; LEN]);
        first.span(1, first.size() - 2).unwrap().discard();
        let mut bytes = vec![1; LEN];
        second.span(0, second.size()).unwrap().read(&mut bytes);
        assert_eq!((bytes[0], bytes[LEN - 1]), (7, 7));
        assert!(bytes[1..LEN - 1].iter().all(|&byte| byte == 0));
        assert!(std::fs::File::from(fd).set_len(1).is_err());
    }
}
