//! `sng bench`.

mod hosts;
mod jobs;
mod outputs;
mod sweep;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sng_bench::{Comparison, Results};

use self::jobs::{Launcher, Stopped};
use super::planning::print;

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
        let mut site = self.hosts.site()?;
        let settings = self.sweep.settings();
        let plan = |site: &hosts::Site| {
            sng_bench::Bench::new(settings.clone(), site.hosts()).map_err(anyhow::Error::msg)
        };
        // Refused before any host is called.
        plan(&site)?;
        self.outputs.check()?;
        if let Err(reason) = site.call_the_roll() {
            let _ = writeln!(io::stderr(), "sng: {reason}");
            return Ok(sng_run::Verdict::NotStarted.status().into());
        }
        let mut bench = plan(&site)?;
        let style =
            ProgressStyle::with_template("{wide_bar} {percent:>3}%, {elapsed} gone, {eta} left")?;
        let bar = ProgressBar::new(bench.rounds()).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        let launcher = Launcher::new(site, bar.clone())?;
        let ending = bench.run(|job, output| launcher.run(job, output), &|| bar.inc(1));
        bar.finish_and_clear();
        if let Err(Stopped::Run(_, Some(reason))) = &ending {
            bench.set_stopped(reason.clone());
        }
        if bench.has_measured() {
            self.outputs.write(&bench)?;
        }
        match ending {
            Ok(()) => Ok(ExitCode::SUCCESS),
            Err(Stopped::Run(verdict, _)) => Ok(verdict.status().into()),
            Err(Stopped::Here(error)) => Err(error.into()),
        }
    }
}

fn compare(before: &Path, after: &Path, json: bool) -> anyhow::Result<()> {
    let read = |path: &Path| {
        Results::read(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let comparison = Comparison::new(&read(before)?, &read(after)?);
    ensure!(
        !comparison.is_empty(),
        "the two have no measurement in common; take both with the same flags and hosts"
    );
    print(|out| match json {
        true => writeln!(out, "{}", serde_json::to_string_pretty(&comparison)?),
        false => write!(out, "{comparison}"),
    })
}
