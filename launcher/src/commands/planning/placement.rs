//! The flags that `conf` and `prun` share, and the reading that turns them into a plan.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;
use sng_hosts::disk::{find_csl, read_bounded};
use sng_hosts::{Source, scheduler};
use sng_plan::limits::MODULES;
use sng_plan::{Application, Home, Options, Override, Plan, Pool, Slots};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Placement")]
pub struct Placement {
    /// Workers [default: one per host line, allotted slot, or else local core]
    #[arg(short = 'n', value_name = "P")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MODULES as u64))]
    pub workers: Option<usize>,
    /// The factor of every module or of one, in place of the CSL file's
    #[arg(long, value_name = "[MODULE=]N")]
    pub factor: Vec<Override>,
    /// The threshold of every module or of one, in place of the CSL file's
    #[arg(long, value_name = "[MODULE=]N")]
    pub threshold: Vec<Override>,
    /// The hosts to use [default: the job's allocation, ~/.sng_hosts, or else this machine]
    #[arg(long, value_name = "FILE")]
    pub hosts: Option<PathBuf>,
    /// Give each host this many slots, or one per core
    #[arg(long, value_name = "N|cores")]
    pub per_host: Option<Slots>,
    /// Use only this machine, whatever hosts there are
    #[arg(long)]
    pub local: bool,
    /// Run the master beside a worker on another host, to spare a login node
    #[arg(long)]
    pub remote_master: bool,
    /// Set for a run that recovers.
    #[arg(skip)]
    pub home: Option<Home>,
    /// Set if `workers` comes from a journal.
    #[arg(skip)]
    pub is_resumed: bool,
}

/// A plan, and what it was made from, for planning again when more is known about the hosts.
pub struct Planned {
    /// The CSL file, as the user named it.
    pub csl: PathBuf,
    pub application: Application,
    pub pool: Pool,
    pub plan: Plan,
}

impl Placement {
    /// Plans `APP` or `APP.csl`, and prints any warnings.
    ///
    /// `None` means that a file has an error, which has been printed from its `FILE:LINE:COLUMN`
    /// on. The command then exits with status 1.
    pub fn plan(&self, app: &Path) -> anyhow::Result<Option<Planned>> {
        let planned = self.draft(app)?;
        for warning in planned.iter().flat_map(|planned| &planned.plan.warnings) {
            let _ = writeln!(io::stderr(), "sng: warning: {warning}");
        }
        Ok(planned)
    }

    /// The same without the placement's warnings, for a run that will plan again.
    pub fn draft(&self, app: &Path) -> anyhow::Result<Option<Planned>> {
        let csl = find_csl(app);
        let text = read_bounded(&csl)?;
        self.draft_text(csl, &text)
    }

    /// The same for `text`, as if it were the file `csl`.
    pub fn draft_text(&self, csl: PathBuf, text: &[u8]) -> anyhow::Result<Option<Planned>> {
        let planned = match self.read(csl, text) {
            Ok(planned) => planned,
            Err(error) => return print_diagnostic(error).map(|()| None),
        };
        for warning in &planned.application.warnings {
            let _ = writeln!(io::stderr(), "{warning}");
        }
        if let Some(warning) = scheduler::warning(&planned.pool) {
            let _ = writeln!(io::stderr(), "sng: warning: {warning}");
        }
        Ok(Some(planned))
    }

    fn read(&self, csl: PathBuf, text: &[u8]) -> anyhow::Result<Planned> {
        let application = Application::parse(&csl.to_string_lossy(), text)?;
        let pool = self.pool()?;
        let plan = Plan::new(&application, &pool, &self.options())?;
        Ok(Planned { csl, application, pool, plan })
    }

    /// Makes them those of a run that has this journal.
    pub fn follow(&mut self, journal: &sng_run::Journal) {
        self.home = Some(Home::Console);
        self.is_resumed = self.workers.is_none();
        self.workers = self.workers.or(journal.processors());
    }

    /// What these flags ask of a plan.
    pub fn options(&self) -> Options {
        Options {
            workers: self.workers,
            is_resumed: self.is_resumed,
            per_host: self.per_host,
            factor: self.factor.clone(),
            threshold: self.threshold.clone(),
            master_off_console: self.remote_master,
            home: self.home,
        }
    }

    /// The hosts that these flags choose.
    pub fn pool(&self) -> anyhow::Result<Pool> {
        self.source().pool()
    }

    /// Where they come from.
    pub fn source(&self) -> Source {
        if self.local { Source::Local } else { self.hosts.clone().into() }
    }
}

/// Prints an error in a file, which must start with its place, and passes any other error on.
fn print_diagnostic(error: anyhow::Error) -> anyhow::Result<()> {
    let diagnostic = error.downcast::<sng_plan::Diagnostic>()?;
    let _ = writeln!(io::stderr(), "{diagnostic}");
    Ok(())
}
