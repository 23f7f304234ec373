//! What threads did when, as columns of equal length.

use sng_record::Span;

use super::tables::PARTS;
use crate::Worker;
use crate::page::Block;
use crate::units::seconds;

/// A column is drawn to this many levels.
const LEVELS: f64 = 8.0;

/// What the mark of a replaced worker is called.
pub(super) const RECOVERY: &str = "recovery";

/// For each column, the share of each of the [`PARTS`].
pub(super) struct Strip {
    pub columns: Vec<[f64; 5]>,
    /// Whether a task that is wide enough to be seen begins in each.
    starts: Vec<bool>,
    /// Whether a worker was replaced in each.
    pub recoveries: Vec<bool>,
    width: f64,
}

impl Strip {
    /// The mean of these threads.
    pub fn new(threads: &[Worker], wall: f64, columns: usize) -> Self {
        let width = wall.max(1e-9) / columns as f64;
        let [starts, recoveries] = [(); 2].map(|()| vec![false; columns]);
        let mut strip = Self { columns: vec![[0.0; 5]; columns], starts, recoveries, width };
        let weight = 1.0 / threads.len() as f64;
        for thread in threads {
            strip.add(0.0, thread.split.startup, 3, weight);
            thread.timeline.iter().for_each(|span| strip.add_span(span, weight));
            strip.add(wall - thread.split.idle, thread.split.idle, 4, weight);
            for &moment in &thread.recoveries {
                let column = strip.column(moment);
                strip.recoveries[column] = true;
            }
        }
        strip
    }

    fn add_span(&mut self, span: &Span, weight: f64) {
        let (mut start, length) = (seconds(span.start_ns), seconds(span.length_ns()));
        let parts = [span.computing_ns, span.transfer_ns, span.waiting_ns].map(seconds);
        if span.tasks != 1 {
            for (part, time) in parts.into_iter().enumerate().filter(|it| it.1 > 0.0) {
                self.add(start, length, part, weight * time / length);
            }
            return;
        }
        if weight == 1.0 && length >= 2.0 * self.width {
            let column = self.column(start + self.width / 2.0);
            self.starts[column] = true;
        }
        // A lone task was waited for, fetched and then done.
        for (part, time) in parts.into_iter().enumerate().rev() {
            self.add(start, time, part, weight);
            start += time;
        }
    }

    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
    fn column(&self, moment: f64) -> usize {
        ((moment / self.width) as usize).min(self.columns.len() - 1)
    }

    fn add(&mut self, start: f64, length: f64, part: usize, weight: f64) {
        for column in self.column(start)..=self.column(start + length) {
            let left = column as f64 * self.width;
            let inside = (start + length).min(left + self.width) - start.max(left);
            self.columns[column][part] += weight * inside.max(0.0) / self.width;
        }
    }

    /// Each column's parts, stacked within row number `row`. Like neighbours are joined.
    pub fn blocks(&self, row: usize) -> Vec<Block> {
        let tops = |shares: &[f64; 5]| {
            let mut sum = 0.0;
            shares.map(|share| {
                sum += share;
                (sum.min(1.0) * LEVELS).round() / LEVELS
            })
        };
        let columns: Vec<_> = self.columns.iter().map(tops).zip(&self.starts).collect();
        let (mut blocks, mut left) = (Vec::new(), 0.0);
        for run in columns.chunk_by(|last, next| last.0 == next.0 && !next.1) {
            let (tops, &is_start) = run[0];
            let right = left + run.len() as f64 * self.width;
            let gap = if is_start { self.width * self.columns.len() as f64 / 750.0 } else { 0.0 };
            let mut floor = 0.0;
            for (kind, top) in tops.into_iter().enumerate() {
                let y = |level: f64| row as f64 + 0.4 - 0.8 * level;
                if top > floor {
                    blocks.push(Block { x: (left + gap, right), y: (y(top), y(floor)), kind });
                }
                floor = top;
            }
            left = right;
        }
        for (column, _) in self.recoveries.iter().enumerate().filter(|it| *it.1) {
            let (left, middle) = (column as f64 * self.width, row as f64);
            let (x, y) = ((left, left + self.width), (middle - 0.5, middle + 0.5));
            blocks.push(Block { x, y, kind: PARTS.len() });
        }
        blocks
    }
}
