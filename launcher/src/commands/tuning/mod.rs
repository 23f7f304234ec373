//! Commands that predict and search for the best settings.

mod model;
mod tune;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Predict time and speed-up, from profiles or from costs given by hand
    Model(Box<model::Predict>),
    /// Find the best factor, threshold or number of workers, in a few runs
    Tune(Box<tune::Tune>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Model(command) => command.run().map(|()| ExitCode::SUCCESS),
            Self::Tune(command) => command.run(),
        }
    }
}
