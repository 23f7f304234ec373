//! Views of a file's cached pages, for the kernel to send.
//!
//! Nothing here or elsewhere reads a mapping. If the file is cut short, our access would raise
//! SIGBUS, where the kernel's only fails with EFAULT.
#![allow(unsafe_code, reason = "mmap and mincore")]

use std::fs::File;
use std::io;
use std::time::SystemTime;

use bytes::Bytes;
use memmap2::{Advice, Mmap, MmapOptions};
use nix::libc;
use nix::sys::statfs::{self, FsType, fstatfs};
use nix::unistd::{SysconfVar, sysconf};

/// File systems whose page cache is the file's content, and which answer `fstat` from memory.
const LOCAL: [FsType; 6] = [
    statfs::EXT4_SUPER_MAGIC,
    statfs::XFS_SUPER_MAGIC,
    statfs::BTRFS_SUPER_MAGIC,
    statfs::F2FS_SUPER_MAGIC,
    statfs::TMPFS_MAGIC,
    statfs::OVERLAYFS_SUPER_MAGIC,
];

/// What changes when a file's bytes do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) size: u64,
    modified: SystemTime,
}

impl Version {
    pub(crate) fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { size: metadata.len(), modified: metadata.modified()? })
    }
}

/// Whether this regular file's cached pages can be found and sent with no wait. This call may wait.
pub(crate) fn is_mappable(file: &File, size: u64) -> bool {
    // Of a file that the user neither owns nor may write, `mincore` calls every page resident,
    // even one far past the end.
    let tells_the_truth = |beyond| map(file, beyond, 1).is_ok_and(|page| !is_resident(&page));
    fstatfs(file).is_ok_and(|system| LOCAL.contains(&system.filesystem_type()))
        && size.checked_add(1 << 30).is_some_and(tells_the_truth)
}

/// These bytes of the file, if all of them are in memory.
pub(crate) fn resident(file: &File, offset: u64, length: usize) -> Option<Bytes> {
    let pages = map(file, offset, length).ok().filter(|pages| is_resident(pages))?;
    // One call in place of a fault for every few pages. Older kernels refuse, and take the faults.
    let _ = pages.advise(Advice::PopulateRead);
    Some(Bytes::from_owner(pages))
}

fn map(file: &File, offset: u64, length: usize) -> io::Result<Mmap> {
    // SAFETY: others may change or truncate the file, but this process only ever passes the
    // mapping's address to the kernel.
    unsafe { MmapOptions::new().offset(offset).len(length).map(file) }
}

/// Whether every page under this part of a mapping is in memory.
pub(crate) fn is_resident(pages: &[u8]) -> bool {
    let page_size = sysconf(SysconfVar::PAGE_SIZE).ok().flatten();
    let Some(page_size) = page_size.and_then(|size| usize::try_from(size).ok()) else {
        return false;
    };
    let lead = pages.as_ptr().addr() % page_size;
    let (start, length) = (pages.as_ptr().wrapping_sub(lead), lead + pages.len());
    let mut states = vec![0; length.div_ceil(page_size)];
    // SAFETY: the kernel checks the range, and `states` has a byte for each of its pages.
    let result = unsafe { libc::mincore(start.cast_mut().cast(), length, states.as_mut_ptr()) };
    result == 0 && states.iter().all(|state| state & 1 == 1)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn written_pages_are_resident_and_a_hole_is_not() {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(&[7; 10_000], 0).unwrap();
        file.set_len(1 << 28).unwrap();
        assert_eq!(resident(&file, 4_000, 5_000).unwrap(), [7; 5_000][..]);
        assert!(resident(&file, 1 << 27, 5_000).is_none());
        assert!(resident(&file, 0, 1 << 27).is_none());
    }

    #[test]
    fn a_file_that_no_page_cache_holds_is_not_mapped() {
        assert!(!is_mappable(&File::open("/proc/self/status").unwrap(), 0));
    }
}
