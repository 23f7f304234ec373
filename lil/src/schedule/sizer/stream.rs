//! Chunks for items that may never end: short enough for a progress bar and for Ctrl-C.

use super::costs::{Costs, whole};

/// A chunk should last this many overheads, within the two times below.
const OVERHEADS: f64 = 50.0;
const SHORTEST_SECONDS: f64 = 0.01;
const LONGEST_SECONDS: f64 = 0.2;
/// Bounds a master's memory, and what one worker is left with if items turn costly.
pub(super) const MOST_ITEMS: u64 = 8192;

#[derive(Clone, Debug)]
pub(super) struct Stream {
    workers: u64,
    /// The items whose time is known.
    timed: u64,
    /// The items and the seconds of the last chunk.
    last: (f64, f64),
}

impl Stream {
    pub(super) fn new(workers: usize) -> Self {
        Self { workers: workers as u64, timed: 0, last: (1.0, 0.0) }
    }

    pub(super) fn next(&self, left: u64, costs: &Costs) -> u64 {
        let Some(usual) = costs.per_item() else { return 1 };
        // Chunks shrink at the first sign of costly items, and grow only as the average falls.
        let per_item = usual.max((self.last.1 - costs.overhead()) / self.last.0);
        let seconds = (OVERHEADS * costs.overhead()).clamp(SHORTEST_SECONDS, LONGEST_SECONDS);
        // All the chunks that are out hold no more items than have been timed, so a cheap start is
        // trusted only as far as it went. Nor do they hold more than are left, so workers end together.
        let cautious = self.timed.min(left) / (2 * self.workers);
        // What looks like overhead may be work, so the whole of the last time counts here.
        let short = whole(LONGEST_SECONDS * self.last.0 / self.last.1);
        whole(seconds / per_item + 0.5).min(short).min(cautious).clamp(1, MOST_ITEMS)
    }

    pub(super) fn done(&mut self, count: u64, seconds: Option<f64>) {
        if let Some(seconds) = seconds {
            self.timed = self.timed.saturating_add(count);
            self.last = (count as f64, seconds);
        }
    }
}
