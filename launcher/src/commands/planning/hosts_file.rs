//! The flag of every command that edits the hosts file.

use std::path::PathBuf;

use sng_hosts::file::Target;

#[derive(clap::Args)]
pub struct HostsFlag {
    /// The hosts file [default: ~/.sng_hosts]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
}

impl HostsFlag {
    pub fn file(&self) -> Target {
        Target(self.hosts.clone())
    }
}
