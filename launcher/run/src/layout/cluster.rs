//! What a layout gains when its run has several hosts: routes to daemons.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use sng_agent::protocol::Probe;
use sng_plan::CONSOLE;
use sng_wire::control::Links;
use sng_wire::net::{Address, Endpoint, TcpListen};

use super::{Layout, number};
use crate::limits::LOST_TIME;
use crate::network::{self, Survey};
use crate::stock::Stock;

impl Layout {
    /// Takes in what the hosts have said of themselves, and returns the files that they may ask for.
    pub fn adapt(&mut self, survey: Survey) -> Result<Stock, String> {
        self.survey = survey;
        let callees = self.routes().map(|it| it.1).chain(self.entrances());
        let door = self.job.takes_late_hosts.then_some(CONSOLE);
        for host in callees.map(|it| self.daemons[it].host).chain(door) {
            if let Some((network, facts)) = self.job.network.as_ref().zip(self.survey.get(&host)) {
                let name = self.host_name(host);
                network.address_of(facts).map_err(|why| format!("on {name}, {why}"))?;
            }
        }
        self.take_stock().map_err(|error| error.to_string())
    }

    /// Each host that calls a daemon on another, and that daemon.
    fn routes(&self) -> impl Iterator<Item = (usize, usize)> {
        let calls =
            self.links.calls.keys().map(|&(caller, callee)| (self.daemons[caller].host, callee));
        calls.filter(|&(host, callee)| host != self.daemons[callee].host)
    }

    pub(super) fn links_of(&self, daemon: usize) -> Links {
        let host = &self.job.plan.hosts[self.daemons[daemon].host];
        Links {
            listen: self.listener(daemon),
            alias: network::listed_address(host),
            is_plain: !self.job.encrypts,
            are_taped: self.job.batch && self.home.is_some(),
            timeout: Some(self.job.host_timeout.unwrap_or(LOST_TIME)),
            neighbours: self.links.neighbours(daemon),
        }
    }

    /// A daemon faces the network only if another host calls it.
    fn listener(&self, daemon: usize) -> Option<TcpListen> {
        let host = self.daemons[daemon].host;
        let ip = if self.entrances().contains(&daemon) || self.routes().any(|it| it.1 == daemon) {
            self.public_address(host)
        } else {
            self.links
                .calls
                .keys()
                .any(|call| call.1 == daemon)
                .then_some(Ipv4Addr::LOCALHOST.into())?
        };
        Some(TcpListen { ip, ports: self.job.ports.clone() })
    }

    /// Where a host listens for others.
    pub(super) fn public_address(&self, host: usize) -> IpAddr {
        let forced = self.job.network.as_ref().zip(self.survey.get(&host));
        let forced = forced.and_then(|(network, facts)| network.address_of(facts).ok());
        forced.unwrap_or_else(|| network::any_address(&self.survey, host))
    }

    /// The daemons that a host calls.
    fn callees(&self, host: usize) -> impl Iterator<Item = usize> {
        let calls = |&relay| self.links.calls.range((relay, 0)..=(relay, usize::MAX));
        self.links.relays.get(&host).into_iter().flat_map(calls).map(|(call, _)| call.1)
    }

    /// What a host must try, to find the daemons that it calls on others.
    pub fn probes(
        &self,
        from: usize,
        listens_at: impl Fn(usize) -> Option<SocketAddr>,
    ) -> Vec<Probe> {
        let probe = |daemon: usize| {
            let (hosts, to) = (&self.job.plan.hosts, self.daemons[daemon].host);
            let address = listens_at(daemon).filter(|_| from != to)?;
            let addresses = network::ways_to(address, &self.survey, hosts, from, to);
            Some(Probe { identity: number(daemon), secret: self.secret.clone(), addresses })
        };
        self.callees(from).filter_map(probe).collect()
    }

    /// A host's routes that need no probe, where one machine stands for two.
    pub fn local_routes(
        &self,
        host: usize,
        listens_at: impl Fn(usize) -> Option<SocketAddr>,
    ) -> Vec<(usize, SocketAddr)> {
        let route = |callee: usize| {
            let mut address = listens_at(callee).filter(|_| host == self.daemons[callee].host)?;
            if address.ip().is_unspecified() {
                address.set_ip(Ipv4Addr::LOCALHOST.into());
            }
            Some((callee, address))
        };
        self.callees(host).filter_map(route).collect()
    }

    /// Returns the daemon that is to call, if that route was still to be found.
    pub fn set_route(&mut self, host: usize, daemon: usize, address: SocketAddr) -> Option<usize> {
        let &caller = self.links.relays.get(&host)?;
        self.links.calls.get_mut(&(caller, daemon))?.replace(address).is_none().then_some(caller)
    }

    /// How the processes of `host` reach a daemon.
    pub(super) fn endpoint(&self, host: usize, daemon: usize) -> Endpoint {
        let identity = number(daemon);
        let Some(far) = self.links.far_end(host, daemon) else {
            return Endpoint::local(&self.secret, identity);
        };
        // Its address is not known here if it is the one that calls.
        let near = self.links.relays[&host];
        let route = self.links.calls.get(&(near, far)).copied().flatten();
        let host = Some(route.map_or(Ipv4Addr::UNSPECIFIED.into(), |it| it.ip()));
        Endpoint { identity, address: Address::of(&self.secret, number(near), identity), host }
    }
}
