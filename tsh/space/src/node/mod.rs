//! The whole of one host's `tsh`, as a state machine: the home of its objects, and its modules' relay.

mod cache;
mod channels;
mod drains;
mod gate;
mod mux;
mod relay;
mod rings;
mod router;
#[cfg(test)]
mod tests;

use std::time::Instant;

use cache::{Cache, Key};
use channels::Channels;
use drains::Drain;
use gate::Gate;
use relay::Relay;
use rings::Rings;
use router::Router;
use sng_wire::control::{Report, Setup, Status, Times};
use sng_wire::handshake::{Admission, VERSIONS};
use sng_wire::journal;
use sng_wire::net::Endpoint;
use sng_wire::ring::Region;

use crate::limits::{CACHE_SHARE, RINGS};
use crate::link::{Body, ByPeer, Carrier, Idle, Origin, Peer, Peers, Service};
use crate::server::{Handoff, Server};

/// What a pass over the rings found, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// Nothing.
    None,
    /// Only work that no module waits for.
    Quiet,
    /// Work that a module was waiting for, so that its next call may come at once.
    Awaited,
}

/// How long the rings can be left alone, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rest {
    /// More work has just come.
    NotYet,
    /// For less than a millisecond.
    Nap,
    /// Until a socket has an event.
    Sleep,
}

/// What a socket is, once it has passed the gate.
#[derive(Clone, Copy)]
enum Role {
    Client,
    /// It wakes this ring, and is woken for it.
    Bell(Peer),
    /// The link from another host's relay.
    Link,
}

/// One host's daemon. Besides its sockets' events, it needs [`Node::poll`] while rings are in use.
pub struct Node {
    gate: Gate,
    roles: ByPeer<Role>,
    router: Router,
    rings: Rings,
    channels: Channels,
    drains: Vec<Drain>,
    now: Instant,
    has_warned: bool,
}

impl Node {
    /// A daemon that holds the objects of `setup` in at most `memory_limit` bytes.
    pub fn new(setup: &Setup, memory_limit: usize, now: Instant) -> Result<Self, String> {
        let router = Router {
            server: Server::new(setup, memory_limit, now)?,
            relay: Relay::new(setup.secret.clone()),
            cache: Cache::new(memory_limit / CACHE_SHARE),
        };
        let (roles, rings, channels, drains) = Default::default();
        let gate = Gate::new(setup.secret.clone(), setup.identity);
        Ok(Self { gate, roles, router, rings, channels, drains, now, has_warned: false })
    }

    /// The bytes held in objects and in the cache.
    pub fn memory(&self) -> usize {
        self.router.server.memory() + self.router.cache.memory()
    }

    /// The counts and waiters of every object.
    pub fn status(&self) -> Status {
        let mut status = self.router.server.status();
        status.joined.retain(|&module| module != mux::RELAY);
        status
    }

    /// The times that were sampled since the last call.
    pub fn take_times(&mut self, now: Instant) -> Vec<Times> {
        self.router.server.take_times(now)
    }

    /// A module's process has ended, and with it its ends of pipes.
    pub fn module_ended(&mut self, module: u32) {
        self.router.server.module_ended(module);
    }

    /// Has the losses of this module reported, or else those of all.
    pub fn audit(&mut self, module: Option<u32>) {
        self.router.server.audit(|other| module.is_none_or(|it| it == other));
    }

    /// Carries out an order about the journals of `--ft`. A report follows.
    pub fn journal(&mut self, order: &journal::Order, peers: &mut Peers) {
        self.router.server.obey(order, peers);
    }

    /// Fails the puts that wait for memory, and later ones too until there is room.
    pub fn give_up(&mut self) {
        self.router.server.give_up();
    }

