//! What a host keeps of the spaces of other homes: their large values, so that each crosses the
//! network once for all its readers.
//!
//! Every read is still matched at the home, which names the version. So no copy is ever stale.

mod cache;
mod uplink;

use hashbrown::HashMap;
use sng_store::Keeper;
use sng_wire::Secret;
use sng_wire::frame::{Op, Reference, flag};
use sng_wire::net::{Address, Endpoint};
use sng_wire::request::Request;

use self::cache::{Cache, Key, Reader, Replies};
pub(crate) use self::uplink::MODULE;
use self::uplink::Uplink;
use crate::link::{ByPeer, Caller, Peer, Peers};

/// A request for a value that its home has sent a reference to.
pub(crate) struct Wanted {
    pub(crate) reader: Reader,
    home: Endpoint,
    key: Key,
    version: u64,
}

impl Wanted {
    pub(crate) fn parse(caller: Caller, request: &Request<'_>) -> Result<Self, String> {
        let version = request.word().ok_or("the reference is cut short")?;
        let home: Endpoint = serde_json::from_slice(&request.body[size_of::<Reference>()..])
            .map_err(|error| format!("bad endpoint: {error}"))?;
        let key = Key { home: home.identity, object: request.object, name: request.name.into() };
        Ok(Self { reader: Reader { caller, maps: request.has(flag::MAP) }, home, key, version })
    }
}

pub(crate) struct Branch {
    secret: Secret,
    pub(crate) cache: Cache,
    uplinks: ByPeer<Uplink>,
    by_identity: HashMap<u32, Peer>,
}

impl Branch {
    pub(crate) fn new(secret: Secret, cache_limit: usize) -> Self {
        let (uplinks, by_identity) = Default::default();
        Self { secret, cache: Cache::new(cache_limit), uplinks, by_identity }
    }

    pub(crate) fn ask(&mut self, wanted: Wanted, keeper: &Keeper, peers: &mut Peers) {
        let Wanted { reader, home, key, version } = wanted;
        let Address::Tcp(address) = home.address else {
            return reader.caller.refuse("that home is on this host", peers);
        };
        let Some(tag) = self.cache.ask(reader, &key, version, keeper, peers) else { return };
        let peer = *self.by_identity.entry(home.identity).or_insert_with(|| {
            let peer = peers.dial(address);
            *self.uplinks.place(peer) = Some(Uplink::new(home.identity));
            peer
        });
        let (name, body) = (&*key.name, &version.to_le_bytes());
        self.uplinks[peer].send(
            peer,
            &Request { tag, name, body, ..Request::new(Op::Value, key.object) },
            peers,
        );
    }

    #[inline]
    pub(crate) fn has_uplink(&self, peer: Peer) -> bool {
        self.uplinks.get(peer).is_some()
    }

    pub(crate) fn received(
        &mut self,
        peer: Peer,
        bytes: &[u8],
        keeper: &Keeper,
        peers: &mut Peers,
    ) {
        let uplink = &mut self.uplinks[peer];
        if let Some(decoder) = uplink.decoder() {
            decoder.feed(bytes, &mut Replies { cache: &mut self.cache, keeper, peers });
        } else if uplink.join(peer, bytes, &self.secret, peers).is_none() {
            peers.abort(peer);
        }
    }

    /// Any connection has ended.
    pub(crate) fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        match self.uplinks.place(peer).take() {
            Some(uplink) => {
                self.by_identity.remove(&uplink.identity);
                self.cache.lose(uplink.identity, peers);
            }
            None => self.cache.forget(peer),
        }
    }
}
