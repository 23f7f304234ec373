//! `sng map`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use sng_map::{Console, Halt, Input, Presentation, Records, Settings, Template};
use sng_plan::Slots;
use sng_run::limits::GRACE_TIME;
use sng_run::{Job, Journal, Terminal};

use super::cluster::Cluster;
use super::share::ShareFlags;
use crate::commands::planning::Placement;
use crate::commands::times;

#[derive(clap::Args)]
#[group(skip)]
#[command(override_usage = "sng map [OPTIONS] COMMAND... [::: ITEM... | :::: FILE]")]
#[command(mut_arg("factor", |it| it.hide(true)), mut_arg("threshold", |it| it.hide(true)))]
#[command(after_help = "\
In COMMAND, {} is the item, {.} that without its extension, {/} its file name, {//} its folder,
{/.} its file name without the extension, {#} its number, and {%} that of the worker.
With none of these, the item comes last. No shell reads COMMAND. For one, write:
  sng map sh -c 'gzip < \"$1\" > \"$1.gz\"' _ {} ::: *.txt

Exit status: 0 every item succeeded, 1 bad input, setting or journal, 2 bad command line,
3 an item failed, 4 something could not start, 5 a daemon, a host or data was lost,
128 + N stopped by signal N")]
pub struct Map {
    /// The command. Its items are the words after `:::`, or the lines of a file or of standard input
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    words: Vec<OsString>,
    /// Run this many commands at a time on each host, as --per-host does
    #[arg(short, long, value_name = "N", short_alias = 'P', alias = "max-procs")]
    #[arg(conflicts_with = "per_host", value_parser = jobs)]
    jobs: Option<Slots>,
    /// Read the items from this file
    #[arg(short, long, value_name = "FILE")]
    arg_file: Option<PathBuf>,
    /// Items end in NUL, as those of `find -print0` do, and not in a newline
    #[arg(short = '0', long)]
    null: bool,
    /// Skip the items that are empty or all blanks
    #[arg(short = 'r', long)]
    no_run_if_empty: bool,
    /// Have this text stand for the item, in place of {}
    #[arg(short = 'I', value_name = "TEXT", default_value = "{}", hide_default_value = true)]
    #[arg(value_parser = OsStringValueParser::new().try_map(not_empty))]
    placeholder: OsString,
    /// Take words such as `>`, `|` and `{1}` for plain arguments, and do not refuse them
    #[arg(short, long)]
    quote: bool,
    /// Print the commands, and run none
    #[arg(long, alias = "dryrun", conflicts_with_all = ["journal", "joblog", "failed"])]
    dry_run: bool,
    /// Start the commands in this directory [default: the current one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Pin each command to its share of the cores
    #[arg(long)]
    bind: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    failures: Failures,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    share: ShareFlags,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Output")]
struct Output {
    /// Print the outputs in the order of the items
    #[arg(short, long)]
    keep_order: bool,
    /// Start each line with its item and a tab
    #[arg(long)]
    tag: bool,
    /// Count the items ahead, and show a progress bar with the time left
    #[arg(long, aliases = ["eta", "progress"])]
    bar: bool,
    /// Log each item's host, time and status in this file. +FILE appends
    #[arg(long, value_name = "FILE", alias = "jl")]
    joblog: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Failures")]
struct Failures {
    /// Try an item up to this many times in all
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    retries: u32,
    /// End a command that runs for longer, such as 90 or 10m, and all that it has started
    #[arg(long, value_name = "TIME", value_parser = times::positive_seconds)]
    timeout: Option<f64>,
    /// Give up the remaining items: now or soon, with fail=N, success=N or done=N
    #[arg(long, value_name = "WHEN,WHY", default_value_t, alias = "halt-on-error")]
    halt: Halt,
    /// Write the items that failed to this file, as the input of another try
    #[arg(long, value_name = "FILE")]
    failed: Option<PathBuf>,
    /// Keep the run in this directory, so that the same command continues it after any kill
    #[arg(long, value_name = "DIR")]
    journal: Option<PathBuf>,
    /// The time that commands have to finish when the run is stopped
    #[arg(long, value_name = "TIME", value_parser = times::seconds)]
    #[arg(default_value_t = GRACE_TIME.as_secs_f64())]
    grace: f64,
}

/// To GNU parallel, `+1` is one more than the cores.
fn jobs(text: &str) -> Result<Slots, String> {
    if text.starts_with('+') {
        Err("expected a number with no sign, or `cores`".into())
    } else {
        text.parse()
    }
}

fn not_empty(text: OsString) -> Result<OsString, &'static str> {
    if text.is_empty() { Err("it cannot be empty") } else { Ok(text) }
}

fn refuse(reason: &str) -> ! {
    clap::Error::raw(ErrorKind::InvalidValue, format!("{reason}\n")).exit()
}

impl Map {
    pub fn run(mut self) -> anyhow::Result<ExitCode> {
        let (words, source) =
            sng_map::split_source(std::mem::take(&mut self.words), self.arg_file.take())
                .unwrap_or_else(|it| refuse(&it));
        let template = Template::new(words, self.placeholder.clone().into_vec());
        template.check(self.quote).unwrap_or_else(|it| refuse(&it));
        if !(self.placement.factor.is_empty() && self.placement.threshold.is_empty()) {
            refuse("chunks tune themselves, so there is no factor or threshold");
        }
        if self.failures.failed.is_some() && !self.null && source.has_newline() {
            refuse("an item has a newline, so --failed would list it as two. Give -0");
        }
        let (mut terminal, delimiter) = (Terminal::new("map"), if self.null { 0 } else { b'\n' });
        let mut input = Input::open(source, delimiter, self.no_run_if_empty, &mut terminal)?;
        let settings = Settings {
            template,
            delimiter: input.delimiter,
            tries: self.failures.retries,
            timeout: self.failures.timeout.map(Duration::from_secs_f64),
            halt: self.failures.halt,
            is_dry_run: self.dry_run,
        };
        let directory = self.failures.journal.as_ref().map(path::absolute).transpose()?;
        let mut journal = directory.as_deref().map(Journal::open).transpose()?;
        journal.iter().for_each(|journal| self.placement.follow(journal));
        let (Output { keep_order, tag, bar, .. }, joblog) =
            (self.output.clone(), self.output.joblog.take());
        let failed = self.failures.failed.take();
        let Some(mut job) = self.job(&settings)? else { return Ok(ExitCode::FAILURE) };
        job.recovery.iter_mut().for_each(|recovery| recovery.journal.clone_from(&directory));
        journal.iter_mut().try_for_each(|journal| journal.admit(&job, input.is_typed))?;
        let presentation = Presentation {
            keeps_order: keep_order || settings.is_dry_run,
            tags: tag,
            has_bar: bar,
            records: Records::open(joblog.as_deref(), failed.as_deref(), delimiter, &input)?,
            total: input.total.clone(),
        };
        if bar {
            input = input.count_ahead()?;
        }
        let console = Console::new(settings, presentation, terminal);
        Ok(sng_map::execute(job, journal, input, console)?.into())
    }

    /// `None` means that a file has an error, which has been printed.
    fn job(mut self, settings: &Settings) -> anyhow::Result<Option<Job>> {
        self.placement.per_host = self.jobs.or(self.placement.per_host);
        self.placement.local |= self.dry_run;
        let sng = std::env::current_exe()?;
        let csl = sng_map::csl(sng.file_name().unwrap_or_default(), settings);
        let planned = self.placement.draft_text(sng.with_file_name("map.csl"), csl.as_bytes())?;
        let Some(planned) = planned else { return Ok(None) };
        let mut job = self.cluster.job(planned, self.placement.options(), self.share, self.cwd)?;
        job.command = sng_map::own_program(settings, &job.working_directory);
        (job.bind, job.grace) = (self.bind, Duration::from_secs_f64(self.failures.grace));
        Ok(Some(job))
    }
}
