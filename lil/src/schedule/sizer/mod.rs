//! Sizes chunks from the times that earlier chunks took.
//!
//! It reads no clock, and uses only arithmetic that every machine rounds alike, so a master that is
//! replayed, on any host, gets the same chunks. The constants were chosen in `simulation`.

mod costs;
mod stragglers;
mod stream;
mod waves;

use self::costs::Costs;
use self::stream::Stream;
use self::waves::Waves;
use super::workers::check_workers;
use crate::Result;

/// Thirty years. Longer times count as this, so that sums stay finite.
const LONGEST_SECONDS: f64 = 1e9;

/// Chooses the size of each next chunk of a stream, from the times that it has been told.
///
/// It suits a master that keeps about two chunks out for each worker, and asks for another as each
/// result comes. Chunks start at one item, and grow until they last from 10 to 200 ms, or hold 8,192
/// items. For a loop of known length, [`Schedule::auto`](crate::Schedule::auto) needs fewer chunks.
///
/// ```
/// let mut sizer = lil::ChunkSizer::new(2)?;
/// for _ in 0..100 {
///     let count = sizer.next(None);
///     sizer.done(count, count as f64 * 0.001);
/// }
/// assert_eq!(sizer.next(None), 10);
/// # Ok::<(), lil::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ChunkSizer {
    costs: Costs,
    policy: Policy,
}

#[derive(Clone, Debug)]
enum Policy {
    Stream(Stream),
    Loop(Waves),
}

impl ChunkSizer {
    /// A sizer that has been told nothing yet.
    pub fn new(workers: usize) -> Result<Self> {
        check_workers(workers)?;
        Ok(Self { costs: Costs::new(workers), policy: Policy::Stream(Stream::new(workers)) })
    }

    /// One for a whole loop, where only the time of its end matters. Each size must be used as given.
    pub(super) fn for_loop(items: u64, workers: usize, least: u64) -> Result<Self> {
        check_workers(workers)?;
        let policy = Policy::Loop(Waves::new(items, workers, least));
        Ok(Self { costs: Costs::new(workers), policy })
    }

    /// The next chunk's size, at least 1. `left` counts the items not yet handed out, if known.
    pub fn next(&mut self, left: Option<u64>) -> u64 {
        let left = left.unwrap_or(u64::MAX);
        match &mut self.policy {
            Policy::Stream(stream) => stream.next(left, &self.costs),
            Policy::Loop(waves) => waves.next(left, &self.costs),
        }
    }

    /// A worker took `seconds` over a chunk of `count` items. A time that is negative or not a
    /// number counts as unknown.
    pub fn done(&mut self, count: u64, seconds: f64) {
        if count == 0 {
            return;
        }
        let seconds = (seconds >= 0.0).then(|| seconds.min(LONGEST_SECONDS));
        if let Some(seconds) = seconds {
            self.costs.record(count, seconds);
        }
        match &mut self.policy {
            Policy::Stream(stream) => stream.done(count, seconds),
            Policy::Loop(waves) => waves.done(count, seconds, &self.costs),
        }
    }
}

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
