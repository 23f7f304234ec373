//! The handshake of modules' connections.

use std::time::Instant;

use sng_wire::Secret;
use sng_wire::handshake::{Admission, Greeting, Hello, MAGIC};
use zerocopy::{FromBytes, IntoBytes};

use super::peer::Peer;
use super::peers::Peers;
use super::strangers::{Strangers, gather};

struct Greeted {
    greeting: Greeting,
    hello: Vec<u8>,
    link: Option<usize>,
}

pub(crate) struct Gate {
    secret: Secret,
    identity: u32,
    strangers: Strangers<Greeted>,
}

impl Gate {
    pub(crate) fn new(secret: Secret, identity: u32) -> Self {
        Self { secret, identity, strangers: Strangers::default() }
    }

    /// `link` is the one that carries the connection, if it is from another host.
    pub(crate) fn greet(&mut self, peer: Peer, link: Option<usize>, peers: &mut Peers) {
        let Ok(greeting) = Greeting::random(self.identity) else { return peers.abort(peer) };
        peers.to(peer).push(greeting.as_bytes());
        self.strangers.add(peer, Greeted { greeting, hello: Vec::new(), link });
    }

    /// Consumes the hello from `input`. A wrong one ends the connection without a word.
    ///
    /// Also gives the connection's link.
    pub(crate) fn receive(
        &mut self,
        peer: Peer,
        input: &mut &[u8],
        peers: &mut Peers,
    ) -> Option<(Admission, Option<usize>)> {
        let &mut Greeted { greeting, ref mut hello, link } = self.strangers.get_mut(peer)?;
        gather(hello, size_of::<Hello>(), input);
        let admission = match Hello::ref_from_bytes(hello) {
            Ok(hello) => greeting.admit(hello, &self.secret),
            Err(_) if hello.iter().zip(&MAGIC).all(|(have, want)| have == want) => return None,
            Err(_) => None,
        };
        match &admission {
            Some(admission) => peers.to(peer).push(admission.welcome.as_bytes()),
            None => peers.abort(peer),
        }
        self.forget(peer);
        Some((admission?, link))
    }

    pub(crate) fn forget(&mut self, peer: Peer) {
        self.strangers.remove(peer);
    }

    /// Drops those who are late, and returns the next deadline.
    #[inline]
    pub(crate) fn expire(&mut self, now: Instant, peers: &mut Peers) -> Option<Instant> {
        self.strangers.expire(now, peers)
    }
}
