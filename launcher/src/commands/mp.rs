//! `sng mp`.

use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgMatches, FromArgMatches, Subcommand};
use sng_console::{Server, Settings};
use sng_plan::{Application, Plan};

use super::output::print;
use super::planning::Placement;
use super::running;

#[derive(clap::Args)]
pub struct Mp {
    /// Where the CSL files are
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// The port to listen on, on loopback [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The hosts [default: the job's allocation, ~/.sng_hosts, or else this machine]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
}

impl Mp {
    pub fn run(self) -> Result<ExitCode> {
        let commands = running::Command::augment_subcommands(clap::Command::new("sng"));
        let server = Server::bind(Settings {
            directory: self.directory,
            port: self.port.unwrap_or(0),
            prun: commands.find_subcommand("prun").context("there is no prun")?.clone(),
            hosts: self.hosts.map(path::absolute).transpose()?,
            place,
        })?;
        let address = server.address()?;
        let advice = "Open that address. Ctrl-C ends the console, and the runs started from it.";
        print(|out| writeln!(out, "{address}\n{advice}"))?;
        server.serve().map(|()| ExitCode::SUCCESS)
    }
}

fn place(application: &Application, flags: &ArgMatches) -> Result<Plan> {
    let placement = Placement::from_arg_matches(flags)?;
    Ok(Plan::new(application, &placement.pool()?, &placement.options())?)
}
