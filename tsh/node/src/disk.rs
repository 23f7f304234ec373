//! What the home of a run that recovers needs of a file system.

use std::io::{self, Write};

use bytes::Bytes;
use twox_hash::XxHash3_64;

/// One of the home's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Volume {
    /// The checkpoints, one after another.
    State,
    /// The number of a checkpoint that the run's files have gone beyond recall.
    Floor,
    /// Parts of journals that have left memory.
    Calls(u64),
}

/// Its errors are for the user, and name the place.
pub trait Disk {
    /// The files that an earlier run has left, with their lengths.
    fn list(&mut self) -> io::Result<Vec<(Volume, u64)>>;

    /// Fills `buffer` from this offset on.
    fn read(&mut self, volume: Volume, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Adds to the file of calls with this number, which it makes if need be.
    fn append(&mut self, calls: u64, bytes: &[u8]) -> io::Result<()>;

    /// Deletes that file.
    fn remove(&mut self, calls: u64);

    /// Begins the steps of a [`Saving`]. It is given one at a time.
    fn save(&mut self, saving: Saving);

    /// How that has ended, once it has. Its record is dropped in this call, on the daemon's thread.
    fn saved(&mut self) -> Option<io::Result<()>>;
}

/// The steps that save a checkpoint. Each must be on disk before the next begins.
pub struct Saving {
    /// First, these files of calls as they are now, and their names.
    pub calls: Vec<u64>,
    /// Then this is added to [`Volume::State`].
    pub record: Record,
    /// If so, it replaces that file instead, in one step.
    pub is_snapshot: bool,
    /// Then these bytes replace [`Volume::Floor`].
    pub floor: Option<[u8; 8]>,
    /// Last, these files of calls are deleted.
    pub obsolete: Vec<u64>,
}

/// One checkpoint's bytes, but for the checksum that ends them.
pub struct Record {
    pub(crate) pieces: Vec<Bytes>,
    pub(crate) seed: u64,
}

impl Record {
    /// It takes as long as a copy of the bytes.
    pub fn write_to(&self, file: &mut impl Write) -> io::Result<()> {
        let mut hasher = XxHash3_64::with_seed(self.seed);
        for piece in &self.pieces {
            std::hash::Hasher::write(&mut hasher, piece);
            file.write_all(piece)?;
        }
        file.write_all(&std::hash::Hasher::finish(&hasher).to_le_bytes())
    }
}
