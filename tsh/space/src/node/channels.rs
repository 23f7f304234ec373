//! The home's end of the links from relays: each channel becomes a client of the server.
//!
//! A link is always read. A client that has to wait is held up by its own credit alone.

use hashbrown::HashMap;
use zerocopy::IntoBytes;

use super::drains::Drain;
use super::mux::{Garbled, Piece, Signal, Splitter, head};
use crate::limits::CHANNEL_WINDOW;
use crate::link::{ByPeer, Carrier, Intent, Peer, Peers};
use crate::server::Server;

#[derive(Default)]
struct Link {
    splitter: Splitter,
    channels: HashMap<u32, Peer>,
}

struct Channel {
    /// `None` once the relay has closed the channel. Its last requests may still be waiting.
    link: Option<Peer>,
    number: u32,
    received: u64,
    credited: u64,
    /// Reply bytes that the module has read.
    consumed: u64,
    is_asked_to_close: bool,
}

#[derive(Default)]
pub(super) struct Channels {
    links: ByPeer<Link>,
    channels: ByPeer<Channel>,
}

impl Channels {
    pub(super) fn add_link(&mut self, link: Peer) {
        *self.links.place(link) = Some(Link::default());
    }

    pub(super) fn received(
        &mut self,
        link: Peer,
        mut input: &[u8],
        server: &mut Server,
        drains: &mut Vec<Drain>,
        peers: &mut Peers,
    ) {
        loop {
            match self.links[link].splitter.next(&mut input) {
                Ok(Some(Piece { signal: Signal::Drain, value, .. })) => {
                    drains.extend(value.try_into().map(|module| Drain::new(module, Some(link))));
                }
                Ok(Some(piece)) if self.obey(link, &piece, server, peers).is_ok() => {}
                Ok(None) => return,
                _ => return peers.abort(link),
            }
        }
    }

    fn obey(
        &mut self,
        link: Peer,
        piece: &Piece<'_>,
        server: &mut Server,
        peers: &mut Peers,
    ) -> Result<(), Garbled> {
        let &Piece { signal, channel: number, value, bytes } = piece;
        let open = &mut self.links[link].channels;
        let Some(&peer) = open.get(&number) else {
            let module =
                u32::try_from(value).ok().filter(|_| signal == Signal::Open).ok_or(Garbled)?;
            let peer = peers.add_carried(Carrier::Channel);
            open.insert(number, peer);
            server.add_client(peer, module, false, peers);
            *self.channels.place(peer) = Some(Channel {
                link: Some(link),
                number,
                received: 0,
                credited: 0,
                consumed: 0,
                is_asked_to_close: false,
            });
            return Ok(());
        };
        let channel = &mut self.channels[peer];
        match signal {
            Signal::Data => {
                channel.received += value;
                server.received(peer, bytes, peers);
            }
            Signal::Credit if value <= peers.outbox(peer).sent() => {
                channel.consumed = value;
                server.sent(peer, value);
            }
            Signal::Claimed => server.claimed(peer, value),
            Signal::Recalled => server.recalled(peer, value),
            Signal::Close => {
                open.remove(&number);
                channel.link = None;
                // A recall that crossed this on the link will never be answered.
                server.recalled(peer, 0);
            }
            _ => return Err(Garbled),
        }
        peers.touch(peer);
        Ok(())
    }

    pub(super) fn link_closed(&mut self, link: Peer, peers: &mut Peers) {
        for &peer in self.links.place(link).take().iter().flat_map(|link| link.channels.values()) {
            self.channels[peer].link = None;
            peers.abort(peer);
        }
    }

    /// Moves what the server has queued onto the links. False if there was nothing to look at.
    #[inline]
    pub(super) fn flush(&mut self, server: &mut Server, peers: &mut Peers) -> bool {
        let mut moved = false;
        while let Some(peer) = peers.next_carried(Carrier::Channel) {
            moved = true;
            let channel = &mut self.channels[peer];
            match channel.link {
                Some(link) => channel.flush(peer, link, peers),
                None if peers.is_paused(peer) && peers.intent(peer) == Intent::Keep => {
                    // The relay has told us of every claim, and nobody is left to make more.
                    if std::mem::take(peers.deals(peer)).recall {
                        server.recalled(peer, 0);
                    }
                }
                None => {
                    *self.channels.place(peer) = None;
                    server.closed(peer, peers);
                    peers.remove(peer);
                }
            }
        }
        moved
    }
}

impl Channel {
    fn flush(&mut self, peer: Peer, link: Peer, peers: &mut Peers) {
        let owes_credit =
            !peers.is_paused(peer) && self.received - self.credited >= CHANNEL_WINDOW / 4;
        let must_close = peers.intent(peer) != Intent::Keep && !self.is_asked_to_close;
        let outbox = peers.outbox(peer);
        let allowed =
            outbox.queued().min(self.consumed + CHANNEL_WINDOW).saturating_sub(outbox.sent());
        let deals = peers.deals(peer);
        if !owes_credit && !must_close && allowed == 0 && deals.frames.is_empty() && !deals.recall {
            return;
        }
        let (replies, deals, link) = peers.forwarding(peer, link);
        let number = self.number;
        if !deals.frames.is_empty() {
            link.push(head(Signal::Deal, number, deals.frames.len() as u64).as_bytes());
            link.push(&deals.frames);
            deals.frames.clear();
        }
        if std::mem::take(&mut deals.recall) {
            link.push(head(Signal::Recall, number, 0).as_bytes());
        }
        if allowed > 0 {
            link.push(head(Signal::Data, number, allowed).as_bytes());
            replies.forward(allowed.try_into().unwrap_or(usize::MAX), link);
        }
        if owes_credit {
            self.credited = self.received;
            link.push(head(Signal::Credit, number, self.credited).as_bytes());
        }
        if must_close {
            self.is_asked_to_close = true;
            link.push(head(Signal::Close, number, 0).as_bytes());
        }
    }
}
