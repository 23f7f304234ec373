//! The large values of other homes, fetched once for all their readers on this host.
//!
//! Every read is still matched at the home, which names the version. So no copy is ever stale.

use hashbrown::HashMap;
use sng_store::Keeper;
use sng_wire::frame::{Op, flag};
use sng_wire::request::Request;
use zerocopy::IntoBytes;

use super::cache::{Cache, Key, Reader, Replies};
use crate::connection::{ByPeer, Caller, Decoder, Peer, Peers};
use crate::link::Links;

/// A request for a value that its home has sent a reference to.
pub(crate) struct Wanted {
    pub(crate) reader: Reader,
    key: Key,
    version: u64,
}

impl Wanted {
    pub(crate) fn parse(caller: Caller, request: &Request<'_>) -> Result<Self, String> {
        let (version, home) =
            request.word().zip(request.body.last_chunk()).ok_or("the reference is cut short")?;
        let key = Key {
            home: u32::from_le_bytes(*home),
            object: request.object,
            name: request.name.into(),
        };
        Ok(Self { reader: Reader { caller, maps: request.has(flag::MAP) }, key, version })
    }
}

pub(crate) struct Values {
    pub(crate) cache: Cache,
    /// Our connections to homes, on which we are an ordinary client, each with its home's number.
    connections: ByPeer<(u32, Decoder)>,
    by_home: HashMap<u32, Peer>,
}

impl Values {
    pub(crate) fn new(cache_limit: usize) -> Self {
        let (connections, by_home) = Default::default();
        Self { cache: Cache::new(cache_limit), connections, by_home }
    }

    pub(crate) fn ask(
        &mut self,
        wanted: Wanted,
        keeper: &Keeper,
        links: &mut Links,
        peers: &mut Peers,
    ) {
        let Wanted { reader, key, version } = wanted;
        let Some(peer) =
            self.by_home.get(&key.home).copied().or_else(|| links.connect(key.home, peers))
        else {
            return reader.caller.refuse("no link leads to that home", peers);
        };
        self.by_home.insert(key.home, peer);
        self.connections.place(peer).get_or_insert_with(|| (key.home, Decoder::default()));
        let Some(tag) = self.cache.ask(reader, &key, version, keeper, peers) else { return };
        let (name, body) = (&*key.name, &version.to_le_bytes());
        if let Ok(header) =
            (Request { tag, name, body, ..Request::new(Op::Value, key.object) }).header()
        {
            peers.to(peer).push(&[header.as_bytes(), name, body].concat());
        }
    }

    /// False if the connection is none of ours.
    #[inline]
    pub(crate) fn received(
        &mut self,
        peer: Peer,
        bytes: &[u8],
        keeper: &Keeper,
        peers: &mut Peers,
    ) -> bool {
        let decoder = self.connections.get_mut(peer);
        decoder
            .map(|it| it.1.feed(bytes, &mut Replies { cache: &mut self.cache, keeper, peers }))
            .is_some()
    }

    /// Any connection has ended.
    pub(crate) fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        match self.connections.place(peer).take() {
            Some((home, _)) => {
                self.by_home.remove(&home);
                self.cache.lose(home, peers);
            }
            None => self.cache.forget(peer),
        }
    }
}
