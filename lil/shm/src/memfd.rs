//! Files in memory whose size is sealed, so that no process can make a mapping of one raise SIGBUS.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;

use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::stat::fstat;

const SEALS: SealFlag =
    SealFlag::F_SEAL_SHRINK.union(SealFlag::F_SEAL_GROW).union(SealFlag::F_SEAL_SEAL);

/// A file of `len` bytes for good, which has no pages yet.
pub fn create(name: &CStr, len: usize) -> io::Result<File> {
    // Growing a file past this limit would raise SIGXFSZ.
    if getrlimit(Resource::RLIMIT_FSIZE)?.0 < len as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let file = File::from(memfd_create(name, MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
    file.set_len(len as u64)?;
    fcntl(&file, FcntlArg::F_ADD_SEALS(SEALS))?;
    Ok(file)
}

/// The length of a file that [`create`] has made.
pub(crate) fn sealed_len(fd: BorrowedFd<'_>) -> io::Result<usize> {
    if !SealFlag::from_bits_truncate(fcntl(fd, FcntlArg::F_GET_SEALS)?).contains(SEALS) {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "not such shared memory"));
    }
    fstat(fd)?.st_size.try_into().map_err(io::Error::other)
}
