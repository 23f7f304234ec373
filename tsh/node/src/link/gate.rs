//! Connections that have not proved the run's secret yet.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use sng_wire::Secret;
use sng_wire::handshake::{Admission, Greeting, Hello, MAGIC};
use sng_wire::limits::HANDSHAKE_TIME;
use zerocopy::{FromBytes, IntoBytes};

use super::peer::Peer;
use super::peers::Peers;

struct Stranger {
    greeting: Greeting,
    hello: Vec<u8>,
    deadline: Instant,
    is_local: bool,
}

pub(crate) struct Gate {
    secret: Secret,
    identity: u32,
    next_nonce: u128,
    strangers: HashMap<Peer, Stranger>,
    /// In order. Entries of connections that have left the gate are skipped.
    deadlines: VecDeque<(Instant, Peer)>,
}

impl Gate {
    pub(crate) fn new(secret: Secret, identity: u32) -> Self {
        // A secret serves one run, and the identity one daemon, so a counter never repeats.
        Self {
            secret,
            identity,
            next_nonce: 0,
            strangers: HashMap::new(),
            deadlines: VecDeque::new(),
        }
    }

    pub(crate) fn greet(&mut self, peer: Peer, is_local: bool, now: Instant, peers: &mut Peers) {
        self.next_nonce += 1;
        let greeting = Greeting::new(self.identity, self.next_nonce.to_le_bytes());
        peers.to(peer).push(greeting.as_bytes());
        let deadline = now + HANDSHAKE_TIME;
        self.strangers.insert(peer, Stranger { greeting, hello: Vec::new(), deadline, is_local });
        self.deadlines.push_back((deadline, peer));
    }

    /// Consumes the hello from `input`. A wrong one ends the connection without a word.
    ///
    /// Also says whether the connection is on a Unix socket.
    pub(crate) fn receive(
        &mut self,
        peer: Peer,
        input: &mut &[u8],
        peers: &mut Peers,
    ) -> Option<(Admission, bool)> {
        let &mut Stranger { greeting, ref mut hello, is_local, .. } =
            self.strangers.get_mut(&peer)?;
        let (mine, rest) = input.split_at(input.len().min(size_of::<Hello>() - hello.len()));
        hello.extend_from_slice(mine);
        *input = rest;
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
        Some((admission?, is_local))
    }

    pub(crate) fn forget(&mut self, peer: Peer) {
        self.strangers.remove(&peer);
    }

    /// Drops those who are late, and returns the next deadline.
    #[inline]
    pub(crate) fn expire(&mut self, now: Instant, peers: &mut Peers) -> Option<Instant> {
        while let Some(&(deadline, peer)) = self.deadlines.front() {
            if self.strangers.get(&peer).is_some_and(|stranger| stranger.deadline == deadline) {
                if deadline > now {
                    return Some(deadline);
                }
                self.forget(peer);
                peers.abort(peer);
            }
            self.deadlines.pop_front();
        }
        None
    }
}
