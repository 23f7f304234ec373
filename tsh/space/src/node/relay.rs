//! The relay's end of its links: one to each home, shared by all of this host's modules.

use hashbrown::{HashMap, HashSet};
use sng_wire::Secret;
use sng_wire::handshake::{Greeting, Hello, Welcome};
use sng_wire::net::{Address, Endpoint};
use zerocopy::{FromBytes, IntoBytes};

use super::mux::{Garbled, Piece, RELAY, Signal, Splitter, head};
use crate::limits::CHANNEL_WINDOW;
use crate::link::{ByPeer, Carrier, Peer, Peers};

struct Link {
    home: Endpoint,
    /// Present until the home has welcomed us.
    joining: Option<Joining>,
    splitter: Splitter,
    channels: HashMap<u32, Peer>,
    /// The modules that the home has been asked to drain.
    draining: Vec<u64>,
    /// The modules whose rings it has carried, until the home has drained them.
    undrained: HashSet<u64>,
}

impl Link {
    #[inline]
    fn push(&mut self, link: Peer, bytes: &[u8], peers: &mut Peers) {
        match &mut self.joining {
            Some(joining) => joining.held.extend_from_slice(bytes),
            None => peers.to(link).push(bytes),
        }
    }
}

#[derive(Default)]
struct Joining {
    heard: Vec<u8>,
    hello: Option<Hello>,
    /// What the channels have said meanwhile.
    held: Vec<u8>,
}

struct Channel {
    /// `None` once the link is lost.
    link: Option<Peer>,
    number: u32,
    sent: u64,
    credited: u64,
}

pub(super) struct Relay {
    secret: Secret,
    links: ByPeer<Link>,
    by_identity: HashMap<u32, Peer>,
    channels: ByPeer<Channel>,
    /// Never used again, so that nothing in flight for a closed channel reaches a new one.
    next_number: u32,
}

impl Relay {
    pub(super) fn new(secret: Secret) -> Self {
        let (links, by_identity, channels) = Default::default();
        Self { secret, links, by_identity, channels, next_number: 0 }
    }

    #[inline]
    pub(super) fn carries(&self, peer: Peer) -> bool {
        self.channels.get(peer).is_some()
    }

    #[inline]
    pub(super) fn is_link(&self, peer: Peer) -> bool {
        self.links.get(peer).is_some()
    }

    /// Leads a connection of `module` to its home. A home that has no TCP address aborts it.
    pub(super) fn open(&mut self, peer: Peer, module: u32, home: &Endpoint, peers: &mut Peers) {
        let link = match home.address {
            Address::Tcp(address) => {
                Some(*self.by_identity.entry(home.identity).or_insert_with(|| {
                    let link = peers.dial(address);
                    let (splitter, channels, draining, undrained) = Default::default();
                    *self.links.place(link) = Some(Link {
                        home: home.clone(),
                        joining: Some(Joining::default()),
                        splitter,
                        channels,
                        draining,
                        undrained,
                    });
                    link
                }))
            }
            Address::Unix(_) => None,
        };
        self.next_number = self.next_number.wrapping_add(1);
        *self.channels.place(peer) =
            Some(Channel { link, number: self.next_number, sent: 0, credited: 0 });
        match link {
            Some(link) => {
                let Link { channels, undrained, .. } = &mut self.links[link];
                channels.insert(self.next_number, peer);
                if peers.carrier(peer) == Carrier::Ring {
                    undrained.insert(module.into());
                }
            }
            None => peers.abort(peer),
        }
        self.signal(peer, Signal::Open, module.into(), peers);
    }

    /// Passes on request bytes, and pauses the connection when its credit is used up.
    #[inline]
    pub(super) fn send(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers) {
        self.write(peer, Signal::Data, bytes.len() as u64, bytes, peers);
        let channel = &mut self.channels[peer];
        channel.sent += bytes.len() as u64;
        peers.set_paused(peer, channel.sent - channel.credited >= CHANNEL_WINDOW);
    }

    #[inline]
    pub(super) fn signal(&mut self, peer: Peer, signal: Signal, value: u64, peers: &mut Peers) {
        self.write(peer, signal, value, &[], peers);
    }

