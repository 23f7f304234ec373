//! Where to measure: the home, the clients' hosts, and how they are reached.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, ensure};
use sng_hosts::fleet::Fleet;
use sng_plan::{CONSOLE, Pool, Slots};
use sng_run::Network;

use crate::bench::Hosts;

/// The hosts that the user has named.
pub enum Ends {
    /// The home is this machine, or the first of exactly two others.
    Any,
    /// This home, and all the others.
    Home(String),
    /// This home, and this one other host.
    Between(String, String),
}

/// How the hosts are reached.
pub struct Reach {
    /// The network to measure, if not the first that works.
    pub network: Option<Network>,
    /// Where the home may listen. `0..=0` is any port.
    pub ports: RangeInclusive<u16>,
    /// How long a host may be silent.
    pub patience: Duration,
}

/// The hosts of a sweep, as indexes into their pool.
pub struct Site {
    pub(crate) pool: Pool,
    pub(crate) home: usize,
    /// With none, the clients run on the home.
    pub(crate) clients: Vec<usize>,
    left_out: Vec<String>,
    pub(crate) reach: Reach,
}

impl Site {
    /// Fails if a named host is not in the pool.
    pub fn new(pool: Pool, ends: &Ends, reach: Reach) -> anyhow::Result<Self> {
        let find = |name: &String| {
            let found = pool.hosts.iter().position(|host| host.is_called(name));
            found.with_context(|| format!("{name:?} is not among the hosts; see `sng cds`"))
        };
        let mut seen = HashSet::new();
        let listed = pool.lines.iter().map(|line| line.0).filter(|&host| seen.insert(host));
        let mut clients: Vec<_> = listed.collect();
        let home = match (ends, &clients[..]) {
            (Ends::Between(home, host), _) => {
                clients = vec![find(host)?];
                ensure!(clients != [find(home)?], "--between takes two different hosts");
                find(home)?
            }
            (Ends::Home(home), _) => find(home)?,
            (Ends::Any, &[first, second]) if second != CONSOLE => first,
            (Ends::Any, _) => CONSOLE,
        };
        clients.retain(|&host| host != home);
        Ok(Self { pool, home, clients, left_out: Vec::new(), reach })
    }

    pub(crate) fn hosts(&self) -> Hosts {
        let name = |&host: &usize| self.pool.hosts[host].name.clone();
        Hosts {
            home: name(&self.home),
            clients: self.clients.iter().map(name).collect(),
            left_out: self.left_out.clone(),
            ports: self.reach.ports.clone(),
        }
    }

    /// Leaves out the clients' hosts that do not answer, unless that would be all of them. A sole
    /// one is left for the first job to call.
    pub(crate) fn leave_out_silent(&mut self, say: &dyn Fn(&str)) -> Result<(), String> {
        if self.clients.len() < 2 {
            return Ok(());
        }
        let mut called = self.clients.clone();
        called.sort_unstable();
        let lines = called.iter().map(|&host| (host, Slots::Count(1))).collect();
        let fleet = Fleet::new(Pool { lines, ..self.pool.clone() }, self.reach.patience);
        let states = fleet.and_then(|it| it.survey()).map_err(|error| error.to_string())?;
        for (host, reason) in
            called.into_iter().zip(states).filter_map(|it| Some((it.0, it.1.err()?)))
        {
            let name = &self.pool.hosts[host].name;
            say(&format!("sng: warning: {name} is left out: {reason}\n"));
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
