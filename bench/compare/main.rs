//! Measures Synergy against its peers, side by side. `docs/performance.md` has the method.

mod child;
mod cluster;
mod contest;
mod contests;
mod disk;
mod farm;
mod lab;
mod modules;
mod observe;
mod payload;
mod peers;
mod plot;
mod report;
mod rust_farm;
mod verdict;

use std::env;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::contest::Section;
use crate::lab::Lab;
use crate::report::Report;

/// Measures Synergy against Redis, Valkey, Open MPI, ZeroMQ and iperf3, and prints Markdown tables.
#[derive(Parser)]
#[command(name = "compare")]
struct Options {
    /// Run only the rows with these names, or else whose names contain them
    filters: Vec<String>,
    /// Print the rows' names, and run nothing
    #[arg(long)]
    list: bool,
    /// Rounds of each row [default: 9, and fewer for the slow ones]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    /// One round with tiny sizes, which checks results and judges no speed
    #[arg(long)]
    quick: bool,
    /// Print JSON, with every round's figure
    #[arg(long)]
    json: bool,
    /// Run the cluster rows between this machine and these hosts [default: test hosts, as root]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Where `metg` draws efficiency against task length
    #[arg(long, value_name = "FILE", default_value_os_t = lab::plot_file())]
    plot: PathBuf,
    /// The `sng` to measure [default: the tarball's, or a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    sng: Option<PathBuf>,
    /// An older `sng`, whose daemon's CPU `feeding` compares with ours
    #[arg(long, value_name = "PATH")]
    older_sng: Option<PathBuf>,
    /// Where a second Open MPI is installed. Each row takes the faster of it and the one on PATH
    #[arg(long, value_name = "DIR")]
    second_mpi: Option<PathBuf>,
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
                plot::draw(&records, &lab::as_typed(&options.plot))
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
        if options.json { serde_json::to_string_pretty(&report)? } else { report.markdown()? };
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
