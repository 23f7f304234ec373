//! `sng bench`.

mod hosts;
mod outputs;
mod sweep;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use sng_bench::{Comparison, Sweep, Swept};

use super::output::print;

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Exit status: as for prun. A sweep that is cut short still writes what it has measured."
)]
pub struct Bench {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    sweep: sweep::Sweep,
    #[command(flatten)]
    hosts: hosts::Choice,
    #[command(flatten)]
    outputs: outputs::Outputs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what changed between two results, and whether that is more than noise
    Compare {
        /// What an earlier `sng bench --json` wrote
        before: PathBuf,
        /// What a later one wrote
        after: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Serve as a module of a measurement
    #[command(hide = true)]
    Probe,
}

impl Bench {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match &self.action {
            None => return self.measure(),
            Some(Action::Compare { before, after, json }) => compare(before, after, *json)?,
            Some(Action::Probe) => sng_bench::probe()?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn measure(self) -> anyhow::Result<ExitCode> {
        let sweep = Sweep::new(self.sweep.settings(), self.hosts.site()?)?;
        let destinations = self.outputs.destinations()?;
        let style =
            ProgressStyle::with_template("{wide_bar} {percent:>3}%, {elapsed} gone, {eta} left")?;
        let bar = ProgressBar::hidden().with_style(style);
        let above = bar.clone();
        let say = move |text: &str| _ = above.suspend(|| io::stderr().write_all(text.as_bytes()));
        let swept = sweep.run(Arc::new(say), &|done, rounds| {
            if done == 0 {
                bar.set_length(rounds);
                bar.reset();
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(Duration::from_secs(1));
            }
            bar.set_position(done);
        });
        bar.finish_and_clear();
        let Swept { bench, verdict } = swept?;
        if let Some(bench) = bench {
            let saved = destinations.save(&bench);
            print(|out| bench.write(destinations.printed(), out))?;
            saved?;
        }
        Ok(verdict?.status().into())
    }
}

fn compare(before: &Path, after: &Path, json: bool) -> anyhow::Result<()> {
    let comparison = Comparison::of_files(before, after)?;
    print(|out| match json {
        true => writeln!(out, "{}", serde_json::to_string_pretty(&comparison)?),
        false => write!(out, "{comparison}"),
    })
}
