//! The clients' requests that wait at a space. Each has a waiter in the store, like a module's call.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use sng_store::WaiterId;
use sng_wire::tasks::hash;

use super::clients::Asker;
use crate::connection::Peer;

/// What a cancel gives: a connection, and an object, a tag and a pattern's hash.
type Key = (Peer, (u32, u32, u64));

fn key(asker: &Asker, pattern: &[u8]) -> Key {
    (asker.caller.peer, (asker.object, asker.caller.tag, hash(pattern)))
}

#[derive(Default)]
pub(super) struct Waits {
    /// Each with its key and its place in the order of arrival.
    askers: HashMap<WaiterId, (Asker, (Key, u64))>,
    by_key: BTreeMap<(Key, u64), WaiterId>,
    arrivals: u64,
}

impl Waits {
    pub(super) fn add(&mut self, id: WaiterId, asker: Asker, pattern: &[u8]) {
        self.arrivals += 1;
        let key = (key(&asker, pattern), self.arrivals);
        self.askers.insert(id, (asker, key));
        self.by_key.insert(key, id);
    }

    pub(super) fn remove(&mut self, id: WaiterId) -> Option<Asker> {
        let (asker, key) = self.askers.remove(&id)?;
        self.by_key.remove(&key);
        Some(asker)
    }

    pub(super) fn arrival(&self, id: WaiterId) -> Option<u64> {
        self.askers.get(&id).map(|(_, (_, arrival))| *arrival)
    }

    /// The earliest that this cancel is for.
    pub(super) fn find(&self, cancel: &Asker, pattern: &[u8]) -> Option<WaiterId> {
        let key = key(cancel, pattern);
        self.by_key.range((key, 0)..=(key, u64::MAX)).next().map(|(_, &id)| id)
    }

    /// Forgets those of a connection, and returns their waiters, the latest first.
    pub(super) fn remove_all(&mut self, peer: Peer) -> Vec<(WaiterId, Asker)> {
        let its =
            self.by_key.range(((peer, (0, 0, 0)), 0)..).take_while(|(key, _)| key.0.0 == peer);
        let mut ids: Vec<_> = its.map(|(_, &id)| id).collect();
        ids.sort_by_cached_key(|&id| std::cmp::Reverse(self.arrival(id)));
        ids.into_iter().filter_map(|id| Some((id, self.remove(id)?))).collect()
    }
}
