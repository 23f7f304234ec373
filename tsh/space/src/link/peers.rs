//! The open connections, and what the service wants done with each.

use std::collections::VecDeque;
use std::net::SocketAddr;

use slab::Slab;

use super::Outbox;

/// One connection. Numbers are small and are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer(usize);

impl Peer {
    /// The reverse of [`Peer::number`].
    pub fn numbered(number: usize) -> Self {
        Self(number)
    }

    /// An index for tables of connections.
    pub fn number(self) -> usize {
        self.0
    }
}

/// What the service wants of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Keep it open, until the other side ends its input.
    Keep,
    /// Close it once its outbox is sent.
    Finish,
    /// Close it now.
    Abort,
}

struct Entry {
    outbox: Outbox,
    intent: Intent,
    dial: Option<SocketAddr>,
    is_changed: bool,
}

/// Services queue work here, and drivers carry it out.
#[derive(Default)]
pub struct Peers {
    entries: Slab<Entry>,
    changed: VecDeque<Peer>,
}

impl Peers {
    /// The outbox to add to.
    #[inline]
    pub fn to(&mut self, peer: Peer) -> &mut Outbox {
        &mut self.change(peer).outbox
    }

    /// Closes the connection once its outbox is sent. Further input is ignored.
    pub fn finish(&mut self, peer: Peer) {
        let entry = self.change(peer);
        if entry.intent == Intent::Keep {
            entry.intent = Intent::Finish;
        }
    }

    /// Closes the connection, whatever is unsent.
    pub fn abort(&mut self, peer: Peer) {
        self.change(peer).intent = Intent::Abort;
    }

    /// Opens a connection, whose outbox can be filled at once. If that fails, it is closed.
    pub fn dial(&mut self, address: SocketAddr) -> Peer {
        let peer = self.add();
        self.change(peer).dial = Some(address);
        peer
    }

    /// What has been asked for the connection.
    #[inline]
    pub fn intent(&self, peer: Peer) -> Intent {
        self.entries[peer.0].intent
    }

    /// For drivers: numbers a new connection.
    pub fn add(&mut self) -> Peer {
        let entry = Entry {
            outbox: Outbox::default(),
            intent: Intent::Keep,
            dial: None,
            is_changed: false,
        };
        Peer(self.entries.insert(entry))
    }

    /// For drivers: frees the number of a connection that the service knows is closed.
    pub fn remove(&mut self, peer: Peer) {
        self.entries.remove(peer.0);
    }

    /// For drivers: the next connection that needs attention, and where to connect it if it is new.
    #[inline]
    pub fn next_changed(&mut self) -> Option<(Peer, Option<SocketAddr>)> {
        loop {
            let peer = self.changed.pop_front()?;
            if let Some(entry) = self.entries.get_mut(peer.0).filter(|entry| entry.is_changed) {
                entry.is_changed = false;
                return Some((peer, entry.dial.take()));
            }
        }
    }

    /// For drivers: the outbox to send from.
    #[inline]
    pub fn outbox(&mut self, peer: Peer) -> &mut Outbox {
        &mut self.entries[peer.0].outbox
    }

    #[inline]
    fn change(&mut self, peer: Peer) -> &mut Entry {
        let entry = &mut self.entries[peer.0];
        if !entry.is_changed {
            entry.is_changed = true;
            self.changed.push_back(peer);
        }
        entry
    }
}
