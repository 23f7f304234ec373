//! The relay's copies of large values, so that each crosses the link once for all its readers.
//!
//! Every read is still matched at the home, which names the version. So no copy is ever stale.

use std::convert::Infallible;

use bytes::Bytes;
use hashbrown::HashMap;
use sng_wire::frame::{Header, Op, Outcome, Reference};
use sng_wire::net::Endpoint;
use zerocopy::IntoBytes;

use super::mux::{RELAY, Signal};
use super::relay::Relay;
use crate::blocks;
use crate::decoder::{Decoder, Frame, Handler, Verdict};
use crate::limits::CACHED_VALUES;
use crate::link::{Body, ByPeer, Carrier, Intent, Outbox, Peer, Peers};
use crate::pipe::Caller;
use crate::server::refuse;

/// A tuple's name, in one space of one home.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) home: u32,
    pub(super) object: u32,
    pub(super) name: Box<[u8]>,
}

struct Copy {
    version: u64,
    value: Bytes,
    last_read: u64,
}

/// A value that has been asked for, and those who want it.
struct Fetch {
    key: Key,
    version: u64,
    callers: Vec<Reader>,
}

/// A caller, and whether it would rather map the value than be sent it.
type Reader = (Caller, bool);

pub(super) struct Cache {
    shelf: Shelf,
    /// Our own channel to each home.
    channels: HashMap<u32, Peer>,
    decoders: ByPeer<Decoder>,
}

#[derive(Default)]
struct Shelf {
    /// The newest version seen of each name.
    copies: HashMap<Key, Copy>,
    bytes: usize,
    limit: usize,
    clock: u64,
    /// By the tag of the request.
    fetches: HashMap<u32, Fetch>,
    next_tag: u32,
}

impl Cache {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            shelf: Shelf { limit, ..Shelf::default() },
            channels: HashMap::new(),
            decoders: ByPeer::default(),
        }
    }

    pub(super) fn memory(&self) -> usize {
        self.shelf.bytes
    }

    pub(super) fn ask(
        &mut self,
        caller: Reader,
        home: &Endpoint,
        key: Key,
        version: u64,
        relay: &mut Relay,
        peers: &mut Peers,
    ) {
        let shelf = &mut self.shelf;
        shelf.clock += 1;
        if let Some(copy) = shelf.copies.get_mut(&key).filter(|copy| copy.version == version) {
            copy.last_read = shelf.clock;
            return deliver(&[caller], &key.name, &mut copy.value, peers);
        }
        if let Some(fetch) =
            shelf.fetches.values_mut().find(|it| it.version == version && it.key == key)
        {
            return fetch.callers.push(caller);
        }
        let channel = *self.channels.entry(home.identity).or_insert_with(|| {
            let channel = peers.add_carried(Carrier::Cache);
            *self.decoders.place(channel) = Some(Decoder::default());
            relay.open(channel, RELAY, home, peers);
            channel
        });
        shelf.next_tag = shelf.next_tag.wrapping_add(1);
        let header =
            Header::new(Op::Value as u8, shelf.next_tag, key.name.len(), size_of::<Reference>());
        let (header, reference) =
            (Header { object: key.object.into(), ..header }, Reference { version: version.into() });
        relay.send(channel, &[header.as_bytes(), &key.name, reference.as_bytes()].concat(), peers);
        shelf.fetches.insert(shelf.next_tag, Fetch { key, version, callers: vec![caller] });
    }

    pub(super) fn forget(&mut self, peer: Peer) {
        self.shelf
            .fetches
            .values_mut()
            .for_each(|fetch| fetch.callers.retain(|(caller, _)| caller.peer != peer));
    }

    /// Reads what the homes have sent. False if there was nothing to look at.
    #[inline]
    pub(super) fn flush(&mut self, relay: &mut Relay, peers: &mut Peers) -> bool {
        let mut moved = false;
        while let Some(channel) = peers.next_carried(Carrier::Cache) {
            moved = true;
            if peers.intent(channel) != Intent::Keep {
                self.close(channel, relay, peers);
            } else if !peers.outbox(channel).is_empty() {
                let mut replies: Outbox = std::mem::take(peers.outbox(channel));
                let Ok(()) = replies.drain::<Infallible>(|bytes| {
                    self.decoders[channel]
                        .feed(bytes, &mut Replies { shelf: &mut self.shelf, peers });
                    Ok(bytes.len())
                });
                relay.signal(channel, Signal::Credit, replies.sent(), peers);
                *peers.outbox(channel) = replies;
            }
        }
        moved
    }

    fn close(&mut self, channel: Peer, relay: &mut Relay, peers: &mut Peers) {
        for (home, _) in self.channels.extract_if(|_, other| *other == channel) {
            for (_, fetch) in self.shelf.fetches.extract_if(|_, fetch| fetch.key.home == home) {
                fetch.fail("the link to the home is lost", peers);
            }
        }
        *self.decoders.place(channel) = None;
        relay.close(channel, peers);
        peers.remove(channel);
    }
}

fn deliver(readers: &[Reader], name: &[u8], value: &mut Bytes, peers: &mut Peers) {
    if readers.iter().any(|&(_, maps)| maps) {
        blocks::move_in(value);
    }
    readers.iter().for_each(|&(caller, maps)| blocks::lend(caller, maps, name, value, peers));
}

impl Fetch {
    /// The callers then ask the home themselves.
    fn fail(self, reason: &str, peers: &mut Peers) {
        self.callers.into_iter().for_each(|(caller, _)| refuse(caller, 0, reason, peers));
    }
}

impl Shelf {
    fn keep(&mut self, key: Key, version: u64, value: Bytes) {
        if self.copies.get(&key).is_some_and(|copy| copy.version > version)
            || value.len() > self.limit
        {
            return;
        }
        self.discard(&key);
        while self.bytes + value.len() > self.limit || self.copies.len() >= CACHED_VALUES {
            let Some((oldest, _)) = self.copies.iter().min_by_key(|(_, copy)| copy.last_read)
            else {
                break;
            };
            self.discard(&oldest.clone());
        }
        self.bytes += value.len();
        self.copies.insert(key, Copy { version, value, last_read: self.clock });
    }

    fn discard(&mut self, key: &Key) {
        self.bytes -= self.copies.remove(key).map_or(0, |copy| copy.value.len());
    }
}

struct Replies<'a> {
    shelf: &'a mut Shelf,
    peers: &'a mut Peers,
}

impl Handler for Replies<'_> {
    fn admit(&mut self, _: &Header, _: &[u8]) -> Verdict {
        Verdict::Accept
    }

    fn make_room(&mut self, header: &Header, _: &[u8]) -> Option<Body> {
        let body = Body::with_room(header.body_bytes());
        if body.is_none()
            && let Some(fetch) = self.shelf.fetches.remove(&header.tag.get())
        {
            fetch.fail("the relay has no memory for it", self.peers);
        }
        body
    }

    fn is_ready_for(&mut self, _: &Header, _: &[u8]) -> bool {
        true
    }

    fn frame(&mut self, Frame { header, body, .. }: Frame<'_>) {
        let Some(fetch) = self.shelf.fetches.remove(&header.tag.get()) else { return };
        if header.code != Outcome::Tuple as u8 {
            return fetch.fail(&String::from_utf8_lossy(&body), self.peers);
        }
        let mut value = Bytes::from(body);
        deliver(&fetch.callers, &fetch.key.name, &mut value, self.peers);
        self.shelf.keep(fetch.key, fetch.version, value);
    }
}
