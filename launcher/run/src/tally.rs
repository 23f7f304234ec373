//! The length and digest of a file that only grows.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

/// The start of a file, as a checkpoint's note has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    length: u64,
    digest: String,
}

#[derive(Default)]
pub struct Tally(blake3::Hasher);

impl Tally {
    /// Reads as far as `extent`, and returns the tally if the bytes are the same.
    pub fn verify(contents: impl Read, extent: &Extent) -> io::Result<Option<Self>> {
        let mut tally = Self::default();
        tally.0.update_reader(contents.take(extent.length))?;
        Ok((tally.extent() == *extent).then_some(tally))
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn length(&self) -> u64 {
        self.0.count()
    }

    pub fn extent(&self) -> Extent {
        Extent { length: self.length(), digest: self.0.finalize().to_hex().as_str().into() }
    }
}
