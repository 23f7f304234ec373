//! `sng conf`: the graph and the placement, for people, for programs or for Graphviz.

mod dot;
mod json;
mod text;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use sng_plan::{PlacedKind, Plan, Process};

use super::{Placement, print};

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

/// The processes of each module, in the application's order.
fn modules(plan: &Plan) -> impl Iterator<Item = &[Process]> {
    plan.processes.chunk_by(|one, next| Arc::ptr_eq(&one.module, &next.module))
}

fn kind_name(kind: &PlacedKind) -> &'static str {
    match kind {
        PlacedKind::Space => "space",
        PlacedKind::Pipe { .. } => "pipe",
        PlacedKind::File { .. } => "file",
    }
}

/// An absolute name stands as given.
fn joined(directory: Option<&str>, name: &str) -> String {
    Path::new(directory.unwrap_or("")).join(name).to_string_lossy().into()
}

fn file_path(kind: &PlacedKind) -> Option<String> {
    match kind {
        PlacedKind::File { physical, directory, .. } => {
            Some(joined(directory.as_deref(), physical))
        }
        _ => None,
    }
}
