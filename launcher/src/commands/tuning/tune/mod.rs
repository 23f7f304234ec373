//! `sng tune`.

mod check;
mod flags;
mod input;
mod knobs;
mod trial;

use std::collections::HashMap;
use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use sng_perf::page::printable;
use sng_perf::tune::{Limits, Outcome, Search, Setting, Tuning, describe};
use sng_perf::units::time;
use sng_record::Profile;
use sng_run::Verdict;

use self::flags::RunFlags;
use self::knobs::Knobs;
use self::trial::{Ended, Trials};
use super::{print, print_json};
use crate::commands::running::ProfileFile;
use crate::commands::times::positive_seconds;
use crate::commands::writable;

/// The usual most runs for the first knob, and for each further one.
const FIRST_RUNS: usize = 15;
const FURTHER_RUNS: usize = 10;

/// The search ends when this many runs in a row have lacked a host, or not reached their modules.
const MOST_UNREACHED: usize = 2;

#[derive(clap::Args)]
pub struct Tune {
    #[command(flatten, next_help_heading = "Search")]
    search: SearchFlags,
    #[command(flatten, next_help_heading = "Each run")]
    run: RunFlags,
}

#[derive(clap::Args)]
struct SearchFlags {
    /// The most time to spend in all
    #[arg(long, value_name = "TIME", value_parser = positive_seconds, default_value = "10m")]
    budget: f64,
    /// The most runs [default: 15, and 10 for each further range]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: Option<u16>,
    /// Stop a run after this long [default: three times the best time plus 2 s]
    #[arg(long, value_name = "TIME", value_parser = positive_seconds)]
    timeout: Option<f64>,
    /// A shell command that must succeed after each run. It reads the run's standard output
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Where to write the report [default: APP-tuning.html]
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Keep a profile of the best setting in this file, for `sng report` and `sng model`
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Tune {
    pub fn run(self) -> Result<ExitCode> {
        let Self { search: flags, run } = self;
        let Some(job) = run.prun.job()? else { return Ok(ExitCode::FAILURE) };
        let mut knobs = Knobs::new(job, &run.ranges)?;
        let html = flags.html.unwrap_or(format!("{}-tuning.html", knobs.application()).into());
        writable::check(&html)?;
        let file = flags.profile.map(ProfileFile::create).transpose()?;

        let usual = FIRST_RUNS + FURTHER_RUNS * (knobs.all.len() - 1);
        let runs = flags.runs.map_or(usual, usize::from);
        let limits = Limits { runs, budget: flags.budget, timeout: flags.timeout };
        let mut trials = Trials::new(flags.check, flags.budget)?;
        let mut profiles = HashMap::new();
        let keep = |setting, profile| profiles.extend(file.is_some().then_some((setting, profile)));
        let found = search(&mut knobs, limits, &mut trials, keep);
        trials.warnings.iter().for_each(|warning| say(format_args!("sng: {warning}\n")));
        let Some((mut tuning, is_cut_short)) = found else {
            return Ok(Verdict::NotStarted.status().into());
        };
        if let Some(best) = tuning.best().cloned() {
            (tuning.csl, tuning.flags) = (knobs.csl(&best), knobs.flags(&best));
        }
        if flags.json { print_json(&tuning.json()) } else { print(|out| write!(out, "{tuning}")) }?;
        let shown = tuning.best().cloned().unwrap_or_else(|| knobs.current());
        let is_saved = file.zip(profiles.get(&shown)).is_none_or(|(file, it)| file.save(it));
        fs::write(&html, tuning.html())
            .with_context(|| format!("cannot write {}", html.display()))?;
        say(format_args!("The report is in {}\n", html.display()));
        Ok(match trials.interruption() {
            Some(signal) => Verdict::Interrupted(signal).status().into(),
            None if is_cut_short => Verdict::Broken.status().into(),
            None if tuning.best().is_none() => Verdict::ModuleFailed.status().into(),
            None if is_saved => ExitCode::SUCCESS,
            None => ExitCode::FAILURE,
        })
    }
}

/// Makes the runs, and shows each. `None` means that the application cannot start, which has been
/// printed. The flag says that hosts which no longer answer cut the search short.
fn search(
    knobs: &mut Knobs,
    limits: Limits,
    trials: &mut Trials,
    mut keep: impl FnMut(Setting, Arc<Profile>),
) -> Option<(Tuning, bool)> {
    let (mut search, started) = (Search::new(knobs.all.clone(), limits), Instant::now());
    let spent = || started.elapsed().as_secs_f64();
    let (mut number, mut unreached) = (1, 0);
    while trials.interruption().is_none()
        && unreached < MOST_UNREACHED
        && let Some(order) = search.next(spent())
    {
        let (setting, runs) = (describe(&knobs.all, &order.setting), limits.runs);
        say(format_args!("run {number} of at most {runs}, {setting} ({}): ", order.reason));
        let ended = knobs.job(&order.setting).and_then(|job| trials.run(job, order.limit));
        let (outcome, profile) = match ended {
            Ok(Ended::With(outcome, profile)) => (outcome, profile),
            Ok(Ended::Disturbed) => {
                say(format_args!("interrupted\n"));
                continue;
            }
            Ok(Ended::Unreached) => {
                say(format_args!("no module had started after {}\n", time(order.limit)));
                unreached += 1;
                continue;
            }
            Ok(Ended::Without(hosts)) => {
                say(format_args!("a host is down, so the search goes on without it\n"));
                let rest = knobs.without(&hosts);
                *knobs = rest.inspect_err(|error| say(format_args!("sng: {error:#}\n"))).ok()?;
                if number == 1 {
                    search = Search::new(knobs.all.clone(), limits);
                }
                continue;
            }
            Ok(Ended::Deserted) => {
                say(format_args!("a host is down, so the run does not count\n"));
                unreached += 1;
                continue;
            }
            Ok(Ended::NotStarted(reason)) if number > 1 => (Outcome::Failed(reason), None),
            // What is missing at the current setting is missing at every other.
            Ok(Ended::NotStarted(reason)) => {
                say(format_args!("not started\nsng: {reason}\n"));
                return None;
            }
            Err(error) => (Outcome::Failed(format!("{error:#}")), None),
        };
        let said = match &outcome {
            Outcome::Done(seconds) => time(*seconds),
            Outcome::Failed(reason) => printable(reason),
            Outcome::Overdue => order.overdue(),
        };
        say(format_args!("{said}\n"));
        search.record(&order, &outcome, profile.as_deref());
        if let Some(profile) = profile {
            keep(order.setting, profile);
        }
        (number, unreached) = (number + 1, 0);
    }
    let is_cut_short = unreached == MOST_UNREACHED;
    if is_cut_short {
        say(format_args!(
            "sng: the search ends early, since its runs do not start on all hosts. `sng cds` shows \
             whether one is down, and --timeout allows for slow ones\n"
        ));
    }
    Some((search.result(knobs.application(), spent()), is_cut_short))
}

fn say(text: fmt::Arguments<'_>) {
    let _ = io::stderr().write_fmt(text);
}
