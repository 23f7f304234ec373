//! The data daemons.

mod tsh;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run one stand-alone tuple space that speaks the classic protocol
    Tsh(tsh::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Tsh(args) => args.run(),
        }
    }
}
