//! The copies, and the readers that wait for one. A copy lies in the store if that has room to
//! spare, so that its readers share it.

use std::sync::Arc;

use bytes::Bytes;
use hashbrown::HashMap;
use sng_store::{Draft, Keeper, Loan, Room};
use sng_wire::frame::{Header, Outcome};
use zerocopy::IntoBytes;

use crate::connection::{Body, Caller, Handler, Payload, Peer, Peers, Start};
use crate::limits::CACHED_VALUES;

/// A tuple's name, in one space of one home.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) home: u32,
    pub(super) object: u32,
    pub(super) name: Box<[u8]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Reader {
    pub(crate) caller: Caller,
    /// It is the member of the store whose number is its tag.
    pub(super) maps: bool,
}

#[derive(Clone)]
struct Shared(Arc<Loan>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

struct Copy {
    version: u64,
    value: Bytes,
    /// The same bytes, if they are in the store.
    shared: Option<Shared>,
    last_read: u64,
}

impl Copy {
    fn deliver(
        &self,
        Reader { caller, maps }: Reader,
        name: &[u8],
        keeper: &Keeper,
        peers: &mut Peers,
    ) {
        let shared =
            self.shared.as_ref().filter(|_| maps && keeper.module_of(caller.tag).is_some());
        match shared.and_then(|it| it.0.offer(caller.tag).ok()) {
            Some(offer) => caller.reply(Outcome::Loan, name, offer.as_bytes(), peers),
            None => caller.send_value(name, &self.value, self.value.len(), peers),
        }
    }
}

/// A value that has been asked for, and those who want it.
struct Fetch {
    key: Key,
    version: u64,
    readers: Vec<Reader>,
}

impl Fetch {
    /// The readers then ask the home themselves.
    fn fail(self, reason: &str, peers: &mut Peers) {
        self.readers.into_iter().for_each(|reader| reader.caller.refuse(reason, peers));
    }
}

#[derive(Default)]
pub(crate) struct Cache {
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
        Self { limit, ..Self::default() }
    }

    pub(crate) fn memory(&self) -> usize {
        self.bytes
    }

    /// Drops every copy. False if there was none.
    pub(crate) fn clear(&mut self) -> bool {
        self.bytes = 0;
        !std::mem::take(&mut self.copies).is_empty()
    }

    /// Returns the tag under which the home must be asked, if it must.
    pub(super) fn ask(
        &mut self,
        reader: Reader,
        key: &Key,
        version: u64,
        keeper: &Keeper,
        peers: &mut Peers,
    ) -> Option<u32> {
        self.clock += 1;
        if let Some(copy) = self.copies.get_mut(key).filter(|copy| copy.version == version) {
            copy.last_read = self.clock;
            copy.deliver(reader, &key.name, keeper, peers);
            return None;
        }
        if let Some(fetch) =
            self.fetches.values_mut().find(|it| it.version == version && it.key == *key)
        {
            fetch.readers.push(reader);
            return None;
        }
        self.next_tag = self.next_tag.wrapping_add(1);
        self.fetches
            .insert(self.next_tag, Fetch { key: key.clone(), version, readers: vec![reader] });
        Some(self.next_tag)
    }

    pub(super) fn forget(&mut self, peer: Peer) {
        self.fetches
            .values_mut()
            .for_each(|it| it.readers.retain(|reader| reader.caller.peer != peer));
    }

    pub(super) fn lose(&mut self, home: u32, peers: &mut Peers) {
        for (_, fetch) in self.fetches.extract_if(|_, fetch| fetch.key.home == home) {
            fetch.fail("the link to the home is lost", peers);
        }
    }

    fn keep(&mut self, key: Key, copy: Copy) {
        let len = copy.value.len();
        if self.copies.get(&key).is_some_and(|old| old.version > copy.version) || len > self.limit {
            return;
        }
        self.discard(&key);
        while (self.bytes + len > self.limit || self.copies.len() >= CACHED_VALUES)
            && let Some((oldest, _)) = self.copies.iter().min_by_key(|(_, copy)| copy.last_read)
        {
            self.discard(&oldest.clone());
        }
        self.bytes += len;
        self.copies.insert(key, copy);
    }

    fn discard(&mut self, key: &Key) {
        self.bytes -= self.copies.remove(key).map_or(0, |copy| copy.value.len());
    }
}

/// What the homes send.
pub(super) struct Replies<'a> {
    pub(super) cache: &'a mut Cache,
    pub(super) keeper: &'a Keeper,
    pub(super) peers: &'a mut Peers,
}

impl Handler for Replies<'_> {
    fn start(&mut self, header: &Header, _: &[u8]) -> Start {
        let draft = Draft::new(self.keeper.store(), header.body_bytes(), Room::Spare);
        let body = draft.ok().map(Body::from).or_else(|| Body::with_room(header.body_bytes()));
        if body.is_none()
            && let Some(fetch) = self.cache.fetches.remove(&header.tag.get())
        {
            fetch.fail("this host has no memory for it", self.peers);
        }
        body.map_or(Start::Skip, Start::Receive)
    }

    fn handle(&mut self, header: &Header, _: &[u8], body: Payload<'_>) -> bool {
        let Some(fetch) = self.cache.fetches.remove(&header.tag.get()) else { return true };
        if header.code != Outcome::Tuple as u8 {
            fetch.fail(&String::from_utf8_lossy(&body), self.peers);
            return true;
        }
        let draft = match body {
            Payload::Whole(bytes) => {
                Draft::copy(self.keeper.store(), bytes, Room::Spare).map_err(|_| bytes.to_vec())
            }
            Payload::Received(body) => std::mem::take(body).into_draft(),
        };
        let (value, shared) = match draft.map(|it| Shared(it.finish(usize::MAX).into())) {
            Ok(shared) => (Bytes::from_owner(shared.clone()), Some(shared)),
            Err(bytes) => (bytes.into(), None),
        };
        let copy = Copy { version: fetch.version, value, shared, last_read: self.cache.clock };
        fetch
            .readers
            .iter()
            .for_each(|&it| copy.deliver(it, &fetch.key.name, self.keeper, self.peers));
        self.cache.keep(fetch.key, copy);
        true
    }
}
