//! Commands that start and watch runs.

mod agent;
mod pcheck;
mod prun;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an application, and wait for its end
    Prun(prun::Prun),
    /// List, inspect, suspend, resume and kill your runs
    Pcheck(pcheck::Pcheck),
    /// Serve one host of a run, on standard input and output
    #[command(hide = true)]
    Agent,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Prun(command) => command.run(),
            Self::Pcheck(command) => command.run(),
            Self::Agent => agent::run(),
        }
    }
}
