//! Waits until what a module left behind at its end has been carried out, here and at other homes.

use sng_wire::control::Report;
use zerocopy::IntoBytes;

use super::Node;
use super::mux::{Signal, head};
use crate::link::{Peer, Peers};

pub(super) struct Drain {
    module: u32,
    /// The link from the relay that asked, or `None` for this host's agent.
    asker: Option<Peer>,
    has_asked_homes: bool,
}

impl Drain {
    pub(super) fn new(module: u32, asker: Option<Peer>) -> Self {
        Self { module, asker, has_asked_homes: asker.is_some() }
    }

    pub(super) fn is_for(&self, link: Peer) -> bool {
        self.asker == Some(link)
    }
}

impl Node {
    /// Has [`Report::Drained`] follow once the puts that this module wrote behind have taken effect.
    pub fn drain(&mut self, module: u32) {
        self.drains.push(Drain::new(module, None));
    }

    #[cold]
    pub(super) fn advance_drains(&mut self, peers: &mut Peers) {
        let Self { drains, rings, router, .. } = self;
        drains.retain_mut(|Drain { module, asker, has_asked_homes }| {
            if rings.has_requests_of(*module) || router.server.holds_up(*module, peers) {
                return true;
            }
            if !std::mem::replace(has_asked_homes, true) {
                router.relay.drain(*module, peers);
            }
            match *asker {
                Some(link) => {
                    peers.to(link).push(head(Signal::Drained, 0, (*module).into()).as_bytes())
                }
                None if router.relay.is_draining(*module) => return true,
                None => router.server.reports().push(Report::Drained(*module)),
            }
            false
        });
    }
}