    pub(super) fn close(&mut self, peer: Peer, peers: &mut Peers) {
        self.signal(peer, Signal::Close, 0, peers);
        if let Some(Channel { link: Some(link), number, .. }) = self.channels.place(peer).take() {
            self.links[link].channels.remove(&number);
        }
    }

    #[inline]
    fn write(&mut self, peer: Peer, signal: Signal, value: u64, bytes: &[u8], peers: &mut Peers) {
        let Channel { link: Some(link), number, .. } = self.channels[peer] else { return };
        for part in [head(signal, number, value).as_bytes(), bytes] {
            self.links[link].push(link, part, peers);
        }
    }

    /// Asks every home to say when it has carried out what `module` has sent.
    pub(super) fn drain(&mut self, module: u32, peers: &mut Peers) {
        for &peer in self.by_identity.values() {
            let link = &mut self.links[peer];
            link.draining.push(module.into());
            link.push(peer, head(Signal::Drain, 0, module.into()).as_bytes(), peers);
        }
    }

    pub(super) fn is_draining(&self, module: u32) -> bool {
        self.by_identity.values().any(|&link| self.links[link].draining.contains(&module.into()))
    }

    pub(super) fn link_received(&mut self, link: Peer, input: &[u8], peers: &mut Peers) {
        let read = if self.links[link].joining.is_some() {
            self.join(link, input, peers)
        } else {
            self.read(link, input, peers)
        };
        if read.is_err() {
            peers.abort(link);
        }
    }

    /// The home says nothing after its greeting or its welcome until we have spoken.
    fn join(&mut self, peer: Peer, input: &[u8], peers: &mut Peers) -> Result<(), Garbled> {
        let link = &mut self.links[peer];
        let Some(Joining { heard, hello, held }) = &mut link.joining else { return Ok(()) };
        heard.extend_from_slice(input);
        if let (None, Ok(greeting)) = (&hello, Greeting::read_from_bytes(heard)) {
            let answer = Hello::answer(&greeting, &self.secret, link.home.identity, RELAY)
                .map_err(|_| Garbled)?;
            peers.to(peer).push(hello.insert(answer).as_bytes());
            heard.clear();
        } else if let (Some(hello), Ok(welcome)) = (&hello, Welcome::read_from_bytes(heard)) {
            hello.conclude(&welcome, &self.secret).map_err(|_| Garbled)?;
            peers.to(peer).push(held);
            link.joining = None;
        } else if heard.len() >= size_of::<Welcome>() {
            return Err(Garbled);
        }
        Ok(())
    }

    fn read(&mut self, link: Peer, mut input: &[u8], peers: &mut Peers) -> Result<(), Garbled> {
        let Link { splitter, channels, draining, undrained, .. } = &mut self.links[link];
        while let Some(Piece { signal, channel, value, bytes }) = splitter.next(&mut input)? {
            if signal == Signal::Drained {
                draining.retain(|&module| module != value);
                undrained.remove(&value);
                continue;
            }
            // The home has not heard yet that this channel is closed.
            let Some(&peer) = channels.get(&channel) else { continue };
            let channel = &mut self.channels[peer];
            match signal {
                Signal::Data => peers.to(peer).push(bytes),
                Signal::Deal => peers.deals_to(peer).frames.extend_from_slice(bytes),
                Signal::Recall => peers.deals_to(peer).recall = true,
                Signal::Credit if value <= channel.sent => {
                    channel.credited = value;
                    peers.set_paused(peer, channel.sent - value >= CHANNEL_WINDOW);
                }
                Signal::Close => peers.abort(peer),
                _ => return Err(Garbled),
            }
        }
        Ok(())
    }

    /// Aborts the link's channels, and returns their home and whether puts may have been on their way.
    pub(super) fn link_closed(
        &mut self,
        link: Peer,
        peers: &mut Peers,
    ) -> Option<(Endpoint, bool)> {
        let Link { home, channels, undrained, .. } = self.links.place(link).take()?;
        self.by_identity.remove(&home.identity);
        for &peer in channels.values() {
            self.channels[peer].link = None;
            peers.abort(peer);
        }
        let has_ring = channels.values().any(|&peer| peers.carrier(peer) == Carrier::Ring);
        Some((home, has_ring || !undrained.is_empty()))
    }
}
