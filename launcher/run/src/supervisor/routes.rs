//! Having each host find its way to the daemons that its modules use on other hosts.

use std::net::SocketAddr;

use sng_agent::protocol::Order;

use super::Supervisor;
use crate::Verdict;

impl Supervisor {
    /// Asks once all daemons listen, and says whether every way is known.
    pub(super) fn find_routes(&mut self) -> bool {
        if self.routes_due.is_none() && self.stop.is_none() {
            let probes = self.layout.probes(self.daemons.ready());
            self.routes_due = Some(probes.len());
            for (host, probe) in probes {
                self.send(host, Order::Probe(probe));
            }
        }
        self.routes_due == Some(0)
    }

    pub(super) fn on_probed(
        &mut self,
        host: usize,
        daemon: usize,
        result: Result<SocketAddr, Vec<String>>,
    ) {
        match result {
            Ok(address) if self.layout.set_route(host, daemon, address) => {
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
