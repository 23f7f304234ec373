//! The flags for a run's hosts and their network.

use std::io;
use std::ops::RangeInclusive;
use std::path::{self, PathBuf};
use std::time::Duration;

use sng_plan::Options;
use sng_run::{Job, Network, Planning};

use super::share::ShareFlags;
use crate::commands::planning::Planned;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Cluster {
    /// Give a host no more workers than fit in its free memory, at this size each
    #[arg(long, value_name = "SIZE", value_parser = sng_run::parse_size)]
    mem_per_worker: Option<u64>,
    /// Send this file or folder with the programs, to the same relative path. May be repeated
    #[arg(long, value_name = "PATH")]
    stage: Vec<PathBuf>,
    /// The TCP ports that daemons may listen on [default: any]
    #[arg(long, value_name = "LOW..HIGH", value_parser = sng_run::parse_ports)]
    ports: Option<RangeInclusive<u16>>,
    /// The network between the hosts, such as ib0 or 10.1.0.0/16 [default: the first that works]
    #[arg(long, value_name = "NAME|NETWORK")]
    interface: Option<Network>,
    /// Do not encrypt tuples, pipes and files between hosts. Hosts still prove who they are
    #[arg(long)]
    no_encrypt: bool,
    /// How long a host may be silent before it counts as down or lost [default: 20 for its login,
    /// then 12]
    #[arg(long, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    host_timeout: Option<u64>,
}

impl Cluster {
    /// The job for a plan that was made with `options`, whose modules start in `directory`.
    pub fn job(
        self,
        planned: Planned,
        options: Options,
        share: ShareFlags,
        directory: Option<PathBuf>,
    ) -> io::Result<Job> {
        let mut job = Job::new(planned.plan, &planned.csl)?;
        let mut planning = Planning::new(planned.application, planned.pool, options);
        planning.worker_memory = self.mem_per_worker;
        job.share = share.into();
        planning.share = job.share;
        job.planning = Some(planning);
        job.ports = self.ports.unwrap_or(job.ports);
        job.encrypts = !self.no_encrypt;
        job.network = self.interface;
        job.host_timeout = self.host_timeout.map(Duration::from_secs);
        if let Some(directory) = directory {
            job.working_directory_is_required = true;
            job.working_directory = path::absolute(directory)?;
        }
        job.stage(&self.stage)?;
        Ok(job)
    }
}
