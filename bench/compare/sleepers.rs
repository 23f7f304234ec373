//! The farm of `c/sleeper.c`, whose workers sleep, so that two cores can stand for many.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, anyhow};
use sng_perf::numbers::whole;
use sng_perf::statistics::median;

use crate::child::timed;
use crate::csl::chain;
use crate::workshop::Workshop;

/// Long enough for one run to start its workers before the next does.
const STAGGER: Duration = Duration::from_millis(50);

/// A number of workers, and a factor.
type Setting = (usize, usize);

pub struct Sleepers<'a> {
    workshop: &'a Workshop,
    csl: &'static str,
    /// The microseconds of each item.
    costs: Vec<u64>,
    /// What a worker sleeps for each task, besides its items.
    per_task: u64,
    /// How much slower one worker in eight is.
    slowdown: u64,
}

impl<'a> Sleepers<'a> {
    /// The items share eight seconds by their `weights`.
    pub fn new(workshop: &'a Workshop, weights: &[f64], slowdown: u64) -> Result<Self> {
        let each = workshop.size(8_000_000, 40_000) as f64 / weights.iter().sum::<f64>();
        let costs = Vec::from_iter(weights.iter().map(|weight| whole(each * weight)));
        let lines = costs.iter().map(|cost| format!("{cost}\n"));
        fs::write(workshop.path("costs"), String::from_iter(lines))?;
        let csl = workshop.csl(&chain(&workshop.cc(&["sleeper"])?, str::to_owned))?;
        Ok(Self { workshop, csl, costs, per_task: workshop.size(10_000, 100) as u64, slowdown })
    }

    /// With another overhead for each task.
    pub fn per_task(self, micros: u64) -> Self {
        Self { per_task: micros, ..self }
    }

    /// `sng`, with arguments that are split at blanks.
    pub fn sng(&self, args: &str) -> Command {
        let mut command = self.workshop.command(&self.workshop.sng);
        command.args(args.split_whitespace()).env("SCHEDULE", "fixed");
        command.env("PER_TASK", self.per_task.to_string());
        command.env("SLOWDOWN", self.slowdown.to_string());
        command
    }

    pub fn prun(&self, workers: usize, factor: usize) -> Command {
        self.sng(&format!("prun {} --local -n {workers} --factor {factor}", self.csl))
    }

    /// The median seconds of each setting, over interleaved `repeats`.
    pub fn times(&self, settings: &[Setting], repeats: usize) -> Result<Vec<f64>> {
        let repeat = |_| side_by_side(settings.iter().map(|it| self.prun(it.0, it.1)));
        let repeats = (0..repeats).map(repeat).collect::<Result<Vec<_>>>()?;
        Ok((0..settings.len()).map(|at| median(repeats.iter().map(|runs| runs[at].0))).collect())
    }

    /// Each of the factors with its median seconds, the fastest first.
    pub fn ranking(
        &self,
        workers: usize,
        factors: &[usize],
        repeats: usize,
    ) -> Result<Vec<(usize, f64)>> {
        let settings = Vec::from_iter(factors.iter().map(|&factor| (workers, factor)));
        let mut ranking =
            Vec::from_iter(factors.iter().copied().zip(self.times(&settings, repeats)?));
        ranking.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(ranking)
    }

    /// A search of all factors, from `start`, which prints JSON.
    pub fn tune(&self, workers: usize, start: usize) -> Command {
        let (csl, items) = (self.csl, self.costs.len());
        let range = format!("--factor {start} --factor 1..{items} --html {start}.html");
        let mut command = self.sng(&format!("tune {csl} --local -n {workers} {range} --json"));
        // Each run has its line.
        command.stderr(Stdio::null());
        command
    }

    /// The seconds that the sleeps alone must take: the longest task's, or a perfect share of all.
    pub fn least_time(&self, workers: usize, factor: usize) -> f64 {
        let tasks = || self.costs.chunks(factor).map(|it| it.iter().sum::<u64>() + self.per_task);
        let slow = workers.div_ceil(8) as f64;
        let power = workers as f64 - slow + slow / self.slowdown as f64;
        (tasks().sum::<u64>() as f64 / power).max(tasks().max().unwrap_or(0) as f64) / 1e6
    }
}

/// Runs all at once, and returns the seconds and the output of each. They sleep, so they hardly
/// disturb each other once started.
pub fn side_by_side(commands: impl IntoIterator<Item = Command>) -> Result<Vec<(f64, String)>> {
    thread::scope(|scope| {
        let start = |(index, command)| {
            thread::sleep(if index == 0 { Duration::ZERO } else { STAGGER });
            scope.spawn(|| timed(command))
        };
        let running = Vec::from_iter(commands.into_iter().enumerate().map(start));
        running.into_iter().map(|it| it.join().map_err(|_| anyhow!("a run panicked"))?).collect()
    })
}
