//! Commands that start and watch runs.

mod agent;
mod prun;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an application, and wait for its end
    Prun(prun::Prun),
    /// Serve one host of a run, on standard input and output
    #[command(hide = true)]
    Agent,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Prun(command) => command.run(),
            Self::Agent => agent::run(),
        }
    }
}
