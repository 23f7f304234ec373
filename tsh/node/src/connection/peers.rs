//! The open connections, and what the service wants done with each.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use slab::Slab;
use sng_wire::net::Address;

use super::outbox::Outbox;
use super::peer::Peer;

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

/// Where the service wants a connection to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A daemon on this host.
    Local(Address),
    /// One on another.
    Remote(SocketAddr),
}

/// What moves the bytes of a connection that has no socket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Carrier {
    Link,
    Rings,
}

struct Entry {
    outbox: Outbox,
    intent: Intent,
    dial: Option<Destination>,
    carrier: Option<Carrier>,
    descriptors: Vec<OwnedFd>,
    is_changed: bool,
    is_paused: bool,
    has_failed: bool,
}

/// Services queue work here, and drivers carry it out.
#[derive(Default)]
pub struct Peers {
    entries: Slab<Entry>,
    changed: VecDeque<Peer>,
    /// The same for those of each carrier.
    changed_carried: [Vec<Peer>; 2],
}

impl Peers {
    /// The outbox to add to.
    #[inline]
    pub fn to(&mut self, peer: Peer) -> &mut Outbox {
        &mut self.change(peer).outbox
    }

    /// Has the connection looked at again.
    #[inline]
    pub fn touch(&mut self, peer: Peer) {
        self.change(peer);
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
    pub fn dial(&mut self, address: Destination) -> Peer {
        let peer = self.add();
        self.change(peer).dial = Some(address);
        peer
    }

    /// Numbers a connection that has no socket. No driver hears of it.
    pub(crate) fn add_carried(&mut self, carrier: Carrier) -> Peer {
        let peer = self.add();
        self.entries[peer.0].carrier = Some(carrier);
        peer
    }

    /// The next of those that needs attention.
    #[inline]
    pub(crate) fn next_changed_of(&mut self, carrier: Carrier) -> Option<Peer> {
        let is_due = |entry: &mut Entry| {
            entry.carrier == Some(carrier) && std::mem::take(&mut entry.is_changed)
        };
        std::iter::from_fn(|| self.changed_carried[carrier as usize].pop())
            .find(|peer| self.entries.get_mut(peer.0).is_some_and(is_due))
    }

    /// Stops or restarts the connection's input. What is on its way still arrives.
    pub(crate) fn set_paused(&mut self, peer: Peer, is_paused: bool) {
        if self.is_paused(peer) != is_paused {
            self.change(peer).is_paused = is_paused;
        }
    }

    /// Sends one zero byte on a Unix socket, with a descriptor attached, ahead of its outbox.
    pub(crate) fn pass(&mut self, peer: Peer, descriptor: OwnedFd) {
        self.change(peer).descriptors.push(descriptor);
    }

    /// What has been asked for the connection.
    #[inline]
    pub fn intent(&self, peer: Peer) -> Intent {
        self.entries[peer.0].intent
    }

    /// Whether the connection's input is to be left unread for now.
    #[inline]
    pub fn is_paused(&self, peer: Peer) -> bool {
        self.entries[peer.0].is_paused
    }

    /// Whether a socket may need the driver's attention.
    #[inline]
    pub fn has_socket_work(&self) -> bool {
        !self.changed.is_empty()
    }

    /// For drivers: numbers a new connection.
    pub fn add(&mut self) -> Peer {
        Peer(self.entries.insert(Entry {
            outbox: Outbox::default(),
            intent: Intent::Keep,
            dial: None,
            carrier: None,
            descriptors: Vec::new(),
            is_changed: false,
            is_paused: false,
            has_failed: false,
        }))
    }

    /// For drivers: the connection is ending by an error, so some of its input may never come.
    pub fn fail(&mut self, peer: Peer) {
        self.entries[peer.0].has_failed = true;
    }

    pub(crate) fn has_failed(&self, peer: Peer) -> bool {
        self.entries[peer.0].has_failed
    }

    /// For drivers: frees the number of a connection that the service knows is closed.
    pub fn remove(&mut self, peer: Peer) {
        self.entries.remove(peer.0);
    }

    /// For drivers: the next connection that needs attention, and where to connect it if it is new.
    #[inline]
    pub fn next_changed(&mut self) -> Option<(Peer, Option<Destination>)> {
        loop {
            let peer = self.changed.pop_front()?;
            if let Some(entry) =
                self.entries.get_mut(peer.0).filter(|it| it.is_changed && it.carrier.is_none())
            {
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

    /// For drivers: the descriptors to pass, each with one zero byte.
    #[inline]
    pub fn take_descriptors(&mut self, peer: Peer) -> Vec<OwnedFd> {
        std::mem::take(&mut self.entries[peer.0].descriptors)
    }

    #[inline]
    fn change(&mut self, peer: Peer) -> &mut Entry {
        let entry = &mut self.entries[peer.0];
        if !entry.is_changed {
            entry.is_changed = true;
            match entry.carrier {
                Some(carrier) => self.changed_carried[carrier as usize].push(peer),
                None => self.changed.push_back(peer),
            }
        }
        entry
    }
}
