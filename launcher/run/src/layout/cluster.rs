//! What a layout gains when its run has several hosts: copies of programs, and routes to daemons.

use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use sng_agent::protocol::{Probe, Remote};
use sng_plan::CONSOLE;
use sng_wire::control::Ready;
use sng_wire::net::{Address, Endpoint, TcpListen};

use super::{Layout, number};
use crate::Transport;
use crate::network::{self, Survey};
use crate::payload::Stock;

/// How many of a program's candidates are the usual places, when it has those.
const USUAL_PLACES: usize = 2;

impl Layout {
    /// Takes in what the hosts have said of themselves, or says why they cannot do.
    pub fn adapt(&mut self, survey: Survey, stock: &mut Stock) -> Result<(), String> {
        self.survey = survey;
        self.offer_programs(stock).map_err(|error| error.to_string())?;
        for &(_, daemon) in self.routes.keys() {
            let host = self.daemons[daemon].host;
            if let Some((network, facts)) = self.job.network.as_ref().zip(self.survey.get(&host)) {
                let name = self.host_name(host);
                network.address_of(facts).map_err(|why| format!("on {name}, {why}"))?;
            }
        }
        Ok(())
    }

    /// On each host of this machine's kind, what is in the usual places here replaces its own.
    fn offer_programs(&mut self, stock: &mut Stock) -> io::Result<()> {
        let architecture = |host| self.survey.get(&host).map(|facts| &facts.architecture);
        let hosts = self.programs.iter_mut().enumerate();
        let alike =
            hosts.filter(|it| it.0 != CONSOLE && architecture(it.0) == architecture(CONSOLE));
        for program in alike.flat_map(|(_, programs)| programs) {
            let Some(own) = program.candidates.len().checked_sub(USUAL_PLACES) else { continue };
            let mut usual = program.clone();
            usual.candidates.drain(..own);
            program.original = stock.find(&usual)?;
            if program.original.is_some() {
                program.candidates.truncate(own);
            }
        }
        Ok(())
    }

    pub(super) fn remote(&self, host: usize) -> Option<Remote> {
        let may_work_at_home = !self.job.working_directory_is_required;
        (host != CONSOLE).then_some(Remote { may_work_at_home, cache_bytes: self.job.cache_bytes })
    }

    /// A daemon faces the network only if another host needs it.
    pub(super) fn listener(&self, daemon: usize) -> Option<TcpListen> {
        let host = self.daemons[daemon].host;
        let ip = if self.routes.keys().any(|route| route.1 == daemon) {
            let forced = self.job.network.as_ref().zip(self.survey.get(&host));
            let forced = forced.and_then(|(network, facts)| network.address_of(facts).ok());
            forced.unwrap_or_else(|| network::any_address(&self.survey, host))
        } else {
            let is_home = !self.daemons[daemon].objects.is_empty();
            (is_home && self.job.transport == Transport::Tcp)
                .then_some(Ipv4Addr::LOCALHOST.into())?
        };
        Some(TcpListen { ip, ports: self.job.ports.clone() })
    }

    /// What each host must try, to find the daemons that it needs on others.
    pub fn probes(&self, ready: &[Ready]) -> Vec<(usize, Probe)> {
        let probe = |&(from, daemon): &(usize, usize)| {
            let (hosts, to) = (&self.job.plan.hosts, self.daemons[daemon].host);
            let addresses = network::ways_to(ready[daemon].tcp?, &self.survey, hosts, from, to);
            Some((from, Probe { identity: number(daemon), secret: self.secret.clone(), addresses }))
        };
        self.routes.keys().filter_map(probe).collect()
    }

    /// The addresses that only hosts outside the run have, such as those that it has lost.
    pub fn addresses_beyond(&self, is_in_run: impl Fn(usize) -> bool) -> Vec<IpAddr> {
        let [within, beyond] = [true, false].map(|wanted| {
            let hosts = self.survey.iter().filter(|host| is_in_run(*host.0) == wanted);
            hosts.flat_map(|host| &host.1.interfaces).map(|it| it.address).collect::<HashSet<_>>()
        });
        beyond.difference(&within).copied().collect()
    }

    /// Says whether that route was still to be found.
    pub fn set_route(&mut self, host: usize, daemon: usize, address: SocketAddr) -> bool {
        self.routes.get_mut(&(host, daemon)).is_some_and(|route| route.replace(address).is_none())
    }

    /// How the processes of `host` reach a daemon.
    pub fn endpoint(&self, host: usize, daemon: usize, ready: &Ready) -> Endpoint {
        let route = self.routes.get(&(host, daemon)).copied().flatten();
        let mut local = ready.tcp.filter(|_| self.job.transport == Transport::Tcp);
        if let Some(local) = local.as_mut().filter(|address| address.ip().is_unspecified()) {
            local.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let unix = || Address::Unix(ready.unix.clone());
        Endpoint {
            identity: number(daemon),
            address: route.or(local).map_or_else(unix, Address::Tcp),
        }
    }
}
