//! `sng pcheck`.

mod live;
mod matching;
mod text;

use std::io::{self, ErrorKind, IsTerminal};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use serde_json::json;
use sng_watch::{self as watch, Control, Snapshot, Summary};

use self::matching::{matching, no_such_run};
use crate::commands::output::print;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").conflicts_with_all(["json", "plain"]))]
pub struct Pcheck {
    /// An application's name or a run's id [default: all your runs]
    run: Option<String>,
    /// Print once, even on a terminal
    #[arg(long)]
    plain: bool,
    /// Print once, as JSON
    #[arg(long, conflicts_with = "plain")]
    json: bool,
    /// Stop the run's modules on all its hosts
    #[arg(long, group = "action")]
    suspend: bool,
    /// Let a suspended run go on
    #[arg(long, group = "action")]
    resume: bool,
    /// End the run, and wait until nothing is left of it
    #[arg(long, group = "action")]
    kill: bool,
    /// Kill one of the run's processes, such as worker3
    #[arg(long, value_name = "NAME", group = "action")]
    kill_process: Option<String>,
    /// Act on every run that matches, and not on just one
    #[arg(long, requires = "action")]
    all: bool,
}

impl Pcheck {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let wanted = self.run.as_deref();
        let runs = matching(wanted)?;
        if let Some(control) = self.control() {
            self.act(&runs, &control)?;
        } else if self.json {
            let document = json!({ "format": 1, "runs": inspect(&runs)? });
            print(|out| writeln!(out, "{document:#}"))?;
        } else if runs.is_empty() && wanted.is_some() {
            bail!(no_such_run(wanted));
        } else if !self.plain && is_on_a_screen() {
            live::show(wanted)?;
        } else if wanted.is_some() {
            let pages = inspect(&runs)?.into_iter().map(|run| text::details(&run).join("\n"));
            print(|out| writeln!(out, "{}", pages.collect::<Vec<_>>().join("\n\n")))?;
        } else {
            print(|out| writeln!(out, "{}", text::list(&runs).join("\n")))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn control(&self) -> Option<Control> {
        let flags = [
            self.suspend.then_some(Control::Suspend),
            self.resume.then_some(Control::Resume),
            self.kill.then_some(Control::Kill),
            self.kill_process.clone().map(Control::KillProcess),
        ];
        flags.into_iter().flatten().next()
    }

    fn act(&self, runs: &[Summary], control: &Control) -> anyhow::Result<()> {
        let wanted = self.run.as_deref();
        ensure!(wanted.is_some() || self.all, "name an application or a run's id, or give --all");
        ensure!(!runs.is_empty() || wanted.is_none(), no_such_run(wanted));
        let ids = Vec::from_iter(runs.iter().map(|run| run.id.as_str())).join(", ");
        ensure!(
            runs.len() == 1 || self.all,
            "several runs match; name one of {ids}, or give --all"
        );
        let mut failures = Vec::new();
        for run in runs {
            match watch::control(&run.id, control.clone()) {
                Ok(()) => print(|out| writeln!(out, "{}", text::done(control, run)))?,
                Err(error) => failures.push(error.to_string()),
            }
        }
        ensure!(failures.is_empty(), failures.join("; "));
        Ok(())
    }
}

fn is_on_a_screen() -> bool {
    let is_dumb = std::env::var_os("TERM").is_none_or(|name| name == "dumb");
    io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb
}

/// Runs that have ended meanwhile are left out.
fn inspect(runs: &[Summary]) -> io::Result<Vec<Snapshot>> {
    let snapshots = runs.iter().map(|run| watch::inspect(&run.id));
    snapshots.filter(|it| !it.as_ref().is_err_and(|it| it.kind() == ErrorKind::NotFound)).collect()
}
