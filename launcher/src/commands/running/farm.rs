//! A master and its workers, wired without a CSL file.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use clap::builder::{OsStringValueParser, TypedValueParser};
use sng_plan::csl_string;

use super::program;

/// The spaces that such a run may open.
const SPACES: usize = 32;

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Without a CSL file")]
pub struct Farm {
    /// Run this program once, connected to every space that either program opens
    #[arg(long, value_name = "PROGRAM", requires = "worker", conflicts_with = "app")]
    #[arg(value_parser = OsStringValueParser::new().try_map(|it| program::parse("--master", it)))]
    master: Option<OsString>,
    /// Run P copies of this program, connected to the same spaces
    #[arg(long, value_name = "PROGRAM", requires = "master", conflicts_with = "app")]
    #[arg(value_parser = OsStringValueParser::new().try_map(|it| program::parse("--worker", it)))]
    worker: Option<OsString>,
    /// Arguments for both programs
    #[arg(last = true, value_name = "ARGUMENTS", requires = "master", conflicts_with = "app")]
    arguments: Vec<OsString>,
}

impl Farm {
    /// The name of the file that it stands for, which is that of the master.
    pub fn file_name(&self) -> String {
        let stem = self.master.as_ref().and_then(|master| Path::new(master).file_stem());
        format!("{}.csl", stem.unwrap_or("farm".as_ref()).display())
    }

    /// What is run, before any space has a name.
    pub fn blank_csl(&self) -> String {
        self.csl(&(1..=SPACES).map(|number| format!("spare{number}")).collect::<Vec<_>>())
    }

    pub fn csl(&self, spaces: &[String]) -> String {
        let [master, worker] = [&self.master, &self.worker]
            .map(|program| csl_string(program.as_deref().unwrap_or_default()));
        let mut arguments = String::new();
        for (number, argument) in (1..).zip(&self.arguments) {
            let _ = write!(arguments, " p{number} = {}", csl_string(argument));
        }
        let own = if arguments.is_empty() {
            String::new()
        } else {
            format!(" ({})", arguments.trim_start())
        };
        let spaces: Vec<_> = spaces.iter().map(|name| format!("{name} (type = ts)")).collect();
        let between = if spaces.is_empty() {
            ";\n".into()
        } else {
            format!("\n  -> f: {}\n  -> ", spaces.join(", "))
        };
        format!(
            "configuration: {};\n\nm: master = {master}{own}{between}m: worker = {worker} (type = slave{arguments});\n",
            csl_string(self.file_name().trim_end_matches(".csl")),
        )
    }
}
