//! Takes what a ring's module does to its objects' home: this daemon, or another by the relay.

use super::cache::Cache;
use super::mux::Signal;
use super::relay::Relay;
use crate::link::{Peer, Peers};
use crate::server::Server;

pub(super) struct Router {
    pub(super) server: Server,
    pub(super) relay: Relay,
    pub(super) cache: Cache,
}

impl Router {
    #[inline]
    pub(super) fn received(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers) {
        if self.relay.carries(peer) {
            self.relay.send(peer, bytes, peers);
        } else {
            self.server.received(peer, bytes, peers);
        }
    }

    /// The module has read its replies up to `position`.
    pub(super) fn consumed(&mut self, peer: Peer, position: u64, peers: &mut Peers) {
        if self.relay.carries(peer) {
            self.relay.signal(peer, Signal::Credit, position, peers);
        } else {
            self.server.sent(peer, position);
        }
    }

    #[inline]
    pub(super) fn claimed(&mut self, peer: Peer, position: u64, peers: &mut Peers) {
        if self.relay.carries(peer) {
            self.relay.signal(peer, Signal::Claimed, position, peers);
        } else {
            self.server.claimed(peer, position);
        }
    }

    pub(super) fn recalled(&mut self, peer: Peer, position: u64, peers: &mut Peers) {
        if self.relay.carries(peer) {
            self.relay.signal(peer, Signal::Recalled, position, peers);
        } else {
            self.server.recalled(peer, position);
        }
    }

    pub(super) fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        if self.relay.carries(peer) {
            self.relay.close(peer, peers);
        } else {
            self.cache.forget(peer);
            self.server.closed(peer, peers);
        }
    }
}
