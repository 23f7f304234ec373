//! Commands on hosts files, and those that visit hosts.

mod add;
mod choose;
mod cid;
mod dialogue;
mod doctor;
mod flags;
mod fleet;
mod listing;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use sng_hosts::edit::Action;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a host to the hosts file
    Addhost(add::Addhost),
    /// Deselect or delete a host's line
    Delhost(choose::Delhost),
    /// Fill the hosts file from /etc/hosts
    Shosts(add::Shosts),
    /// List, select and deselect host lines
    Chosts(choose::Chosts),
    /// Delete host lines
    Dhosts(choose::Lines),
    /// Select host lines again
    Uhost(choose::Lines),
    /// Set the file-system tag of host lines
    Sfs(choose::Sfs),
    /// Say what works on each host, and how to mend what does not
    Doctor(doctor::Doctor),
    /// Show each host's state, cores, load, free memory and speed
    Cds(fleet::Cds),
    /// Start a standing agent on each host, for runs that start faster
    Sds(flags::FleetFlags),
    /// Stop the standing agents, and the runs that they serve
    Kds(flags::FleetFlags),
    /// Be your standing agent on this host
    Cid(cid::Cid),
    /// Run a shell through a standing agent
    #[command(hide = true)]
    Dial { agent: SocketAddr },
    /// Answer questions about this host, on standard input and output
    #[command(hide = true)]
    Examine,
    /// Be a module of the run that `doctor` makes
    #[command(hide = true)]
    Trial { file: Option<PathBuf> },
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Addhost(command) => command.run()?,
            Self::Delhost(command) => command.run()?,
            Self::Shosts(command) => command.run()?,
            Self::Chosts(command) => command.run()?,
            Self::Dhosts(lines) => lines.apply(Action::Delete)?,
            Self::Uhost(lines) => lines.apply(Action::Select)?,
            Self::Sfs(command) => command.run()?,
            Self::Examine => sng_agent::examination::serve(io::stdin().lock(), io::stdout())?,
            Self::Trial { file } => sng_hosts::doctor::modules::run(file)?,
            Self::Doctor(command) => return command.run(),
            Self::Cds(command) => return command.run(),
            Self::Sds(flags) => return fleet::start_agents(&flags),
            Self::Kds(flags) => return fleet::stop_agents(&flags),
            Self::Cid(command) => return command.run(),
            Self::Dial { agent } => return cid::dial(agent),
        }
        Ok(ExitCode::SUCCESS)
    }
}
