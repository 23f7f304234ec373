//! `sng tune`.

mod flags;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use sng_perf::tune::{Rules, Tuned, Tuner};
use sng_run::Verdict;

use self::flags::RunFlags;
use crate::commands::output::print;
use crate::commands::running::ProfileFile;
use crate::commands::times::positive_seconds;
use crate::commands::writable;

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
        let rules = Rules {
            runs: flags.runs.map(usize::from),
            budget: flags.budget,
            timeout: flags.timeout,
            check: flags.check,
            keeps_profile: flags.profile.is_some(),
        };
        let tuner = Tuner::new(job, &run.ranges, rules)?;
        let html = flags.html.unwrap_or(format!("{}-tuning.html", tuner.application()).into());
        writable::check(&html)?;
        let file = flags.profile.map(ProfileFile::create).transpose()?;

        let say = |text: &str| _ = io::stderr().write_all(text.as_bytes());
        let Some(Tuned { tuning, profile, verdict }) = tuner.run(&say)? else {
            return Ok(Verdict::NotStarted.status().into());
        };
        print(|out| match flags.json {
            true => writeln!(out, "{:#}", tuning.json()),
            false => write!(out, "{tuning}"),
        })?;
        let is_saved = file.zip(profile).is_none_or(|(file, profile)| file.save(&profile));
        fs::write(&html, tuning.html())
            .with_context(|| format!("cannot write {}", html.display()))?;
        say(&format!("The report is in {}\n", html.display()));
        Ok(match verdict {
            Verdict::Completed if !is_saved => ExitCode::FAILURE,
            verdict => verdict.status().into(),
        })
    }
}
