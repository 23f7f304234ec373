//! Modules' connections to other hosts that reach this daemon through shared memory, and not through
//! a socket. That saves four system calls for each request. To the links, each is like a socket.

use std::io;
use std::time::Instant;

use sng_shm::{Duplex, Wish};

use crate::connection::{ByPeer, Carrier, Intent, Peer, Peers};
use crate::limits::PING_TIME;
use crate::link::Links;

struct End {
    duplex: Duplex,
    /// The socket that wakes either side, and whose end is the module's.
    bell: Peer,
    /// The bytes that have been written to the module, and those that it is known to have read.
    written: u64,
    delivered: u64,
    is_watched: bool,
}

pub(crate) struct Rings {
    ends: ByPeer<End>,
    by_bell: ByPeer<Peer>,
    /// Those whose modules do not ring, since we have not slept since their last use.
    watched: Vec<Peer>,
    buffer: Box<[u8]>,
    /// When to look how far modules have read, since homes keep their tuples until then.
    next_sweep: Instant,
}

impl Rings {
    pub(crate) fn new(now: Instant) -> Self {
        let (ends, by_bell, watched) = Default::default();
        Self { ends, by_bell, watched, buffer: vec![0; Duplex::BYTES].into(), next_sweep: now }
    }

    /// Makes a socket the bell of a new connection to this daemon, or tells its module that it cannot.
    pub(crate) fn add(&mut self, bell: Peer, daemon: u32, links: &mut Links, peers: &mut Peers) {
        let Ok((duplex, descriptor)) = Duplex::create() else {
            peers.to(bell).push(&[0]);
            return peers.finish(bell);
        };
        let peer = peers.add_carried(Carrier::Rings);
        peers.pass(bell, descriptor);
        links.carry(peer, daemon, peers);
        *self.by_bell.place(bell) = Some(peer);
        *self.ends.place(peer) =
            Some(End { duplex, bell, written: 0, delivered: 0, is_watched: false });
        peers.touch(peer);
    }

    /// False if the socket is no bell.
    #[inline]
    pub(crate) fn hear_bell(&mut self, bell: Peer, peers: &mut Peers) -> bool {
        self.by_bell.get(bell).map(|&peer| peers.touch(peer)).is_some()
    }

    /// Any socket has ended. What its module has written still counts.
    pub(crate) fn closed(&mut self, bell: Peer, links: &mut Links, peers: &mut Peers) {
        let Some(peer) = self.by_bell.place(bell).take() else { return };
        if let Some(mut end) = self.ends.place(peer).take() {
            if end.pass_on((peer, true), &mut self.buffer, links, peers).is_err() {
                peers.fail(peer);
            }
            // Its next write then finds the socket closed.
            end.duplex.may_sleep(Wish::INPUT);
        }
        self.watched.retain(|&it| it != peer);
        links.closed(peer, peers);
        peers.remove(peer);
    }

    /// Moves bytes both ways. True if a module has written.
    #[inline]
    pub(crate) fn exchange(&mut self, now: Instant, links: &mut Links, peers: &mut Peers) -> bool {
        if now >= self.next_sweep {
            self.next_sweep = now + PING_TIME / 2;
            self.ends
                .iter()
                .filter(|it| it.1.delivered != it.1.written)
                .for_each(|it| peers.touch(it.0));
        }
        self.watch_changed(peers);
        let mut has_heard = false;
        for &peer in &self.watched {
            let end = &mut self.ends[peer];
            match end.exchange(peer, &mut self.buffer, links, peers) {
                Ok(has_written) => has_heard |= has_written,
                Err(_) => peers.abort(end.bell),
            }
        }
        has_heard
    }

    #[inline]
    fn watch_changed(&mut self, peers: &mut Peers) {
        while let Some(peer) = peers.next_changed_of(Carrier::Rings) {
            if !std::mem::replace(&mut self.ends[peer].is_watched, true) {
                self.watched.push(peer);
            }
        }
    }

    /// Has modules ring from now on. False if there is more to exchange first.
    pub(crate) fn may_sleep(&mut self, peers: &mut Peers) -> bool {
        self.watch_changed(peers);
        self.watched.retain(|&peer| {
            let (end, room) = (&mut self.ends[peer], !peers.outbox(peer).is_empty());
            let is_open = peers.intent(end.bell) == Intent::Keep;
            let is_ending = peers.intent(peer) != Intent::Keep;
            let wish = Wish { input: !peers.is_paused(peer), room };
            end.is_watched = is_open && (is_ending || !end.duplex.may_sleep(wish));
            end.is_watched
        });
        self.watched.is_empty()
    }
}

impl End {
    /// True if the module has written.
    #[inline]
    fn exchange(
        &mut self,
        peer: Peer,
        buffer: &mut [u8],
        links: &mut Links,
        peers: &mut Peers,
    ) -> io::Result<bool> {
        let (outbox, mut count) = (peers.outbox(peer), 0);
        if !outbox.is_empty() {
            for chunk in outbox.chunks() {
                let len = self.duplex.write(chunk)?;
                count += len;
                if len < chunk.len() {
                    break;
                }
            }
            self.written = outbox.advance(count);
        }
        let has_read = self.pass_on((peer, false), buffer, links, peers)?;
        if (count > 0 || has_read)
            && self.duplex.must_ring(Wish { input: count > 0, room: has_read })
        {
            peers.to(self.bell).push(&[0]);
        }
        // Only a short last word is ever left to finish, and that fits.
        if peers.intent(peer) != Intent::Keep {
            peers.finish(self.bell);
        }
        Ok(has_read)
    }

    /// Tells the link what the module has read, and what it has written: `all`, even if that waits.
    #[inline]
    fn pass_on(
        &mut self,
        (peer, all): (Peer, bool),
        buffer: &mut [u8],
        links: &mut Links,
        peers: &mut Peers,
    ) -> io::Result<bool> {
        let len = if all || !peers.is_paused(peer) { self.duplex.read(buffer)? } else { 0 };
        if len > 0 {
            links.read(peer, &buffer[..len], peers);
        }
        // After its request, so that the reply before that counts as read.
        if self.delivered != self.written {
            let delivered = self.written.saturating_sub(self.duplex.unread()? as u64);
            self.delivered = self.delivered.max(delivered);
            links.sent(peer, self.delivered);
        }
        Ok(len > 0)
    }
}
