//! `sng`, the one Synergy command: arguments and printing. The work is in the other crates.

mod commands;

use std::process::ExitCode;

use clap::Parser;

/// Runs plain sequential programs together, through tuple spaces, pipes and files.
#[derive(Parser)]
#[command(name = "sng", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Arguments::parse().command.run().unwrap_or_else(|error| {
        eprintln!("sng: {error:#}");
        ExitCode::FAILURE
    })
}
