//! Commands on CSL files and host files.

mod placement;

use std::process::ExitCode;

pub use placement::{Placement, Planned};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
