//! How long a request was held, for a client that has asked to be told.
//!
//! It reads the clock itself: the time that a driver gives is as old as its last sleep.

use std::time::Instant;

use sng_wire::frame::{Header, Outcome};
use zerocopy::IntoBytes;

use crate::link::{Peer, Peers};

#[derive(Clone, Copy, Default)]
pub(super) enum Hold {
    #[default]
    Untimed,
    Free,
    Since(Instant),
}

impl Hold {
    #[inline]
    pub(super) fn begin(&mut self) {
        if let Self::Free = self {
            *self = Self::Since(Instant::now());
        }
    }

    /// To be followed at once by the request's answer.
    #[inline]
    pub(super) fn end(&mut self, peer: Peer, peers: &mut Peers) {
        if let Self::Since(since) = *self {
            *self = Self::Free;
            tell(since, peer, peers);
        }
    }
}

#[cold]
fn tell(since: Instant, peer: Peer, peers: &mut Peers) {
    let held = u64::try_from(since.elapsed().as_nanos()).unwrap_or(u64::MAX).to_le_bytes();
    let outbox = peers.to(peer);
    outbox.push(Header::new(Outcome::Held as u8, 0, 0, held.len()).as_bytes());
    outbox.push(&held);
}
