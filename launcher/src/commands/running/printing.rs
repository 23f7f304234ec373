//! The flags for what becomes of a run's output.

use std::path::PathBuf;

use anyhow::Context;
use sng_plan::Plan;
use sng_run::{Logs, Terminal};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Printing {
    /// Leave out the closing line
    #[arg(long)]
    quiet: bool,
    /// Start each line with the name of the module that printed it
    #[arg(long)]
    tag: bool,
    /// Also write what each module prints to DIR/NAME.log
    #[arg(long, value_name = "DIR", conflicts_with = "debug")]
    output: Option<PathBuf>,
}

impl Printing {
    /// With `--output`, this renames an earlier run's logs.
    pub fn terminal(&self, plan: &Plan) -> anyhow::Result<Terminal> {
        let open = |directory: &PathBuf| {
            let context = || format!("cannot keep logs in {}", directory.display());
            Logs::open(directory, plan).with_context(context)
        };
        let mut terminal = Terminal::new(&plan.name);
        terminal.logs = self.output.as_ref().map(open).transpose()?;
        (terminal.is_quiet, terminal.tags) = (self.quiet, self.tag);
        Ok(terminal)
    }
}
