//! Connections that have a short time in which to prove the run's secret.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use sng_wire::limits::HANDSHAKE_TIME;

use super::peer::Peer;
use super::peers::Peers;

/// Each with how far it has got.
pub(crate) struct Strangers<T> {
    /// With a number that no other has had.
    all: HashMap<Peer, (u64, T)>,
    /// In order. Those that have left are skipped. A time starts at the next look at the clock.
    deadlines: VecDeque<(Peer, u64, Option<Instant>)>,
    count: u64,
}

impl<T> Default for Strangers<T> {
    fn default() -> Self {
        Self { all: HashMap::new(), deadlines: VecDeque::new(), count: 0 }
    }
}

impl<T> Strangers<T> {
    pub(crate) fn add(&mut self, peer: Peer, state: T) {
        self.count += 1;
        self.all.insert(peer, (self.count, state));
        self.deadlines.push_back((peer, self.count, None));
    }

    pub(crate) fn get_mut(&mut self, peer: Peer) -> Option<&mut T> {
        self.all.get_mut(&peer).map(|it| &mut it.1)
    }

    pub(crate) fn remove(&mut self, peer: Peer) -> Option<T> {
        self.all.remove(&peer).map(|it| it.1)
    }

    /// Drops those who are late, and returns the next deadline.
    #[inline]
    pub(crate) fn expire(&mut self, now: Instant, peers: &mut Peers) -> Option<Instant> {
        for (.., deadline) in self.deadlines.iter_mut().rev().take_while(|it| it.2.is_none()) {
            *deadline = Some(now + HANDSHAKE_TIME);
        }
        while let Some(&(peer, number, deadline)) = self.deadlines.front() {
            if self.all.get(&peer).is_some_and(|it| it.0 == number) {
                if deadline > Some(now) {
                    return deadline;
                }
                self.remove(peer);
                peers.abort(peer);
            }
            self.deadlines.pop_front();
        }
        None
    }
}

/// Moves bytes from `input` until `heard` has `total`, and says whether it has.
#[inline]
pub(crate) fn gather(heard: &mut Vec<u8>, total: usize, input: &mut &[u8]) -> bool {
    let (mine, rest) = input.split_at(input.len().min(total.saturating_sub(heard.len())));
    heard.extend_from_slice(mine);
    *input = rest;
    heard.len() >= total
}
