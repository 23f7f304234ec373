//! `sng fah`.

use std::os::fd::AsFd;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// Serve a run, on the orders of the agent at standard input.
    #[arg(long, required = true)]
    managed: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        fah::serve(std::io::stdin().as_fd().try_clone_to_owned()?.into())?;
        Ok(ExitCode::SUCCESS)
    }
}
