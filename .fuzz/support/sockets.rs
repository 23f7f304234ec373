//! A driver with no sockets, whose connections have fixed places for a script to name.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use tsh_node::connection::{Intent, Origin, Peer, Peers, Service};

pub const PLACES: usize = 5;

/// The place of the connection that the service dialled last.
pub const DIALLED: usize = PLACES - 1;

/// Where it listens.
pub const OURS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 1);

pub struct Sockets<S> {
    pub service: S,
    /// What the service needs besides [`Service::idle`].
    turn: fn(&mut S, Instant, &mut Peers),
    pub peers: Peers,
    places: [Option<Peer>; PLACES],
    now: Instant,
}

impl<S: Service> Sockets<S> {
    pub fn new(service: S, turn: fn(&mut S, Instant, &mut Peers)) -> Self {
        Self { service, turn, peers: Peers::default(), places: [None; PLACES], now: Instant::now() }
    }

    pub fn is_open(&self, place: usize) -> bool {
        self.places[place].is_some()
    }

    /// Over TCP.
    #[allow(dead_code, reason = "not every target has such clients")]
    pub fn open(&mut self, place: usize) {
        self.open_from(place, Origin::Remote { from: (Ipv4Addr::LOCALHOST, 2).into(), to: OURS });
    }

    pub fn open_from(&mut self, place: usize, origin: Origin) {
        self.close(place);
        let peer = self.peers.add();
        self.places[place] = Some(peer);
        self.service.opened(peer, origin, self.now, &mut self.peers);
    }

    pub fn feed(&mut self, place: usize, bytes: &[u8]) {
        if let Some(peer) = self.places[place].filter(|&it| self.peers.intent(it) == Intent::Keep) {
            self.service.received(peer, bytes, &mut self.peers);
            self.pass(Duration::ZERO);
        }
    }

    /// Takes at most `limit` bytes of what the service has to send.
    pub fn take(&mut self, place: usize, limit: usize) -> Vec<u8> {
        let Some(peer) = self.places[place] else { return Vec::new() };
        let outbox = self.peers.outbox(peer);
        let mut bytes = outbox.chunks().map(|chunk| &chunk[..]).collect::<Vec<_>>().concat();
        bytes.truncate(limit);
        let total = outbox.advance(bytes.len());
        let is_all = total == outbox.queued();
        self.service.sent(peer, total, &mut self.peers);
        if is_all && self.peers.intent(peer) == Intent::Finish {
            self.close(place);
        }
        self.pass(Duration::ZERO);
        bytes
    }

    pub fn close(&mut self, place: usize) {
        self.remove(place);
        self.pass(Duration::ZERO);
    }

    fn remove(&mut self, place: usize) {
        if let Some(peer) = self.places[place].take() {
            self.service.closed(peer, &mut self.peers);
            self.peers.remove(peer);
        }
    }

    /// Lets time pass, and does what the service asks for.
    pub fn pass(&mut self, time: Duration) {
        self.now += time;
        loop {
            (self.turn)(&mut self.service, self.now, &mut self.peers);
            self.service.idle(self.now, &mut self.peers);
            let Some((peer, dial)) = self.peers.next_changed() else { return };
            if dial.is_some() {
                self.remove(DIALLED);
                self.places[DIALLED] = Some(peer);
            }
            let place = self.places.iter().position(|it| *it == Some(peer)).unwrap();
            if self.peers.intent(peer) == Intent::Abort {
                self.remove(place);
            }
        }
    }
}
