//! `sng prun`.

use std::path::{self, PathBuf};
use std::process::ExitCode;

use sng_run::{Job, Run, Terminal};

use crate::commands::planning::Placement;

#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 the work was done, 1 bad CSL file or setting, 2 bad command line,
3 a module failed, 4 something could not start, 5 a daemon, a host or data was lost,
128 + N stopped by signal N")]
pub struct Prun {
    /// The application: its CSL file, with or without `.csl`
    app: PathBuf,
    /// Start the modules in this directory [default: the current one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// How modules reach the objects
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    transport: Transport,
    /// The most that a daemon may hold, such as 512M or 8G [default: half of the host's memory]
    #[arg(long, value_name = "SIZE", value_parser = sng_run::parse_size)]
    memory: Option<u64>,
    #[command(flatten)]
    placement: Placement,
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
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Some(planned) = self.placement.plan(&self.app)? else { return Ok(ExitCode::FAILURE) };
        let mut job = Job::new(planned.plan, &planned.csl)?;
        if let Some(directory) = self.cwd {
            job.working_directory = path::absolute(directory)?;
        }
        job.memory_limit = self.memory;
        job.transport = match self.transport {
            Transport::Auto => sng_run::Transport::Auto,
            Transport::Tcp => sng_run::Transport::Tcp,
        };
        let terminal = Terminal::new(&job.plan.name);
        let run = Run::new(job).with_input(terminal.input());
        sng_run::forward_signals(run.handle())?;
        Ok(run.execute(terminal)?.verdict.status().into())
    }
}
