//! The timing model of a farm: a master, and workers that take equal chunks of one loop.
//!
//! Times are seconds. `docs/model.md` gives the method.

mod curve;
mod fit;
mod forecast;
mod play;
mod sources;

pub use curve::Curve;
pub use fit::{Fit, Sample, Unfit};
pub use forecast::{Forecast, Question};
pub use sources::{Known, forecast_costs, forecast_profiles};

use crate::numbers::whole;

/// The most workers that the search for a useful number tries.
const SEARCHED_WORKERS: usize = 4096;

/// Times within this share of the best count as just as good.
pub(crate) const NEAR: f64 = 0.05;

/// What a call costs.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// Its round trip with no payload.
    pub latency: f64,
    /// What each byte adds.
    pub per_byte: f64,
}

impl Link {
    /// Gigabit Ethernet, which is supposed where nothing else is known.
    pub const GIGABIT: Self = Self { latency: 100e-6, per_byte: 1.0 / 117e6 };
}

/// What an application costs.
#[derive(Clone, Debug)]
pub struct Model {
    /// The number of items in the loop.
    pub items: u64,
    /// What they take a worker of speed 1.
    pub work: Curve,
    /// What runs before and after the loop.
    pub serial: f64,
    /// Reading and writing files, which nothing overlaps.
    pub disk: f64,
    /// How often the loop runs. Each round ends before the next begins.
    pub rounds: u64,
    /// What each round costs in synchronisation.
    pub sync: f64,
    /// How much later each worker starts than the one before it.
    pub stagger: f64,
    /// What a worker of speed 1 computes for each task, whatever its size.
    pub per_task: f64,
    /// The calls that a worker makes for each task.
    pub calls_per_task: f64,
    /// The bytes of a round's tasks and results together.
    pub bytes: f64,
    /// The bytes that every worker reads before its first task of a round.
    pub shared_bytes: f64,
    /// What the master does beside the workers in a round, however many tasks there are.
    pub master_work: f64,
    /// What it does for each task.
    pub master_per_task: f64,
    /// The way from the workers to the spaces.
    pub link: Link,
    /// The workers' speeds: at least one. More workers repeat them.
    pub speeds: Vec<f64>,
}

impl Model {
    /// A loop of even items that take `work` together, and no other cost than the link's.
    pub fn new(items: u64, work: f64, link: Link) -> Self {
        Self {
            items,
            work: Curve::even(work),
            serial: 0.0,
            disk: 0.0,
            rounds: 1,
            sync: 0.0,
            stagger: 0.0,
            per_task: 0.0,
            calls_per_task: 2.0,
            bytes: 0.0,
            shared_bytes: 0.0,
            master_work: 0.0,
            master_per_task: 0.0,
            link,
            speeds: vec![1.0],
        }
    }

    /// The time of a run with this many workers, and this many items in a task.
    pub fn time(&self, workers: usize, chunk: u64) -> f64 {
        let round = self.play(workers, chunk).end;
        self.serial + self.disk + self.rounds as f64 * (round + self.sync)
    }

    /// The time of one plain program on a worker of speed 1.
    pub fn sequential(&self) -> f64 {
        self.serial + self.disk + self.rounds as f64 * (self.work.total() + self.master_work)
    }

    /// Amdahl's bound on the speed-up. It is infinite if nothing is serial.
    pub fn amdahl(&self) -> f64 {
        self.sequential() / (self.serial + self.disk + self.rounds as f64 * self.master_work)
    }

    /// The items over the sum of the workers' speeds, with the slowest counting as 1.
    pub fn classic_chunk(&self, workers: usize) -> u64 {
        let speeds = || self.speeds.iter().cycle().take(workers);
        let slowest = speeds().fold(f64::INFINITY, |least, speed| speed.min(least));
        // The margin keeps a sum such as 0.1 + 0.2 from rounding an exact share up.
        whole((self.items as f64 * slowest / speeds().sum::<f64>() * (1.0 - 1e-12)).ceil()).max(1)
    }

    /// Chunk sizes worth trying: a ladder with rungs this `ratio` apart, and the sizes that give
    /// every worker the same number of tasks.
    pub(crate) fn chunks_to_try(&self, workers: usize, ratio: f64) -> Vec<u64> {
        let even = (1..=16).map(|each| self.items.div_ceil(each * workers as u64));
        let mut chunks = ladder(1, self.items, ratio);
        chunks.extend(even.chain([self.classic_chunk(workers)]));
        chunks.sort_unstable();
        chunks.dedup();
        chunks
    }

    /// The fastest chunk size for this many workers, and its time.
    fn best_chunk(&self, workers: usize) -> (u64, f64) {
        let ratio = if workers <= 64 { 1.1 } else { 3.0 };
        let timed = self.chunks_to_try(workers, ratio).into_iter().rev();
        let timed = timed.map(|chunk| (chunk, self.time(workers, chunk)));
        timed.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((1, f64::INFINITY))
    }

    /// The fewest workers that come `NEAR` the shortest time, with this chunk size or else the
    /// best for each count. `None` if `SEARCHED_WORKERS` still help.
    pub fn useful_workers(&self, chunk: Option<u64>) -> Option<usize> {
        let time =
            |workers| chunk.map_or_else(|| self.best_chunk(workers).1, |it| self.time(workers, it));
        let doubled = (0..=SEARCHED_WORKERS.ilog2()).map(|power| (1 << power, time(1 << power)));
        let doubled: Vec<(usize, f64)> = doubled.collect();
        let enough = doubled.iter().fold(f64::INFINITY, |least, it| it.1.min(least)) * (1.0 + NEAR);
        let mut high = doubled.iter().find(|it| it.1 <= enough)?.0;
        if high == SEARCHED_WORKERS {
            return None;
        }
        let mut low = high / 2;
        while high - low > 1 + high / 64 {
            let middle = low.midpoint(high);
            *(if time(middle) <= enough { &mut high } else { &mut low }) = middle;
        }
        Some(high)
    }
}

/// From `low` to `high`, each about `ratio` times the one before.
pub(crate) fn ladder(low: u64, high: u64, ratio: f64) -> Vec<u64> {
    let next =
        |&rung: &u64| (rung < high).then(|| whole(rung as f64 * ratio).clamp(rung + 1, high));
    std::iter::successors(Some(low), next).collect()
}
