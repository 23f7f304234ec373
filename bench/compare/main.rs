//! Measures Synergy against its peers, side by side. `docs/performance.md` has the method.

mod child;
mod contest;
mod contests;
mod lab;
mod modules;
mod observe;
mod payload;
mod peers;
mod report;
mod verdict;

use std::env;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::lab::Lab;
use crate::report::Report;

/// Measures Synergy against Redis, Valkey, Open MPI and iperf3, and prints a Markdown table.
#[derive(Parser)]
#[command(name = "compare")]
struct Options {
    /// Run only the rows whose name contains one of these
    filters: Vec<String>,
    /// Print the rows' names, and run nothing
    #[arg(long)]
    list: bool,
    /// Rounds of each row [default: 15, and fewer for the memory rows]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    /// One round with tiny sizes, which checks results and judges no speed
    #[arg(long)]
    quick: bool,
    /// Print JSON, with every round's figure
    #[arg(long)]
    json: bool,
    /// The `sng` to measure [default: build this checkout's, for release]
    #[arg(long, value_name = "PATH")]
    sng: Option<PathBuf>,
    /// The Redis server
    #[arg(long, value_name = "PATH", default_value = "redis-server")]
    redis: PathBuf,
    /// The Valkey server
    #[arg(long, value_name = "PATH", default_value = "valkey-server")]
    valkey: PathBuf,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<ExitCode> {
    let args: Vec<_> = env::args_os().skip(1).map(|arg| arg.display().to_string()).collect();
    if let Some((first, rest)) = args.split_first()
        && first == modules::MARKER
    {
        return modules::run(rest).map(|()| ExitCode::SUCCESS);
    }
    // `cargo test --all-targets` runs bench targets too, and leaves out `--bench`.
    if env::var_os("CARGO_MANIFEST_DIR").is_some() && !args.iter().any(|arg| arg == "--bench") {
        eprintln!("The comparison is no test: run it with `cargo bench -p sng-bench`.");
        return Ok(ExitCode::SUCCESS);
    }
    compare(&Options::parse())
}

fn compare(options: &Options) -> Result<ExitCode> {
    let mut contests = contests::all();
    for filter in &options.filters {
        let known = contests.iter().any(|contest| contest.name.contains(filter));
        ensure!(known, "no row's name contains `{filter}`; --list shows the names");
    }
    if !options.filters.is_empty() {
        contests.retain(|contest| options.filters.iter().any(|part| contest.name.contains(part)));
    }
    if options.list {
        contests.iter().try_for_each(|contest| writeln!(io::stdout(), "{}", contest.name))?;
        return Ok(ExitCode::SUCCESS);
    }

    child::catch_signals()?;
    let lab = Lab::new(options)?;
    let mut report = Report::new(&lab)?;
    for contest in &contests {
        let usual = if options.quick { 1 } else { contest.rounds };
        let rounds = options.rounds.map_or(usual, NonZeroUsize::get);
        eprintln!("{} (rounds: {rounds})", contest.name);
        let outcome = contest.hold(&lab, rounds);
        if let Some(signal) = child::interruption() {
            return Ok(ExitCode::from(128 + signal));
        }
        report.add(contest, outcome);
    }
    let text =
        if options.json { serde_json::to_string_pretty(&report)? } else { report.table()? };
    writeln!(io::stdout(), "{}", text.trim_end())?;
    Ok(if report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
