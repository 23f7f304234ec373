//! How much longer than expected a chunk may take, through a slow worker or costly items.
//!
//! The slowest chunks report last, so it also watches those that are still out. Workers take chunks
//! in order, so each report starts the oldest chunk that waits. That chunk's own time later says when
//! it ended, which gives a clock.

use std::collections::{BTreeMap, BTreeSet};

use super::costs::Costs;

/// Guarding against more would cost more chunks than it saves.
const MOST_SLOWNESS: f64 = 6.0;
/// What to assume while no time is known.
const BLIND_SLOWNESS: f64 = 4.0;
/// A slow worker reports seldom, so it is remembered for this many chunks of each worker.
const REMEMBERED_WAVES: f64 = 8.0;
/// A chunk is overdue at this multiple of its expected time, and is taken to need as much again.
const OVERDUE: f64 = 1.4;
/// Workers do not start at one instant, though the clock assumes so.
const START_SECONDS: f64 = 0.002;

#[derive(Clone, Debug)]
pub(super) struct Stragglers {
    workers: u64,
    now: f64,
    reports: u64,
    /// The count and the start of each chunk that is out, by its number.
    out: BTreeMap<u64, (u64, f64)>,
    /// The count and the number of the same chunks.
    by_count: BTreeSet<(u64, u64)>,
    /// The greatest slowness reported, fading towards 1.
    reported: f64,
}

impl Stragglers {
    pub(super) fn new(workers: usize) -> Self {
        let (out, by_count) = Default::default();
        Self { workers: workers as u64, now: 0.0, reports: 0, out, by_count, reported: 1.0 }
    }

    /// Chunks are numbered from 0, in the order in which they are handed out.
    pub(super) fn hand_out(&mut self, number: u64, count: u64) {
        self.out.insert(number, (count, self.now));
        self.by_count.insert((count, number));
    }

    pub(super) fn done(&mut self, count: u64, seconds: Option<f64>, costs: &Costs) {
        // Among chunks of one size, to take the oldest can only make the clock late.
        if let Some(&chunk) = self.by_count.range((count, 0)..=(count, u64::MAX)).next() {
            self.by_count.remove(&chunk);
            if let Some(((_, start), seconds)) = self.out.remove(&chunk.1).zip(seconds) {
                self.now = self.now.max(start + seconds);
            }
        }
        if let Some((_, start)) = self.out.get_mut(&(self.reports + self.workers)) {
            *start = self.now;
        }
        self.reports += 1;
        if let Some((seconds, expected)) = seconds.zip(costs.expected(count)) {
            let memory = 1.0 - 1.0 / (1.0 + REMEMBERED_WAVES * self.workers as f64);
            let faded = 1.0 + (self.reported - 1.0) * memory;
            self.reported = faded.max(seconds / expected).min(MOST_SLOWNESS);
        }
    }

    /// The worst time to plan for, over the expected time: 1 or more.
    pub(super) fn slowness(&self, costs: &Costs) -> f64 {
        let (count, start) = self.out.values().next().copied().unwrap_or((1, self.now));
        let Some(expected) = costs.expected(count) else { return BLIND_SLOWNESS };
        let age = (self.now - start) / (expected + START_SECONDS);
        let feared = if age > OVERDUE { age * OVERDUE } else { 1.0 };
        self.reported.max(feared).min(MOST_SLOWNESS)
    }
}
