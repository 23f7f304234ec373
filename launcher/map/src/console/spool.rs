//! Output that waits on disk, in one file with no name.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use nix::fcntl::{FallocateFlags, fallocate};
use serde::{Deserialize, Serialize};
use sng_run::nameless_file;

/// Giving back less than a block would free nothing.
const BLOCK_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub offset: u64,
    pub length: u64,
}

#[derive(Default)]
pub struct Spool {
    file: Option<File>,
    end: u64,
    /// The extents that have not been freed.
    count: u64,
}

impl Spool {
    pub fn keep(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let file = self.file.take().map_or_else(nameless_file, Ok).map_err(blame)?;
        self.file.insert(file).write_all_at(bytes, self.end).map_err(blame)?;
        let extent = Extent { offset: self.end, length: bytes.len() as u64 };
        (self.end, self.count) = (self.end + extent.length, self.count + 1);
        Ok(extent)
    }

    /// Reads it, and frees it.
    pub fn take(&mut self, extent: Extent) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; extent.length.try_into().map_err(io::Error::other)?];
        self.file.iter().try_for_each(|file| file.read_exact_at(&mut bytes, extent.offset))?;
        self.free(extent);
        Ok(bytes)
    }

    pub fn free(&mut self, Extent { offset, length }: Extent) {
        self.count -= 1;
        if self.count == 0 {
            *self = Self::default();
        } else if let Some(file) = self.file.as_ref().filter(|_| length >= BLOCK_BYTES) {
            let punch = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
            // A file system that cannot do this gets it back with the file.
            let _ = fallocate(file, punch, offset.cast_signed(), length.cast_signed());
        }
    }
}

pub fn blame(error: io::Error) -> io::Error {
    io::Error::other(format!("output cannot wait in $TMPDIR or /var/tmp: {error}"))
}
