//! `sng model`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use sng_perf::model::{Known, Link, Model, Question, forecast_costs, forecast_profiles};
use sng_plan::limits::MODULES;

use crate::commands::output::print;
use crate::commands::times::{positive_seconds, seconds};

const MOST_ITEMS: u64 = 1 << 50;

#[derive(clap::Args)]
#[command(
    arg_required_else_help = true,
    after_help = "\
Examples:
  sng model run.profile -n 8,16,32
  sng model small.profile large.profile --factor 10,50,250 --link bench.json
  sng model --compute 10m --items 2000 --serial 5s --bytes 64M --latency 80us --bandwidth 110M"
)]
pub struct Predict {
    /// Runs of one application on one input, from `sng prun --profile`. Two chunk sizes fit best
    #[arg(value_name = "PROFILE", required_unless_present = "compute", conflicts_with = "ByHand")]
    profiles: Vec<PathBuf>,
    /// Worker counts to predict for [default: powers of two]
    #[arg(short = 'n', value_name = "P,...", value_delimiter = ',')]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MODULES as u64))]
    workers: Vec<usize>,
    /// Chunk sizes to predict for [default: the profile's, or else the best]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MOST_ITEMS))]
    factor: Vec<u64>,
    /// The items in the loop [default: a profile's tasks times its factor]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_ITEMS))]
    items: Option<u64>,
    /// The workers' relative speeds, which more workers repeat [default: the profile's, or 1]
    #[arg(long, value_name = "SPEED,...", value_delimiter = ',', value_parser = speed)]
    speeds: Vec<f64>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    by_hand: ByHand,
    #[command(flatten)]
    link: LinkFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Costs by hand")]
struct ByHand {
    /// What all the loop's items take one worker
    #[arg(long, value_name = "TIME", value_parser = positive_seconds, requires = "items")]
    compute: Option<f64>,
    /// What runs before and after the loop
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    serial: Option<f64>,
    /// What a worker spends on each task, whatever its size
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    per_task: Option<f64>,
    /// All tasks and results together
    #[arg(long, value_name = "SIZE", value_parser = size)]
    bytes: Option<f64>,
    /// What every worker reads before its first task
    #[arg(long, value_name = "SIZE", value_parser = size)]
    shared: Option<f64>,
    /// What is read from and written to files, outside the loop
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "disk_rate")]
    disk: Option<f64>,
    /// The bytes that the disk moves in a second
    #[arg(long, value_name = "SIZE", value_parser = rate, requires = "disk")]
    disk_rate: Option<f64>,
    /// How often the loop runs, with a barrier after each. The loop's costs are for one round
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_ITEMS))]
    rounds: Option<u64>,
    /// What each round costs in synchronisation, besides waiting for its last task
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    sync: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The link [default: the profile's, or Gigabit Ethernet]")]
struct LinkFlags {
    /// A result of `sng bench --json`
    #[arg(long, value_name = "FILE")]
    link: Option<PathBuf>,
    /// The round trip of a small call
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    latency: Option<f64>,
    /// The bytes that it carries in a second
    #[arg(long, value_name = "SIZE", value_parser = rate)]
    bandwidth: Option<f64>,
}

fn size(text: &str) -> Result<f64, String> {
    if text.trim() == "0" { Ok(0.0) } else { sng_run::parse_size(text).map(|it| it as f64) }
}

fn rate(text: &str) -> Result<f64, String> {
    // The parser of sizes would read the `b` of 100Mb/s as bytes.
    let text = text.trim().trim_end_matches("/s");
    let size = sng_run::parse_size(text).ok().filter(|_| !text.ends_with('b'));
    size.map(|it| it as f64).ok_or("expected bytes a second, not bits, such as 110M".into())
}

fn speed(text: &str) -> Result<f64, String> {
    let speed = text.trim().parse().ok().filter(|speed| (1e-6..=1e6).contains(speed));
    speed.ok_or("expected a number from 0.000001 to 1000000".into())
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let measured = self.link.link.as_deref().map(sng_bench::measured_link).transpose()?;
        let measured = measured.unwrap_or_default();
        let known = Known {
            speeds: self.speeds,
            latency: self.link.latency.or(measured.latency),
            bandwidth: self.link.bandwidth.or(measured.bandwidth),
        };
        let question = Question { workers: self.workers, chunks: self.factor };
        let forecast = match self.by_hand.compute.zip(self.items) {
            Some((compute, items)) => {
                forecast_costs(self.by_hand.model(items, compute), &known, &question)
            }
            None => forecast_profiles(&self.profiles, self.items, &known, &question)?,
        };
        print(|out| match self.json {
            true => writeln!(out, "{:#}", forecast.json()),
            false => write!(out, "{forecast}"),
        })
    }
}

impl ByHand {
    fn model(&self, items: u64, compute: f64) -> Model {
        Model {
            serial: self.serial.unwrap_or(0.0),
            per_task: self.per_task.unwrap_or(0.0),
            bytes: self.bytes.unwrap_or(0.0),
            shared_bytes: self.shared.unwrap_or(0.0),
            disk: self.disk.zip(self.disk_rate).map_or(0.0, |(bytes, rate)| bytes / rate),
            rounds: self.rounds.unwrap_or(1),
            sync: self.sync.unwrap_or(0.0),
            ..Model::new(items, compute, Link::GIGABIT)
        }
    }
}
