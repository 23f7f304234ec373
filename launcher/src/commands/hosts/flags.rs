//! The flags that several of these commands share.

use std::path::PathBuf;
use std::time::Duration;

use sng_hosts::Source;
use sng_hosts::file::Target;
use sng_hosts::fleet::Fleet;
use sng_run::limits::HOST_TIME;

/// Those of a command that edits the hosts file.
#[derive(clap::Args)]
pub struct FileFlag {
    /// The hosts file [default: ~/.sng_hosts]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
}

impl FileFlag {
    pub fn file(&self) -> Target {
        Target(self.hosts.clone())
    }
}

/// Those of a command that visits hosts.
#[derive(clap::Args)]
pub struct FleetFlags {
    /// The hosts [default: the job's allocation, ~/.sng_hosts, or else this machine]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// How long a host may be silent before it counts as down
    #[arg(long, value_name = "SECONDS", default_value_t = HOST_TIME.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    host_timeout: u64,
}

impl FleetFlags {
    pub fn of(hosts: PathBuf) -> Self {
        Self { hosts: Some(hosts), host_timeout: HOST_TIME.as_secs() }
    }

    pub fn fleet(&self, deselected_too: bool) -> anyhow::Result<Fleet> {
        let source = Source::from(self.hosts.clone());
        let pool = source.pool_of(|entry| entry.selected || deselected_too)?;
        Ok(Fleet::new(pool, Duration::from_secs(self.host_timeout))?)
    }
}
