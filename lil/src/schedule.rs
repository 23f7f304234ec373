//! Ways to cut a loop into chunks. The arithmetic needs no libm, which stays out of `libsng`.

mod sizer;
mod workers;

use std::ops::Range;

pub use self::sizer::ChunkSizer;
use self::workers::check_workers;
use crate::{Error, Result};

/// The weight of the fastest worker. 1 to 16 divide it, so simple ratios of speeds stay exact.
const FULL_WEIGHT: f64 = 14_414_400.0;

/// The chunks of a loop over `0..items`, in order. They are never empty, and cover it exactly.
///
/// No chunk but the last is smaller than `least`.
///
/// ```
/// let sizes: Vec<_> = lil::Schedule::factoring(100, 2, 50, 5)?.map(|c| c.end - c.start).collect();
/// assert_eq!(sizes, [25, 25, 13, 13, 6, 6, 5, 5, 2]);
/// # Ok::<(), lil::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Schedule {
    left: Range<u64>,
    workers: usize,
    least: u64,
    /// The chunks handed out so far.
    given: u64,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    Fixed,
    Guided,
    Auto(Box<ChunkSizer>),
    /// From `first` down to the least size, in this many equal steps.
    Trapezoid {
        first: u64,
        steps: u64,
    },
    /// With no weights, the workers are equal. `before` is what was left when the wave began.
    Waves {
        percent: u32,
        weights: Vec<u64>,
        total_weight: u64,
        before: u64,
    },
}

impl Schedule {
    /// Chunks that are sized from the times told to [`Self::done`], so that overhead is small and the
    /// workers end together. Keep two chunks out for each worker, and take another as each result comes.
    ///
    /// It depends on nothing but its calls, so a master that is replayed gets the same chunks.
    ///
    /// ```
    /// let mut schedule = lil::Schedule::auto(1000, 2, 1)?;
    /// let mut out: std::collections::VecDeque<_> = schedule.by_ref().take(4).collect();
    /// while let Some(chunk) = out.pop_front() {
    ///     let seconds = 0.004 * (chunk.end - chunk.start) as f64; // as its worker reports
    ///     schedule.done(chunk.end - chunk.start, seconds);
    ///     out.extend(schedule.next());
    /// }
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn auto(items: u64, workers: usize, least: u64) -> Result<Self> {
        let sizer = ChunkSizer::for_loop(items, workers, least)?;
        Self::new(items, workers, least, Rule::Auto(Box::new(sizer)))
    }

    /// Chunks of `size` items.
    pub fn fixed(items: u64, size: u64) -> Result<Self> {
        if size == 0 {
            return Err(Error::Invalid("a fixed chunk needs a size of at least 1".into()));
        }
        Self::new(items, 1, size, Rule::Fixed)
    }

    /// Guided self-scheduling: each chunk is what remains, over the number of workers.
    pub fn guided(items: u64, workers: usize, least: u64) -> Result<Self> {
        Self::new(items, workers, least, Rule::Guided)
    }

    /// Waves of one chunk for each worker, which together take `percent` of what remains.
    pub fn factoring(items: u64, workers: usize, percent: u32, least: u64) -> Result<Self> {
        Self::new(items, workers, least, Rule::waves(percent, Vec::new(), workers as u64)?)
    }

    /// Chunks that shrink by equal steps, from half of a worker's share down to `least`.
    pub fn trapezoid(items: u64, workers: usize, least: u64) -> Result<Self> {
        let mut schedule = Self::new(items, workers, least, Rule::Fixed)?;
        let first = items.div_ceil(2 * workers as u64).max(schedule.least);
        let chunks = scale(items, 2, u128::from(first) + u128::from(schedule.least));
        schedule.rule = Rule::Trapezoid { first, steps: chunks.max(2) - 1 };
        Ok(schedule)
    }

