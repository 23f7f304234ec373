//! `sng prun`.

use std::io::{self, IsTerminal, Write};
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow};
use sng_join::JoinFile;
use sng_plan::Home;
use sng_run::limits::{CRASHES, GRACE_TIME};
use sng_run::{Job, Journal, Recovery, Run};

use super::cluster::Cluster;
use super::farm::Farm;
use super::printing::Printing;
use super::profile_file::ProfileFile;
use super::share::ShareFlags;
use crate::commands::output::print;
use crate::commands::planning::Placement;
use crate::commands::times;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
Exit status: 0 the work was done, 1 bad CSL file, setting or journal, 2 bad command line,
3 a module failed, 4 something could not start, 5 a daemon, a host or data was lost,
6 the modules are deadlocked, 128 + N stopped by signal N")]
pub struct Prun {
    /// The application: its CSL file, with or without `.csl`
    #[arg(required_unless_present_any = ["master", "worker"])]
    app: Option<PathBuf>,
    /// Start only the objects, on this machine, for modules that you start by hand
    #[arg(value_name = "debug", value_parser = ["debug"], hide_possible_values = true)]
    #[arg(conflicts_with = "transport")]
    debug: Option<String>,
    /// Start the modules in this directory [default: the current one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// How modules reach the objects
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    transport: Transport,
    /// Speed up short tasks across hosts: puts return at once, and tasks are sent ahead
    #[arg(long)]
    batch: bool,
    /// Pin each worker to its share of the cores, and each other process to one
    #[arg(long)]
    bind: bool,
    /// The most that a host's spaces hold, such as 512M or 8G [default: half of the host's memory]
    #[arg(long, value_name = "SIZE", value_parser = sng_run::parse_size)]
    memory: Option<u64>,
    /// The time that a stopped module, or a process that a module leaves behind, has to finish
    #[arg(long, value_name = "TIME", value_parser = times::seconds)]
    #[arg(default_value_t = GRACE_TIME.as_secs_f64())]
    grace: f64,
    #[command(flatten)]
    farm: Farm,
    #[command(flatten)]
    pub placement: Placement,
    #[command(flatten)]
    share: ShareFlags,
    #[command(flatten)]
    recovery: Tolerance,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recovery")]
#[command(group = clap::ArgGroup::new("recovers").multiple(true))]
struct Tolerance {
    /// Replace modules that die or lose their host, by replaying their calls (also -ft)
    #[arg(long, group = "recovers", conflicts_with = "debug")]
    ft: bool,
    /// Declare that workers keep nothing from task to task, so that a replacement skips the
    /// finished ones. Implies --ft
    #[arg(long, group = "recovers", conflicts_with = "debug")]
    stateless: bool,
    /// Let a replacement put other bytes than its predecessor, such as padding or times
    #[arg(long, requires = "recovers")]
    values_may_differ: bool,
    /// Take a worker's status 0 for a crash, and only that of `cnf_term` for success
    #[arg(long, requires = "recovers", hide = true)]
    workers_must_term: bool,
    /// Fail the run when one task has crashed its worker this many times
    #[arg(long, value_name = "N", requires = "recovers", default_value_t = CRASHES)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    max_crashes: u16,
    /// Treat a task that computes for longer than this as a crash [default: no limit]
    #[arg(long, value_name = "SECONDS", requires = "recovers", value_parser = parse_seconds)]
    task_timeout: Option<Duration>,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.trim().parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    time.filter(|it| !it.is_zero()).ok_or("expected a number of seconds above 0")
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Transport {
    /// The fastest way
    #[default]
    Auto,
    /// As if the modules were on another host than the objects
    Tcp,
}

impl Prun {
    pub fn run(
        mut self,
        profile: Option<PathBuf>,
        print_csl: bool,
        (directory, join_file): (Option<PathBuf>, Option<PathBuf>),
        printing: &Printing,
    ) -> anyhow::Result<ExitCode> {
        if self.debug.is_some() {
            self.placement.local = true;
            self.placement.workers.get_or_insert(1);
        }
        let farm = self.farm.clone();
        let directory = directory.map(path::absolute).transpose()?;
        let mut journal = directory.as_deref().map(Journal::open).transpose()?;
        journal.iter().for_each(|journal| self.placement.follow(journal));
        let Some(mut job) = self.job()? else { return Ok(ExitCode::FAILURE) };
        job.recovery.iter_mut().for_each(|recovery| recovery.journal.clone_from(&directory));
        if join_file.is_some() {
            job.allow_joining().map_err(|reason| anyhow!("--join-file: {reason}"))?;
        }
        if let Some(journal) = &mut journal {
            journal.admit(&job, io::stdin().is_terminal())?;
        }
        let mut terminal = printing.terminal(&job.plan)?;
        if let Some(journal) = &journal
            && journal.recall(&job, io::stdin(), &mut terminal)?
        {
            let _ = writeln!(io::stderr(), "sng: {}", journal.finished_notice());
            return Ok(ExitCode::SUCCESS);
        }
        let mut run = Run::new(job).with_input(terminal.input());
        if let Some(journal) = journal {
            run = run.with_journal(journal);
        }
        if let Some(path) = join_file {
            let context = || format!("cannot write the join file {}", path.display());
            run = run.with_join_file(JoinFile::claim(path.clone()).with_context(context)?);
        }
        if let Some(path) = profile {
            let file = ProfileFile::create(path.clone())?;
            run = run.with_profile(path::absolute(path)?, |profile| file.save(profile));
        }
        sng_run::forward_signals(run.handle())?;
        let outcome = run.execute(terminal)?;
        if print_csl {
            print(|out| write!(out, "{}", farm.csl(&outcome.named)))?;
        }
        Ok(outcome.verdict.status().into())
    }

    /// What the flags ask for. `None` means that a file has an error, which has been printed.
    pub fn job(mut self) -> anyhow::Result<Option<Job>> {
        let Tolerance {
            ft,
            stateless,
            values_may_differ,
            workers_must_term,
            max_crashes,
            task_timeout,
        } = self.recovery;
        self.placement.home = self.placement.home.or((ft || stateless).then_some(Home::WithFirst));
        let planned = match &self.app {
            Some(app) => self.placement.draft(app)?,
            None => self
                .placement
                .draft_text(self.farm.file_name().into(), self.farm.blank_csl().as_bytes())?,
        };
        let Some(planned) = planned else { return Ok(None) };
        let mut job = self.cluster.job(planned, self.placement.options(), self.share, self.cwd)?;
        job.spare_spaces = self.app.is_none();
        job.batch = self.batch;
        job.recovery = job.recovery.filter(|_| self.debug.is_none()).map(|defaults| Recovery {
            crashes: max_crashes.into(),
            task_time: task_timeout,
            is_stateless: stateless,
            values_may_differ,
            workers_must_term,
            ..defaults
        });
        job.grace = Duration::from_secs_f64(self.grace);
        job.bind = self.bind;
        job.debug = self.debug.is_some();
        job.memory_limit = self.memory;
        job.transport = match self.transport {
            Transport::Auto => sng_run::Transport::Auto,
            Transport::Tcp => sng_run::Transport::Tcp,
        };
        Ok(Some(job))
    }
}
