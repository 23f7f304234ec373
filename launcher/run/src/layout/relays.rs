//! Which hosts have a relay, through which their modules share what they read.

use sng_agent::protocol::DaemonKind;
use sng_plan::Access;
use sng_wire::control::Ready;
use sng_wire::net::{Address, Endpoint};

use super::{Daemon, Layout, number};
use crate::Transport;

impl Layout {
    /// A host's own `tsh` serves, except where one machine stands for two.
    pub(super) fn assign_relays(&mut self) {
        let as_if_remote = self.job.transport == Transport::Tcp;
        let mut users = vec![0; self.job.plan.hosts.len()];
        for (index, process) in self.job.plan.processes.iter().enumerate() {
            let homes = self.daemons_of(index, |access| access == Access::Space);
            let is_far = |&home: &usize| as_if_remote || self.daemons[home].host != process.host;
            users[process.host] += usize::from(homes.iter().any(is_far));
        }
        for (host, users) in users.into_iter().enumerate().filter(|&(_, users)| users > 1) {
            let is_own =
                |it: &Daemon| !as_if_remote && it.host == host && it.kind == DaemonKind::Tsh;
            let relay = self.daemons.iter().position(is_own).unwrap_or_else(|| {
                self.daemons.push(Daemon {
                    host,
                    kind: DaemonKind::Tsh,
                    objects: Vec::new(),
                    clients: 0,
                });
                self.daemons.len() - 1
            });
            self.daemons[relay].clients += users;
            self.relays.insert(host, relay);
        }
    }

    pub(super) fn relay(&self, host: usize, ready: &[Ready]) -> Option<Endpoint> {
        let &relay = self.relays.get(&host)?;
        Some(Endpoint {
            identity: number(relay),
            address: Address::Unix(ready[relay].unix.clone()),
        })
    }
}
