//! The links between hosts: finding the way for each, and what follows when one is lost.

use std::net::SocketAddr;

use sng_agent::protocol::Order;
use sng_wire::control;

use super::{Phase, Supervisor};
use crate::Verdict;
use crate::layout::number;

impl Supervisor {
    /// Asks once all daemons listen, and says whether every way is known.
    pub(super) fn find_routes(&mut self) -> bool {
        if self.routes_due.is_none() && self.stop.is_none() {
            let probes = self.layout.probes(self.daemons.ready());
            self.routes_due = Some(probes.len());
            for (host, probe) in probes {
                self.send(host, Order::Probe(probe));
            }
            for (host, daemon, address) in self.layout.local_routes(self.daemons.ready()) {
                self.link(host, daemon, address);
            }
        }
        self.routes_due == Some(0)
    }

    /// Has a host call a daemon. False if it has been told to before.
    fn link(&mut self, host: usize, daemon: usize, address: SocketAddr) -> bool {
        let caller = self.layout.set_route(host, daemon, address);
        caller
            .map(|it| self.order_daemon(it, control::Order::Link(number(daemon), address)))
            .is_some()
    }

    /// A daemon has lost its link to another. The host that is cut off from its objects is lost.
    pub(super) fn on_unlinked(&mut self, daemon: usize, other: usize, how: &str) {
        let ends = if self.layout.links.is_client(other, daemon) {
            [other, daemon]
        } else {
            [daemon, other]
        };
        let [Some(client), Some(home)] =
            ends.map(|it| self.layout.daemons.get(it).map(|it| it.host))
        else {
            return;
        };
        if self.stop.is_none() && self.phase != Phase::Finishing && self.agents.contains_key(&home)
        {
            self.cut_off(client, &format!("{how} on its link to {}", self.layout.host_name(home)));
        }
    }

    /// Gives up on a host whose agent still answers.
    pub(super) fn cut_off(&mut self, host: usize, reason: &str) {
        let Some(agent) = self.agents.remove(&host) else { return };
        if let Err(beyond_recovery) = self.survive_loss(host, reason, agent.has_backlog) {
            self.agents.insert(host, agent);
            self.fail_for_host(host, reason, &beyond_recovery);
        }
    }

    pub(super) fn fail_for_host(&mut self, host: usize, reason: &str, beyond_recovery: &str) {
        let name = self.layout.host_name(host);
        self.fail(Verdict::Broken, format!("lost the host {name}: {reason}{beyond_recovery}"));
    }

    pub(super) fn on_probed(
        &mut self,
        host: usize,
        daemon: usize,
        result: Result<SocketAddr, Vec<String>>,
    ) {
        match result {
            Ok(address) if self.link(host, daemon, address) => {
                self.routes_due = self.routes_due.map(|due| due.saturating_sub(1));
            }
            Err(tried) if daemon < self.layout.daemons.len() && self.stop.is_none() => {
                let text = format!(
                    "{} cannot connect to {}. If a firewall is in the way, open some ports and \
                     name them with --ports. It tried:\n  {}",
                    self.layout.host_name(host),
                    self.layout.daemon_title(daemon),
                    tried.join("\n  ")
                );
                self.fail(Verdict::NotStarted, text);
            }
            _ => {}
        }
    }
}
