//! Farms of sleeping workers, each built in a directory of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

pub const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

pub const ITEMS: usize = 2000;

/// What a worker sleeps for each task, besides its items, in microseconds.
const PER_TASK: u64 = 10_000;

/// What all the items take together.
const WORK: f64 = 8e6;

pub struct Farm {
    sng: PathBuf,
    directory: TempDir,
    /// The microseconds of each item.
    costs: Vec<u64>,
    /// How much slower one worker in eight is.
    slowdown: u64,
}

impl Farm {
    pub fn of_shape(sng: &Path, shape: &str) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let weight = |item| match shape {
            "skewed" => (item as f64).powi(2),
            // Pareto's distribution, with index 1.2.
            "heavy-tailed" => (1.0 - random.f64()).powf(-1.0 / 1.2).min(200.0),
            _ => 1.0,
        };
        let weights: Vec<_> = (1..=ITEMS).map(weight).collect();
        Self::new(sng, &weights, if shape == "slow-host" { 4 } else { 1 })
    }

    pub fn new(sng: &Path, weights: &[f64], slowdown: u64) -> Result<Self> {
        let sum: f64 = weights.iter().sum();
        #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "below WORK")]
        let costs: Vec<_> = weights.iter().map(|weight| (WORK * weight / sum) as u64).collect();
        let directory = TempDir::new()?;
        let lines: Vec<_> = costs.iter().map(u64::to_string).collect();
        fs::write(directory.path().join("costs"), lines.join("\n"))?;
        let source = format!("{PACKAGE}/tests/c/tuning/sleeper");
        let farm = Self { sng: std::path::absolute(sng)?, directory, costs, slowdown };
        farm.add(&format!("{source}.csl"))?;
        output(farm.sng("cc -O2 -o sleeper").arg(format!("{source}.c")))?;
        Ok(farm)
    }

    /// Copies a file into its directory.
    pub fn add(&self, path: &str) -> Result<()> {
        let name = Path::new(path).file_name().unwrap_or_default();
        Ok(fs::copy(path, self.directory.path().join(name)).map(drop)?)
    }

    /// A command whose arguments are split at blanks.
    pub fn sng(&self, args: &str) -> Command {
        let mut command = Command::new(&self.sng);
        command.args(args.split(' ')).current_dir(&self.directory).stdin(Stdio::null());
        command.env("PER_TASK", PER_TASK.to_string()).env("SLOWDOWN", self.slowdown.to_string());
        command.env("SCHEDULE", "fixed");
        command
    }

    pub fn json(&self, args: &str) -> Result<Value> {
        Ok(serde_json::from_str(&output(self.sng(args).arg("--json"))?)?)
    }

    pub fn prun(&self, workers: usize, factor: usize) -> Command {
        self.sng(&format!("prun sleeper --local -n {workers} --factor {factor}"))
    }

    /// The seconds that the sleeps alone must take: the longest task's, or a perfect share of all.
    pub fn least_time(&self, workers: usize, factor: usize) -> f64 {
        let tasks = || self.costs.chunks(factor).map(|items| items.iter().sum::<u64>() + PER_TASK);
        let slow = workers.div_ceil(8) as f64;
        let power = workers as f64 - slow + slow / self.slowdown as f64;
        (tasks().sum::<u64>() as f64 / power).max(tasks().max().unwrap_or(0) as f64) / 1e6
    }
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output(command).map(|_| start.elapsed().as_secs_f64())
}
