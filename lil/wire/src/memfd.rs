//! Files in memory whose size is sealed, so that no process can make a mapping of one raise SIGBUS.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;

use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, FcntlArg, SealFlag, fallocate, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::stat::{FileStat, fstat};

const FIXED_SIZE: SealFlag = SealFlag::F_SEAL_SHRINK.union(SealFlag::F_SEAL_GROW);

/// An interrupted allocation undoes its work, so a fast timer could starve one large call.
const STEP_BYTES: u32 = 1024 * 1024;

/// A file of `len` bytes for good, which has no pages yet.
pub(crate) fn create(name: &CStr, len: usize) -> io::Result<File> {
    // Growing a file past this limit would raise SIGXFSZ.
    if getrlimit(Resource::RLIMIT_FSIZE)?.0 < len as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let file = File::from(memfd_create(name, MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
    file.set_len(len as u64)?;
    fcntl(&file, FcntlArg::F_ADD_SEALS(FIXED_SIZE))?;
    Ok(file)
}

/// Gives the first `len` bytes their pages, which a first touch might fail to get.
pub(crate) fn allocate(fd: BorrowedFd<'_>, len: usize) -> io::Result<()> {
    let end: nix::libc::off_t = len.try_into().map_err(io::Error::other)?;
    for start in (0..end).step_by(STEP_BYTES as usize) {
        let step = (end - start).min(STEP_BYTES.into());
        while let Err(error) = fallocate(fd, FallocateFlags::empty(), start, step) {
            if error != Errno::EINTR {
                return Err(error.into());
            }
        }
    }
    Ok(())
}

/// Adds these seals, and forbids any more.
pub(crate) fn seal(file: &File, seals: SealFlag) -> io::Result<()> {
    fcntl(file, FcntlArg::F_ADD_SEALS(seals | SealFlag::F_SEAL_SEAL))?;
    Ok(())
}

/// The file's metadata, if it has a fixed size of at least `len` bytes, and these seals too.
pub(crate) fn check(fd: BorrowedFd<'_>, seals: SealFlag, len: usize) -> io::Result<FileStat> {
    let found = SealFlag::from_bits_truncate(fcntl(fd, FcntlArg::F_GET_SEALS)?);
    let metadata = fstat(fd)?;
    let is_long_enough = usize::try_from(metadata.st_size).is_ok_and(|size| size >= len);
    if !found.contains(seals | FIXED_SIZE) || !is_long_enough {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "not such shared memory"));
    }
    Ok(metadata)
}
