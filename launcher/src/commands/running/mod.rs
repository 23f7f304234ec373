//! Commands that start and watch runs.

mod agent;
mod cid;
mod doctor;
mod farm;
mod fleet;
mod pcheck;
mod profile_file;
mod prun;
mod trial;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

pub use profile_file::ProfileFile;
pub use prun::Prun;

pub use fleet::print_states;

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
        #[command(flatten)]
        flags: Box<Prun>,
    },
    /// List, inspect, suspend, resume and kill your runs
    Pcheck(pcheck::Pcheck),
    /// Say what works on each host, and how to mend what does not
    Doctor(doctor::Doctor),
    /// Show each host's state, cores, load, free memory and speed
    Cds(fleet::Cds),
    /// Start a standing agent on each host, for runs that start faster
    Sds(fleet::Hosts),
    /// Stop the standing agents, and the runs that they serve
    Kds(fleet::Hosts),
    /// Be your standing agent on this host
    Cid(cid::Cid),
    /// Run a shell through a standing agent
    #[command(hide = true)]
    Dial { agent: SocketAddr },
    /// Run another of these commands, with its standard streams encrypted
    #[command(hide = true)]
    Sealed {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Answer questions about this host, on standard input and output
    #[command(hide = true)]
    Examine,
    /// Be a module of the run that `doctor` makes
    #[command(hide = true)]
    Trial { file: Option<PathBuf> },
    /// Serve one host of a run, on standard input and output
    #[command(hide = true)]
    Agent,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Prun { profile, print_csl, journal, flags } => {
                flags.run(profile, print_csl, journal)
            }
            Self::Pcheck(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Cds(command) => command.run(),
            Self::Sds(hosts) => hosts.start_agents(),
            Self::Kds(hosts) => hosts.stop_agents(),
            Self::Cid(command) => command.run(),
            Self::Dial { agent } => cid::dial(agent),
            Self::Sealed { args } => {
                let mut command = std::process::Command::new(std::env::current_exe()?);
                command.args(args);
                Ok(sng_agent::sealed::step::serve(command)?.into())
            }
            Self::Examine => {
                sng_agent::examination::serve(io::stdin().lock(), io::stdout())?;
                Ok(ExitCode::SUCCESS)
            }
            Self::Trial { file } => trial::run(file),
            Self::Agent => agent::run(),
        }
    }
}