    /// Factoring in which each worker's chunk is in proportion to its speed, in any unit.
    ///
    /// Iterating serves the workers in turn. [`Self::next_for`] serves the one that is free.
    pub fn weighted(items: u64, speeds: &[f64], percent: u32, least: u64) -> Result<Self> {
        check_workers(speeds.len())?;
        if let Some(speed) = speeds.iter().find(|speed| !(speed.is_finite() && **speed > 0.0)) {
            return Err(Error::Invalid(format!("the speed {speed} is not a positive number")));
        }
        let fastest = speeds.iter().fold(0.0, |most, &s| if s > most { s } else { most });
        #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "in range")]
        let weigh = |speed: &f64| ((speed / fastest * FULL_WEIGHT + 0.5) as u64).max(1);
        let weights: Vec<u64> = speeds.iter().map(weigh).collect();
        let total_weight = weights.iter().sum();
        Self::new(items, speeds.len(), least, Rule::waves(percent, weights, total_weight)?)
    }

    /// The schedule called `auto`, `fixed`, `guided`, `factoring` or `trapezoid`, set by a module's
    /// attributes: `factor` is the fixed size or factoring's percentage, and `threshold` the least
    /// size of a chunk that shrinks.
    pub fn named(
        name: &str,
        items: u64,
        workers: usize,
        factor: u32,
        threshold: u64,
    ) -> Result<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "auto" => Self::auto(items, workers, threshold),
            "fixed" => Self::fixed(items, factor.into()),
            "guided" => Self::guided(items, workers, threshold),
            "factoring" => Self::factoring(items, workers, factor, threshold),
            "trapezoid" => Self::trapezoid(items, workers, threshold),
            _ => Err(Error::Invalid(format!(
                "{name:?} is not one of the schedules auto, fixed, guided, factoring and trapezoid"
            ))),
        }
    }

    fn new(items: u64, workers: usize, least: u64, rule: Rule) -> Result<Self> {
        check_workers(workers)?;
        Ok(Self { left: 0..items, workers, least: least.max(1), given: 0, rule })
    }

    /// The next chunk, sized for this worker, counted from 0. Only a weighted schedule tells
    /// workers apart, and it refuses one whose speed it was not given.
    pub fn next_for(&mut self, worker: usize) -> Result<Option<Range<u64>>> {
        let left = self.left.end - self.left.start;
        let wanted = match &mut self.rule {
            Rule::Fixed => self.least,
            Rule::Auto(_) if left == 0 => 0,
            Rule::Auto(sizer) => sizer.next(Some(left)),
            Rule::Guided => left.div_ceil(self.workers as u64),
            Rule::Trapezoid { first, steps } => {
                let to_go = steps.saturating_sub(self.given);
                self.least + scale(*first - self.least, to_go, (*steps).into())
            }
            Rule::Waves { percent, weights, total_weight, before } => {
                let weight = if weights.is_empty() { Some(&1) } else { weights.get(worker) };
                let weight = weight.ok_or_else(|| {
                    Error::Invalid(format!("worker {worker} is not from 0 to {}", self.workers - 1))
                })?;
                if self.given.is_multiple_of(self.workers as u64) {
                    *before = left;
                }
                scale(*before, u64::from(*percent) * weight, 100 * u128::from(*total_weight))
            }
        };
        if left == 0 {
            return Ok(None);
        }
        let start = self.left.start;
        self.left.start += wanted.max(self.least).min(left);
        self.given += 1;
        Ok(Some(start..self.left.start))
    }

    /// A worker took `seconds` over a chunk of `count` items. Only [`Self::auto`] heeds it. A time that
    /// is negative or not a number counts as unknown.
    pub fn done(&mut self, count: u64, seconds: f64) {
        if let Rule::Auto(sizer) = &mut self.rule {
            sizer.done(count, seconds);
        }
    }
}

impl Iterator for Schedule {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let turn = usize::try_from(self.given % self.workers as u64).ok()?;
        self.next_for(turn).ok()?
    }
}

impl Rule {
    fn waves(percent: u32, weights: Vec<u64>, total_weight: u64) -> Result<Self> {
        if !(1..=100).contains(&percent) {
            return Err(Error::Invalid(format!("a wave takes 1 to 100 percent, not {percent}")));
        }
        Ok(Self::Waves { percent, weights, total_weight, before: 0 })
    }
}

/// `count * times / over`, rounded up.
fn scale(count: u64, times: u64, over: u128) -> u64 {
    u64::try_from((u128::from(count) * u128::from(times)).div_ceil(over)).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests;
