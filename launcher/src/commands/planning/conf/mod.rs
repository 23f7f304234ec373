//! `sng conf`: the graph and the placement, for people, for programs or for Graphviz.

mod dot;
mod json;
mod parts;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use super::Placement;
use crate::commands::output::print;

#[derive(clap::Args)]
pub struct Conf {
    /// The CSL file, with or without its .csl
    file: PathBuf,
    /// Print one JSON document
    #[arg(long, conflicts_with = "dot")]
    json: bool,
    /// Print the graph for Graphviz
    #[arg(long)]
    dot: bool,
    #[command(flatten)]
    placement: Placement,
}

impl Conf {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Some(planned) = self.placement.plan(&self.file)? else { return Ok(ExitCode::FAILURE) };
        print(|out| match (self.json, self.dot) {
            (true, _) => json::write(out, &planned),
            (_, true) => dot::write(out, &planned),
            _ => text::write(out, &planned),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
