//! A table indexed by connection.

use std::ops::{Index, IndexMut};

use super::peer::Peer;

/// Something for each of some connections.
pub struct ByPeer<T>(Vec<Option<T>>);

impl<T> Default for ByPeer<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ByPeer<T> {
    /// The connection's entry, to fill or empty.
    pub fn place(&mut self, peer: Peer) -> &mut Option<T> {
        if self.0.len() <= peer.number() {
            self.0.resize_with(peer.number() + 1, || None);
        }
        &mut self.0[peer.number()]
    }

    /// The connection's value, if it has one.
    #[inline]
    pub fn get(&self, peer: Peer) -> Option<&T> {
        self.0.get(peer.number())?.as_ref()
    }

    /// The same, to change.
    #[inline]
    pub fn get_mut(&mut self, peer: Peer) -> Option<&mut T> {
        self.0.get_mut(peer.number())?.as_mut()
    }

    /// Every connection that has a value.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Peer, &T)> {
        self.0
            .iter()
            .enumerate()
            .filter_map(|(number, value)| Some((Peer::numbered(number), value.as_ref()?)))
    }
}

impl<T> Index<Peer> for ByPeer<T> {
    type Output = T;

    #[inline]
    fn index(&self, peer: Peer) -> &T {
        self.get(peer).expect("an entry stays while its connection is in use")
    }
}

impl<T> IndexMut<Peer> for ByPeer<T> {
    #[inline]
    fn index_mut(&mut self, peer: Peer) -> &mut T {
        self.get_mut(peer).expect("an entry stays while its connection is in use")
    }
}
