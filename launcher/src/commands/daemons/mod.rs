//! The data daemons.

mod fah;
mod tsh;

use std::process::ExitCode;

#[derive(clap::Parser)]
pub enum Command {
    /// Run one stand-alone tuple space that speaks the classic protocol
    Tsh(tsh::Args),
    /// Serve the file objects of a run
    #[command(hide = true)]
    Fah(fah::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Tsh(args) => args.run(),
            Self::Fah(args) => args.run(),
        }
    }
}
