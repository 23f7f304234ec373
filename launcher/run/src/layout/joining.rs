//! What a layout gains from workers that join: entrances, hosts and processes.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;

use sng_agent::Facts;
use sng_agent::protocol::DaemonKind;
use sng_plan::{CONSOLE, Host, Process};
use sng_wire::journal::Role;
use sng_wire::net::TcpListen;

use super::{Layout, program};
use crate::network;

impl Layout {
    /// The process that joiners are further copies of.
    fn first_worker(&self) -> Option<usize> {
        self.job.plan.processes.iter().position(|process| process.module.slave)
    }

    /// Gives a `tsh` to each host that has something for joiners.
    pub(super) fn assign_entrances(&mut self) {
        let worker = self.first_worker().filter(|_| self.job.takes_late_hosts);
        for daemon in worker.map(|it| self.daemons_used(it)).unwrap_or_default() {
            let far = self.daemon_on(self.daemons[daemon].host, DaemonKind::Tsh);
            self.links.entrances.insert(daemon, far);
        }
    }

    /// The daemons that a joiner's host calls.
    pub fn entrances(&self) -> BTreeSet<usize> {
        self.links.entrances.values().copied().collect()
    }

    /// Where the launcher listens for hosts, and the addresses that may lead there.
    pub fn door(&self) -> (TcpListen, Vec<IpAddr>) {
        let ip = self.public_address(CONSOLE);
        let own = self.survey.get(&CONSOLE).into_iter().flat_map(network::outside);
        let mut addresses = match ip.is_unspecified() {
            true => Vec::from_iter(own.filter(|it| it.is_ipv4() || ip.is_ipv6())),
            false => vec![ip],
        };
        let listed = network::listed_address(&self.job.plan.hosts[CONSOLE]);
        addresses.extend(listed.filter(|it| ip.is_unspecified() && !addresses.contains(it)));
        addresses.extend(addresses.is_empty().then_some(IpAddr::from(Ipv4Addr::LOCALHOST)));
        (TcpListen { ip, ports: self.job.ports.clone() }, addresses)
    }

    /// Returns its index. It has nothing to do yet.
    pub fn add_guest(&mut self, host: Host) -> usize {
        self.job.plan.hosts.push(host);
        self.programs.push(Vec::new());
        self.planned_loads.push(0);
        self.job.plan.hosts.len() - 1
    }

    pub fn is_guest(&self, host: usize) -> bool {
        host >= self.first_guest
    }

    /// Gives a guest so many workers, and a `tsh` whose number is returned with theirs.
    pub fn employ(&mut self, host: usize, facts: Facts, workers: usize) -> (Range<usize>, usize) {
        self.survey.insert(host, facts);
        let relay = self.daemon_on(host, DaemonKind::Tsh);
        self.links.relays.insert(host, relay);
        for (daemon, far) in self.links.entrances.clone() {
            self.links.add((relay, far), daemon, None);
        }
        self.daemons[relay].clients = (workers + 1) * (1 + self.links.entrances.len());
        let processes = self.add_joiners(workers, |_| (host, 0));
        let first = self.job.plan.processes.get(processes.start);
        self.programs[host].extend(first.map(|it| program(it, &self.job.program_directory)));
        (processes, relay)
    }

    /// Adds the joiners of the run that this one resumes, until there are so many processes. They take
    /// turns on the first workers' hosts.
    pub fn inherit_joiners(&mut self, total: usize) -> Range<usize> {
        let processes = self.job.plan.processes.iter().zip(&self.program_of);
        let workers = processes.filter(|it| it.0.module.slave);
        let places = Vec::from_iter(workers.map(|(it, &program)| (it.host, program)));
        self.add_joiners(total.saturating_sub(self.roles.len()), |at| places[at % places.len()])
    }

    /// `place` gives each a host, and the index of its program there.
    fn add_joiners(
        &mut self,
        count: usize,
        place: impl Fn(usize) -> (usize, usize),
    ) -> Range<usize> {
        let first = self.roles.len();
        for at in 0..count {
            let Some(joiner) = self.job.plan.joiner(self.roles.len() - self.first_joiner) else {
                break;
            };
            let (host, program) = place(at);
            self.job.plan.processes.push(Process { host, ..joiner });
            self.program_of.push(program);
            self.roles.push(Role::Joiner);
            self.attempts.push(0);
        }
        first..self.roles.len()
    }

    /// Those that have ever joined.
    pub fn joiners(&self) -> Range<usize> {
        self.first_joiner..self.roles.len()
    }
}
