//! Measures Synergy against its peers, side by side. `docs/performance.md` has the method.

mod child;
mod cluster;
mod contest;
mod contests;
mod csl;
mod disk;
mod farm;
mod lab;
mod missing;
mod modules;
mod observe;
mod options;
mod paths;
mod payload;
mod peers;
mod plot;
mod report;
mod rust_farm;
mod sleepers;
mod verdict;
mod workshop;

use std::env;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::contest::Section;
use crate::lab::Lab;
use crate::options::Options;
use crate::report::Report;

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
    let sections = chosen(&options.filters)?;
    if options.list {
        for Section { title, contests } in &sections {
            let names: Vec<_> = contests.iter().map(|contest| contest.name).collect();
            writeln!(io::stdout(), "{title}: {}", names.join(" "))?;
        }
        return Ok(ExitCode::SUCCESS);
    }

    child::catch_signals()?;
    let lab = Lab::new(options)?;
    let mut report = Report::new(&lab)?;
    let start = Instant::now();
    for Section { title, contests } in &sections {
        for contest in contests {
            let usual = if options.quick { 1 } else { contest.rounds };
            let rounds = options.rounds.map_or(usual, NonZeroUsize::get);
            eprintln!("{:4} s  {} (rounds: {rounds})", start.elapsed().as_secs(), contest.name);
            let outcome = contest.hold(&lab, rounds).and_then(|records| {
                report.add(title, contest, &records)?;
                plot::draw(&records, &paths::as_typed(&options.plot))
            });
            if let Some(signal) = child::interruption() {
                return Ok(ExitCode::from(128 + signal));
            }
            if let Err(error) = outcome {
                report.failures.push(format!("`{}` failed: {error:#}", contest.name));
            }
        }
    }
    let text =
        if options.json { serde_json::to_string_pretty(&report)? } else { report.markdown() };
    writeln!(io::stdout(), "{}", text.trim_end())?;
    Ok(if report.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn chosen(filters: &[String]) -> Result<Vec<Section>> {
    let mut sections = contests::all();
    let names: Vec<_> = sections.iter().flat_map(|it| &it.contests).map(|it| it.name).collect();
    let selects = |filter: &str, name: &str| {
        if names.contains(&filter) { name == filter } else { name.contains(filter) }
    };
    for filter in filters {
        let known = names.iter().any(|name| selects(filter, name));
        ensure!(known, "no row's name contains `{filter}`; --list shows the names");
    }
    for Section { contests, .. } in &mut sections {
        contests.retain(|it| filters.is_empty() || filters.iter().any(|f| selects(f, it.name)));
    }
    sections.retain(|section| !section.contests.is_empty());
    Ok(sections)
}
