//! The flags that say where to measure.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use sng_hosts::fleet::Fleet;
use sng_plan::{CONSOLE, Pool, Slots};
use sng_run::Network;
use sng_run::limits::HOST_TIME;

use crate::commands::planning::Placement;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Where")]
pub struct Choice {
    /// The hosts to use [default: the Slurm allocation, ~/.sng_hosts, or else this machine]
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

/// The hosts of a sweep, as indexes into their pool, and how they are reached.
pub struct Site {
    pub pool: Pool,
    pub home: usize,
    /// With none, the clients run on the home.
    pub clients: Vec<usize>,
    left_out: Vec<String>,
    pub network: Option<Network>,
    pub ports: RangeInclusive<u16>,
    pub patience: Duration,
}

impl Choice {
    pub fn site(&self) -> anyhow::Result<Site> {
        let placement =
            Placement { hosts: self.hosts.clone(), local: self.local, ..Placement::default() };
        let pool = placement.pool()?;
        let find = |name: &String| {
            let found = pool.hosts.iter().position(|host| host.is_called(name));
            found.with_context(|| format!("{name:?} is not among the hosts; see `sng cds`"))
        };
        let mut seen = HashSet::new();
        let listed = pool.lines.iter().map(|line| line.0).filter(|&host| seen.insert(host));
        let mut clients: Vec<_> = listed.collect();
        let home = match (&self.between, &self.home, &clients[..]) {
            (Some((home, host)), ..) => {
                clients = vec![find(host)?];
                ensure!(clients != [find(home)?], "--between takes two different hosts");
                find(home)?
            }
            (_, Some(home), _) => find(home)?,
            (_, _, &[first, second]) if second != CONSOLE => first,
            _ => CONSOLE,
        };
        clients.retain(|&host| host != home);
        Ok(Site {
            pool,
            home,
            clients,
            left_out: Vec::new(),
            network: self.interface.clone(),
            ports: self.ports.clone().unwrap_or(0..=0),
            patience: Duration::from_secs(self.host_timeout),
        })
    }
}

impl Site {
    pub fn hosts(&self) -> sng_bench::Hosts {
        let name = |&host: &usize| self.pool.hosts[host].name.clone();
        sng_bench::Hosts {
            home: name(&self.home),
            clients: self.clients.iter().map(name).collect(),
            left_out: self.left_out.clone(),
            ports: self.ports.clone(),
        }
    }

    /// Leaves out the clients' hosts that do not answer, unless that would be all of them. A sole
    /// one is left for the first job to call.
    pub fn call_the_roll(&mut self) -> Result<(), String> {
        if self.clients.len() < 2 {
            return Ok(());
        }
        let mut called = self.clients.clone();
        called.sort_unstable();
        let lines = called.iter().map(|&host| (host, Slots::Count(1))).collect();
        let fleet = Fleet::new(Pool { lines, ..self.pool.clone() }, self.patience);
        let states = fleet.and_then(|it| it.survey()).map_err(|error| error.to_string())?;
        for (host, reason) in
            called.into_iter().zip(states).filter_map(|it| Some((it.0, it.1.err()?)))
        {
            let name = &self.pool.hosts[host].name;
            let _ = writeln!(io::stderr(), "sng: warning: {name} is left out: {reason}");
            self.left_out.push(name.clone());
            self.clients.retain(|&it| it != host);
        }
        if self.clients.is_empty() {
            Err("no host answers; see `sng doctor`".into())
        } else {
            Ok(())
        }
    }
}
