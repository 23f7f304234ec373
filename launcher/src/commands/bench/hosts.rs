//! The flags that say where to measure.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use sng_bench::{Ends, Reach, Site};
use sng_run::Network;
use sng_run::limits::HOST_TIME;

use crate::commands::planning::Placement;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Where")]
pub struct Choice {
    /// The hosts to use [default: the job's allocation, ~/.sng_hosts, or else this machine]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Measure this machine, over shared memory and over loopback
    #[arg(long, conflicts_with_all = ["hosts", "home", "between"])]
    local: bool,
    /// The host of the daemons [default: this machine, or the first of exactly two others]
    #[arg(long, value_name = "HOST")]
    home: Option<String>,
    /// Use only these two hosts
    #[arg(long, value_name = "HOME,HOST", value_parser = pair, conflicts_with = "home")]
    between: Option<(String, String)>,
    /// The network to measure, such as ib0 or 10.1.0.0/16 [default: the first that works]
    #[arg(long, value_name = "NAME|NETWORK")]
    interface: Option<Network>,
    /// The TCP ports that the home may listen on, two at least [default: any]
    #[arg(long, value_name = "LOW..HIGH", value_parser = ports)]
    ports: Option<RangeInclusive<u16>>,
    /// How long a host may be silent before it counts as down or lost
    #[arg(long, value_name = "SECONDS", default_value_t = HOST_TIME.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    host_timeout: u64,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    match Vec::from_iter(text.split(',').map(str::trim))[..] {
        [home, host] => Ok((home.into(), host.into())),
        _ => Err("expected two hosts, such as node1,node2"),
    }
}

/// The home's `tsh` takes one, and the server of the bare TCP exchange another.
fn ports(text: &str) -> Result<RangeInclusive<u16>, String> {
    let ports = Some(sng_run::parse_ports(text)?).filter(|ports| ports.len() >= 2);
    ports.ok_or("expected two ports at least, such as 50000..50001".into())
}

impl Choice {
    pub fn site(self) -> anyhow::Result<Site> {
        let placement = Placement { hosts: self.hosts, local: self.local, ..Placement::default() };
        let ends = match (self.between, self.home) {
            (Some((home, host)), _) => Ends::Between(home, host),
            (_, Some(home)) => Ends::Home(home),
            _ => Ends::Any,
        };
        let reach = Reach {
            network: self.interface,
            ports: self.ports.unwrap_or(0..=0),
            patience: Duration::from_secs(self.host_timeout),
        };
        Site::new(placement.pool()?, &ends, reach)
    }
}