    /// What the user should be told since the last call.
    #[inline]
    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(self.router.server.reports())
    }

    /// Makes one pass over the rings, from processor `cpu`, and does all that follows from it.
    #[inline]
    pub fn poll(&mut self, now: Instant, cpu: u64, peers: &mut Peers) -> Activity {
        self.set_time(now);
        self.rings.poll(now, cpu, &mut self.router, peers).max(self.settle(peers))
    }

    /// Whether any ring is in recent use.
    #[inline]
    pub fn watches_rings(&self) -> bool {
        self.rings.watches_any()
    }

    /// Prepares to stop polling.
    pub fn rest(&mut self, peers: &mut Peers) -> Rest {
        let rest = self.rings.rest(self.now, &mut self.router, peers);
        if self.settle(peers) == Activity::None { rest } else { Rest::NotYet }
    }

    #[inline]
    fn set_time(&mut self, now: Instant) {
        self.now = now;
        self.router.server.set_time(now);
    }

    /// Moves everything that can move without a socket.
    #[inline]
    fn settle(&mut self, peers: &mut Peers) -> Activity {
        let mut activity = Activity::None;
        loop {
            self.router.server.settle(peers);
            self.follow_handoffs(peers);
            let Router { server, relay, cache } = &mut self.router;
            let moved = self.channels.flush(server, peers) | cache.flush(relay, peers);
            match self.rings.flush(self.now, &mut self.router, peers) {
                Some(found) => activity = activity.max(found),
                None if moved => {}
                None => break,
            }
        }
        if !self.drains.is_empty() {
            self.advance_drains(peers);
        }
        activity
    }

    #[inline]
    fn follow_handoffs(&mut self, peers: &mut Peers) {
        for handoff in self.router.server.take_handoffs() {
            match handoff {
                Handoff::Attach { socket, module, home, is_lazy } => {
                    self.attach(socket, module, home, is_lazy, peers)
                }
                Handoff::Value { caller, home, object, name, version, maps }
                    if self.router.server.has_client(caller.peer)
                        && peers.carrier(caller.peer) != Carrier::Channel =>
                {
                    let Router { relay, cache, .. } = &mut self.router;
                    cache.ask(
                        (caller, maps),
                        &home,
                        Key { home: home.identity, object, name },
                        version,
                        relay,
                        peers,
                    );
                }
                Handoff::Value { caller, .. } => peers.abort(caller.peer),
            }
        }
    }

    fn attach(
        &mut self,
        socket: Peer,
        module: u32,
        home: Option<Endpoint>,
        is_lazy: bool,
        peers: &mut Peers,
    ) {
        let Some((region, descriptor)) =
            (self.rings.len() < RINGS).then(Region::create).and_then(Result::ok)
        else {
            return peers.to(socket).push(&[0]);
        };
        self.router.closed(socket, peers);
        peers.pass(socket, descriptor);
        let ring = self.rings.add(region, socket, module, is_lazy, self.now, peers);
        self.roles[socket] = Role::Bell(ring);
        match home {
            Some(home) => self.router.relay.open(ring, module, &home, peers),
            None => self.router.server.add_client(ring, module, false, peers),
        }
    }

    fn admit(
        &mut self,
        peer: Peer,
        Admission { module, versions, .. }: Admission,
        is_local: bool,
        peers: &mut Peers,
    ) {
        if VERSIONS.agree(versions).is_none() {
            self.router.server.reports().push(Report::Incompatible { module, versions });
            peers.finish(peer);
        } else if module == mux::RELAY {
            self.channels.add_link(peer);
            *self.roles.place(peer) = Some(Role::Link);
        } else {
            self.router.server.add_client(peer, module, is_local, peers);
            *self.roles.place(peer) = Some(Role::Client);
        }
    }

    fn lose_link(&mut self, link: Peer, peers: &mut Peers) {
        let Some((home, had_puts)) = self.router.relay.link_closed(link, peers) else { return };
        // Puts that were written behind may have gone with it, even those of a ring that has closed.
        if had_puts {
            let line = format!("lost its link to the daemon at {}", home.address);
            self.router.server.reports().push(Report::LostLink(line));
        }
    }
}

impl Service for Node {
    fn opened(&mut self, peer: Peer, origin: Origin, now: Instant, peers: &mut Peers) {
        self.gate.greet(peer, origin == Origin::Local, now, peers);
    }

    fn received(&mut self, peer: Peer, mut bytes: &[u8], peers: &mut Peers) {
        if self.roles.get(peer).is_none() {
            if self.router.relay.is_link(peer) {
                return self.router.relay.link_received(peer, bytes, peers);
            }
            if let Some((admission, is_local)) = self.gate.receive(peer, &mut bytes, peers) {
                self.admit(peer, admission, is_local, peers);
            }
        }
        match self.roles.get(peer) {
            Some(Role::Client) => {
                self.router.server.received(peer, bytes, peers);
                self.follow_handoffs(peers);
            }
            Some(&Role::Bell(ring)) if self.rings.is_bell_of(peer, ring) => peers.touch(ring),
            Some(Role::Link) => {
                let Self { channels, router, drains, .. } = self;
                channels.received(peer, bytes, &mut router.server, drains, peers);
            }
            _ => {}
        }
    }

    fn missing_body(&self, peer: Peer) -> usize {
        self.router.server.missing_body(peer)
    }

    fn lend_body(&mut self, peer: Peer) -> Option<Body> {
        self.router.server.body(peer).map(std::mem::take)
    }

    fn return_body(&mut self, peer: Peer, body: Body, peers: &mut Peers) {
        if let Some(place) = self.router.server.body(peer) {
            *place = body;
            self.received(peer, &[], peers);
        }
    }

    fn sent(&mut self, peer: Peer, total: u64, _: &mut Peers) {
        if self.router.server.has_client(peer) {
            self.router.server.sent(peer, total);
        }
    }

    fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        match self.roles.place(peer).take() {
            Some(Role::Client) => self.router.closed(peer, peers),
            Some(Role::Bell(ring)) if self.rings.is_bell_of(peer, ring) => {
                self.rings.hung_up(ring, peers)
            }
            Some(Role::Bell(_)) => {}
            Some(Role::Link) => {
                self.drains.retain(|drain| !drain.is_for(peer));
                self.channels.link_closed(peer, peers);
            }
            None => {
                self.gate.forget(peer);
                self.lose_link(peer, peers);
            }
        }
    }

    fn cannot_accept(&mut self, error: &std::io::Error, _: &mut Peers) {
        if !std::mem::replace(&mut self.has_warned, true) {
            let line = format!("tsh cannot accept a connection, and new ones must wait: {error}");
            self.router.server.reports().push(Report::Warning(line));
        }
    }

    fn idle(&mut self, now: Instant, peers: &mut Peers) -> Idle {
        self.gate.expire(now, peers).map_or(Idle::Wait, Idle::WaitUntil)
    }
}
