//! `sng model`.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::RangedU64ValueParser;
use sng_perf::Summary;
use sng_perf::model::{Fit, Forecast, Link, Model, Question, Sample};
use sng_perf::page::printable;
use sng_plan::limits::MODULES;
use sng_record::Profile;

use super::{print, print_json};
use crate::commands::times::{positive_seconds, seconds};

const MOST_ITEMS: u64 = 1 << 50;

/// Gigabit Ethernet.
const USUAL_LINK: Link = Link { latency: 100e-6, per_byte: 1.0 / 117e6 };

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
        let question = Question { workers: self.workers.clone(), chunks: self.factor.clone() };
        let forecast = match self.by_hand.compute.zip(self.items) {
            Some((compute, items)) => {
                let mut model = self.by_hand.model(items, compute);
                let guessed = self.adjust(&mut model)?;
                let mut forecast = Forecast::of_model(&model, &question);
                forecast.assumptions.extend(guessed.map(|what| {
                    format!("The link has the {what} of Gigabit Ethernet. `--link` takes yours.")
                }));
                forecast
            }
            None => {
                let mut fit = self.fit()?;
                self.adjust(&mut fit.model)?;
                Forecast::of_fit(&fit, &question)
            }
        };
        if self.json {
            print_json(&forecast.json())
        } else {
            print(|out| write!(out, "{forecast}"))
        }
    }

    fn fit(&self) -> Result<Fit> {
        let read: Vec<_> = self.profiles.iter().map(|path| sample(path)).collect::<Result<_>>()?;
        if let Some([(one, _), (other, _)]) = read.array_windows().find(|[a, b]| a.0 != b.0) {
            return Err(anyhow!("the profiles are of two applications, {one:?} and {other:?}"));
        }
        let samples: Vec<_> = read.iter().map(|it| &it.1).collect();
        let fit = Fit::new(&samples, self.items).context("no profile")?;
        let seen = samples.iter().map(|it| format!("{} tasks at factor {}", it.tasks, it.chunk));
        ensure!(
            fit.knows_chunks || (self.factor.is_empty() && self.items.is_none()),
            "`factor` is not the number of items in a task here: there were {}. The model can \
             still predict for worker counts, without --factor and --items; `sng tune` finds the \
             best factor whatever it means",
            seen.collect::<Vec<_>>().join(", and ")
        );
        Ok(fit)
    }

    /// Puts in the speeds and the link that were given, and names what of the link was not.
    fn adjust(&self, model: &mut Model) -> Result<Option<&'static str>> {
        if !self.speeds.is_empty() {
            model.speeds.clone_from(&self.speeds);
        }
        let measured = self.link.link.as_deref().map(measured_link).transpose()?;
        let latency = self.link.latency.or(measured.and_then(|it| it.0));
        let bandwidth = self.link.bandwidth.or(measured.and_then(|it| it.1));
        model.link.latency = latency.unwrap_or(model.link.latency);
        model.link.per_byte = bandwidth.map_or(model.link.per_byte, f64::recip);
        Ok(match (latency, bandwidth) {
            (None, None) => Some("latency and bandwidth"),
            (None, _) => Some("latency"),
            (_, None) => Some("bandwidth"),
            _ => None,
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
            ..Model::new(items, compute, USUAL_LINK)
        }
    }
}

/// A profile's application, and what the model needs of it.
fn sample(path: &Path) -> Result<(String, Sample)> {
    let name = path.display();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    let profile = Profile::read(BufReader::new(file)).map_err(|error| anyhow!("{name} {error}"))?;
    let sample = Sample::new(&profile, &Summary::new(&profile));
    let sample = sample.map_err(|error| anyhow!("{name} {}", printable(&error.to_string())))?;
    Ok((profile.run.application, sample))
}

/// The seconds of a small call and the bytes in a second, as far as the result shows them.
fn measured_link(path: &Path) -> Result<(Option<f64>, Option<f64>)> {
    let name = path.display();
    let results = sng_bench::Results::read(path).with_context(|| format!("cannot use {name}"))?;
    let link = results.typical_link().with_context(|| {
        format!("{name} has no measurement of small tuples at depth 1 with one client")
    })?;
    let positive = |value: Option<f64>| value.filter(|value| (1e-6..1e12).contains(value));
    Ok((positive(link.fixed_us).map(|us| us / 1e6), positive(link.mb_per_s).map(|mb| mb * 1e6)))
}
