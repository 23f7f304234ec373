//! Commands that start and watch runs.

mod agent;
mod cluster;
mod farm;
mod join;
mod map;
mod pcheck;
mod printing;
mod profile_file;
mod program;
mod prun;
mod share;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

pub use profile_file::ProfileFile;
pub use prun::Prun;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an application, and wait for its end
    Prun {
        /// Record the run's calls and tasks in this file, for `sng report` and `sng model`
        #[arg(long, value_name = "FILE", conflicts_with = "debug")]
        profile: Option<PathBuf>,
        /// After a run with --master and --worker, print the CSL file that does the same
        #[arg(long, requires = "master", conflicts_with = "app")]
        print_csl: bool,
        /// Keep the run in this directory, so that the same command continues it after any kill.
        /// Implies --ft
        #[arg(long, value_name = "DIR", group = "recovers", conflicts_with = "debug")]
        #[arg(help_heading = "Recovery")]
        journal: Option<PathBuf>,
        /// Let more workers in: write this file, with which `sng join` adds them from any machine.
        /// Needs --stateless
        #[arg(long, value_name = "FILE", conflicts_with = "debug", help_heading = "Cluster")]
        join_file: Option<PathBuf>,
        #[command(flatten)]
        flags: Box<Prun>,
        #[command(flatten)]
        printing: printing::Printing,
    },
    /// Run a command for each item, or each line of input
    Map(Box<map::Map>),
    /// Be one of the modules of `sng map`
    #[command(hide = true, name = sng_map::MODULE_COMMAND)]
    MapModule {
        #[arg(trailing_var_arg = true)]
        args: Vec<OsString>,
    },
    /// Add workers to a run that has a join file, from this machine or allocation
    Join(join::Join),
    /// List, inspect, suspend, resume and kill your runs
    Pcheck(pcheck::Pcheck),
    /// Run another of these commands, with its standard streams encrypted
    #[command(hide = true)]
    Sealed {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Serve one host of a run, on standard input and output
    #[command(hide = true)]
    Agent,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Prun { profile, print_csl, journal, join_file, flags, printing } => {
                flags.run(profile, print_csl, (journal, join_file), &printing)
            }
            Self::Map(command) => command.run(),
            Self::MapModule { args } => sng_map::serve(&args).map(|()| ExitCode::SUCCESS),
            Self::Join(command) => command.run(),
            Self::Pcheck(command) => command.run(),
            Self::Sealed { args } => {
                let mut command = std::process::Command::new(std::env::current_exe()?);
                command.args(args);
                Ok(sng_agent::sealed::step::serve(command)?.into())
            }
            Self::Agent => agent::run(),
        }
    }
}
