//! Chunks for a loop of known length: factoring, in which the times decide what each wave takes.
//!
//! A wave is one chunk for each worker. Its chunks are equal, so equal workers stay in step. Sizes
//! here are fractions of a *share*, which is one worker's part of the whole loop.

use super::costs::{Costs, whole};
use super::stragglers::Stragglers;

/// What each worker gets in the first two waves together, before any time is known.
const OPENING: f64 = 0.2;
/// The largest chunk of the third wave, which goes out too soon for slow workers to have shown.
const THIRD: f64 = 0.25;
/// The largest chunk of all, since items may turn costly with no warning.
const LARGEST: f64 = 0.3;
/// The largest that may take all of a worker's rest.
const LARGEST_LAST: f64 = 0.2;

/// Bounds on a chunk's overhead, over a share's time. The lower allows for overhead that the workers
/// do not time. The upper keeps a cheap start from making the chunks huge.
const LEAST_OVERHEAD: f64 = 0.0002;
const MOST_OVERHEAD: f64 = 0.01;
/// What to assume while no time is known.
const BLIND_OVERHEAD: f64 = 0.002;
/// A share that seems shorter counts as this long. More chunks then cost a few milliseconds at most,
/// and save much if the start was only cheap.
const SHORTEST_SHARE_SECONDS: f64 = 1.0;

#[derive(Clone, Debug)]
pub(super) struct Waves {
    workers: u64,
    /// The items of a share.
    share: f64,
    least: u64,
    given: u64,
    /// The shares that were left for each worker when this wave began.
    rest: f64,
    /// The items in each of this wave's chunks.
    size: u64,
    stragglers: Stragglers,
}

impl Waves {
    pub(super) fn new(items: u64, workers: usize, least: u64) -> Self {
        Self {
            workers: workers as u64,
            share: items.max(1) as f64 / workers as f64,
            least,
            given: 0,
            rest: 1.0,
            size: 0,
            stragglers: Stragglers::new(workers),
        }
    }

    pub(super) fn next(&mut self, left: u64, costs: &Costs) -> u64 {
        let opening = 2 * self.workers;
        let wanted = match self.given.checked_sub(opening + 1) {
            Some(number) => self.later(number / self.workers, number % self.workers, left, costs),
            // This one goes out at the first report, which cannot tell overhead from work.
            None if self.given == opening => 1,
            None => self.opening(self.given / self.workers, self.given % self.workers),
        };
        let count = wanted.max(self.least).min(left).max(1);
        self.stragglers.hand_out(self.given, count);
        self.given += 1;
        count
    }

    pub(super) fn done(&mut self, count: u64, seconds: Option<f64>, costs: &Costs) {
        self.stragglers.done(count, seconds, costs);
    }

    /// The first wave rises from one item. That shows the overhead, and spreads out a loop whose
    /// costliest items come first. The second falls, which brings the workers into step.
    fn opening(&self, wave: u64, place: u64) -> u64 {
        let along = place as f64 / self.workers as f64;
        let first = along * along * along;
        let size = whole(self.share * OPENING * if wave == 0 { first } else { 1.0 - first } + 0.5);
        // It takes two sizes to tell overhead from work, and the first two reports should have them.
        if place > 0 && self.share * OPENING >= 4.0 { size.max(2) } else { size }
    }

    /// `wave` counts from the end of the opening.
    fn later(&mut self, wave: u64, place: u64, left: u64, costs: &Costs) -> u64 {
        if place == 0 {
            (self.rest, self.size) = (left as f64 / self.workers as f64 / self.share, u64::MAX);
        }
        let overhead = self.overhead(costs);
        let excess = self.stragglers.slowness(costs) - 1.0;

        // Another wave would cost more than the workers are likely to end apart.
        if self.rest < LARGEST_LAST && self.rest * (0.045 + 1.2 * excess) < overhead {
            return left.div_ceil(self.workers - place);
        }
        // Even a straggler should end this chunk before the others have ended the loop.
        let in_time = self.rest / (1.6 + 0.75 * excess);
        let worthwhile = overhead * (2.0 + 0.2 * excess);
        // The overhead of all chunks falls with their size, and the harm of a surprise rises with it.
        let balanced = 3.0 * overhead.sqrt() / (1.0 + excess / 3.0);
        let largest = if wave == 0 { THIRD } else { LARGEST };
        let size = whole(self.share * in_time.max(worthwhile).min(balanced).min(largest) + 0.99);

        // Waves of different sizes let a report be told from those of the waves beside it.
        let size = if size > 8 { size - wave % 2 } else { size };
        // Only grave news changes a wave that has begun.
        self.size = self.size.min(if place == 0 { size } else { size.saturating_add(size / 4) });
        self.size
    }

    /// What one more chunk costs, over a share's time.
    fn overhead(&self, costs: &Costs) -> f64 {
        costs.per_item().map_or(BLIND_OVERHEAD, |per_item| {
            let seconds = (per_item * self.share).max(SHORTEST_SHARE_SECONDS);
            (costs.overhead() / seconds).clamp(LEAST_OVERHEAD, MOST_OVERHEAD)
        })
    }
}
