//! Sizes chunks from the times that earlier chunks took.

use super::workers::check_workers;
use crate::Result;

/// How long a chunk of a stream should last, in seconds.
const AIM: f64 = 0.02;

/// Chooses the size of each next chunk from the times that it has been told, and from nothing else.
///
/// It suits a master that keeps about two chunks out for each worker, and asks for another as each
/// result comes.
#[derive(Clone, Debug)]
pub struct ChunkSizer {
    workers: u64,
    size: u64,
}

impl ChunkSizer {
    /// A sizer that has been told nothing yet.
    pub fn new(workers: usize) -> Result<Self> {
        check_workers(workers)?;
        Ok(Self { workers: workers as u64, size: 1 })
    }

    /// The next chunk's size, at least 1. `left` counts the items not yet handed out, if known.
    pub fn next(&mut self, left: Option<u64>) -> u64 {
        self.size.min(left.map_or(u64::MAX, |left| left / (4 * self.workers))).max(1)
    }

    /// A worker took `seconds` over a chunk of `count` items.
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, clippy::cast_precision_loss)]
    pub fn done(&mut self, count: u64, seconds: f64) {
        if count > 0 && seconds >= 0.0 {
            let fits = (count as f64 * AIM / seconds) as u64;
            self.size = fits.min(count.saturating_mul(4).max(self.size));
        }
    }
}
