//! TCP connections that may be a neighbour's, until their first record has proved that.

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use sng_wire::link::Lane;
use sng_wire::seal::{self, Key, Keys, MAGIC, OFFER_BYTES, Terms};

use super::receiver::Receiver;
use crate::connection::{Peer, Peers, Strangers, gather};

enum Stage {
    /// With our address on this connection.
    Offering(SocketAddr, Vec<u8>),
    Answered(Box<Proved>),
}

pub(super) struct Proved {
    pub(super) identity: u32,
    pub(super) sending: Key,
    pub(super) receiver: Receiver,
}

pub(super) struct Callers {
    strangers: Strangers<Stage>,
    alias: Option<IpAddr>,
}

impl Callers {
    pub(super) fn new(alias: Option<IpAddr>) -> Self {
        Self { strangers: Strangers::default(), alias }
    }

    pub(super) fn add(&mut self, peer: Peer, ours: SocketAddr) {
        self.strangers.add(peer, Stage::Offering(ours, Vec::new()));
    }

    /// Consumes input until the caller is proved, by an empty record. A stranger is dropped
    /// without a word.
    pub(super) fn receive(
        &mut self,
        (peer, terms): (Peer, Terms<'_>),
        input: &mut &[u8],
        peers: &mut Peers,
    ) -> Option<Box<Proved>> {
        let stage = self.strangers.get_mut(peer)?;
        let goes_on = match stage {
            Stage::Offering(ours, offer) => match gather(offer, OFFER_BYTES, input) {
                false => offer.iter().zip(&MAGIC).all(|(have, want)| have == want),
                true => {
                    let ips = [Some(ours.ip().to_canonical()), self.alias];
                    let is_ours =
                        |it: SocketAddr| it.port() == ours.port() && ips.contains(&Some(it.ip()));
                    let answered = seal::answer(terms, offer, is_ours).filter(|_| input.is_empty());
                    answered
                        .map(|(answer, admitted)| {
                            answer_with(stage, (peer, &answer), admitted, peers)
                        })
                        .is_some()
                }
            },
            Stage::Answered(caller) => match caller.receiver.next(input) {
                Ok(Some((Lane::Urgent, []))) => match self.strangers.remove(peer)? {
                    Stage::Answered(caller) => return Some(caller),
                    Stage::Offering(..) => false,
                },
                record => matches!(record, Ok(None)),
            },
        };
        if !goes_on {
            self.forget(peer);
            peers.abort(peer);
        }
        None
    }

    #[inline]
    pub(super) fn has(&mut self, peer: Peer) -> bool {
        self.strangers.get_mut(peer).is_some()
    }

    pub(super) fn forget(&mut self, peer: Peer) {
        self.strangers.remove(peer);
    }

    /// Drops those who are late, and returns the next deadline.
    pub(super) fn expire(&mut self, now: Instant, peers: &mut Peers) -> Option<Instant> {
        self.strangers.expire(now, peers)
    }
}

fn answer_with(
    stage: &mut Stage,
    (peer, answer): (Peer, &[u8]),
    admitted: Option<(u32, Keys)>,
    peers: &mut Peers,
) {
    peers.to(peer).push(answer);
    match admitted {
        Some((identity, Keys { sending, receiving })) => {
            let receiver = Receiver::new(receiving);
            *stage = Stage::Answered(Proved { identity, sending, receiver }.into());
        }
        None => peers.finish(peer),
    }
}
