//! `sng join`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use sng_hosts::joining::{self, Failure};
use sng_join::{Invitation, Refusal};
use sng_run::Verdict;
use sng_run::limits::JOINERS_AT_ONCE;

use crate::commands::times;

#[derive(clap::Args)]
#[command(after_help = "\
The workers finish their tasks and leave on SIGTERM or Ctrl-C, and before their job's time limit.

Exit status: 0 they have left or the run has ended, 1 a wrong or stale file, 2 bad command line,
4 they could not get in, 5 they were turned away or cut off")]
pub struct Join {
    /// The file that `sng prun --join-file` has written
    file: PathBuf,
    /// The number of workers [default: one for each core, or for each task of the job]
    #[arg(short = 'n', long, value_name = "N")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=JOINERS_AT_ONCE as u64))]
    workers: Option<usize>,
    /// Leave after this time, such as 90s, 10m or 2h
    #[arg(long = "for", value_name = "TIME", value_parser = times::positive_seconds)]
    time: Option<f64>,
}

fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "sng: {text}");
}

impl Join {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let invitation = Invitation::load(&self.file)?;
        let (stay, mut status) = ((self.workers, self.time.map(Duration::from_secs_f64)), 0);
        let mut failures =
            Vec::from_iter(joining::join(&invitation, stay, tell)?.into_iter().map(|failure| {
                let verdict = match &failure {
                    Failure::Refused(Refusal::Unreachable(_) | Refusal::Declined(_))
                    | Failure::NotStarted(..) => Verdict::NotStarted,
                    Failure::Refused(_) => Verdict::Refused,
                    Failure::Lost(..) => Verdict::Broken,
                };
                status = status.max(verdict.status());
                match failure {
                    Failure::Refused(refusal) => format!("{}: {refusal}", self.file.display()),
                    failure => failure.to_string(),
                }
            }));
        failures.dedup();
        failures.iter().for_each(|text| tell(text));
        Ok(status.into())
    }
}
