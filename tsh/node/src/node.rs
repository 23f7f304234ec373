//! The whole of one host's `tsh`, as a state machine: the home of its objects, and its branch of others.

use std::time::Instant;

use sng_wire::control::{Report, Setup, Status};
use sng_wire::handshake::{Admission, VERSIONS};
use sng_wire::journal;

use crate::branch::{self, Branch};
use crate::home::{Handoff, Home};
use crate::limits::CACHE_SHARE;
use crate::link::{Body, ByPeer, Gate, Idle, Origin, Peer, Peers, Service};

/// How long the store can be left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// Work is left that nothing will announce: a module that lets go of a lock wakes nobody.
    Nap,
    /// Until a socket has an event, once [`Node::may_sleep`] has said so.
    Sleep,
}

/// One host's daemon. After its sockets' events, it needs [`Node::settle`].
pub struct Node {
    gate: Gate,
    home: Home,
    branch: Branch,
    /// The sockets that stand for members of the store. A byte on one only wakes us.
    members: ByPeer<u32>,
    has_warned: bool,
}

impl Node {
    /// A daemon that holds the objects of `setup` in at most `memory_limit` bytes.
    pub fn new(setup: &Setup, memory_limit: usize, now: Instant) -> Result<Self, String> {
        Ok(Self {
            gate: Gate::new(setup.secret.clone(), setup.identity),
            home: Home::new(setup, memory_limit, now)?,
            branch: Branch::new(setup.secret.clone(), memory_limit / CACHE_SHARE),
            members: ByPeer::default(),
            has_warned: false,
        })
    }

    /// The bytes that count against the memory limit. They include what objects have drawn ahead.
    pub fn store_memory(&self) -> u64 {
        self.home.keeper().store().used()
    }

    /// The same, but exact unless a module is in the middle of a call.
    pub fn measure_store(&mut self) -> u64 {
        self.home.measure();
        self.store_memory()
    }

    /// The bytes of the journals and the cache.
    pub fn own_memory(&self) -> usize {
        self.home.journal_memory() + self.branch.cache.memory()
    }

    /// The counts and waiters of every object, and the times that were sampled since the last call.
    pub fn status(&mut self, now: Instant) -> Status {
        let mut status = self.home.status(now);
        status.joined.retain(|&module| module != branch::MODULE);
        status
    }

    /// A module's process has ended, and with it its ends of pipes.
    pub fn module_ended(&mut self, module: u32) {
        self.home.module_ended(module);
    }

    /// Has the losses of this module reported, or else those of all.
    pub fn audit(&mut self, module: Option<u32>) {
        self.home.audit(|other| module.is_none_or(|it| it == other));
    }

    /// Carries out an order about the journals of `--ft`. A report follows.
    pub fn journal(&mut self, order: &journal::Order, peers: &mut Peers) {
        self.home.obey(order, peers);
    }

    /// Fails the puts that wait for memory, and later ones too until there is room.
    pub fn give_up(&mut self) {
        self.home.give_up();
    }

    /// What the user should be told since the last call.
    #[inline]
    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(self.home.reports())
    }

    /// Does all that follows from the last events, and from what modules have done in the store.
    #[inline]
    pub fn settle(&mut self, peers: &mut Peers) -> Rest {
        loop {
            let is_done = self.home.settle(peers);
            // Copies give way to the host's own tuples.
            let has_freed = self.home.is_short() && self.branch.cache.clear();
            if !self.follow_handoffs(peers) && !has_freed {
                return if is_done { Rest::Sleep } else { Rest::Nap };
            }
        }
    }

    /// Has modules wake us from now on. False if there is more to settle first.
    pub fn may_sleep(&self) -> bool {
        self.home.keeper().may_sleep()
    }

    /// False if there were none.
    #[inline]
    fn follow_handoffs(&mut self, peers: &mut Peers) -> bool {
        let handoffs = self.home.take_handoffs();
        let has_any = !handoffs.is_empty();
        for handoff in handoffs {
            match handoff {
                Handoff::Member(peer, member) => {
                    self.home.closed(peer, peers);
                    self.branch.closed(peer, peers);
                    *self.members.place(peer) = Some(member);
                    // A request that followed may have stalled, and the bell must be heard.
                    peers.set_paused(peer, false);
                }
                Handoff::Value(wanted) if self.home.has_client(wanted.reader.caller.peer) => {
                    self.branch.ask(wanted, self.home.keeper(), peers);
                }
                Handoff::Value(_) => {}
            }
        }
        has_any
    }

    fn admit(
        &mut self,
        peer: Peer,
        Admission { module, versions, .. }: Admission,
        is_local: bool,
        peers: &mut Peers,
    ) {
        if VERSIONS.agree(versions).is_none() {
            self.home.reports().push(Report::Incompatible { module, versions });
            peers.finish(peer);
        } else {
            self.home.add_client(peer, module, is_local);
        }
    }
}

impl Service for Node {
    fn opened(&mut self, peer: Peer, origin: Origin, now: Instant, peers: &mut Peers) {
        self.gate.greet(peer, origin == Origin::Local, now, peers);
    }

    fn received(&mut self, peer: Peer, mut bytes: &[u8], peers: &mut Peers) {
        if self.branch.has_uplink(peer) {
            return self.branch.received(peer, bytes, self.home.keeper(), peers);
        }
        if !self.home.has_client(peer)
            && let Some((admission, is_local)) = self.gate.receive(peer, &mut bytes, peers)
        {
            self.admit(peer, admission, is_local, peers);
        }
        if self.home.has_client(peer) {
            self.home.received(peer, bytes, peers);
            self.follow_handoffs(peers);
        }
    }

    fn missing_body(&self, peer: Peer) -> usize {
        self.home.missing_body(peer)
    }

    fn lend_body(&mut self, peer: Peer) -> Option<Body> {
        self.home.body(peer).map(std::mem::take)
    }

    fn return_body(&mut self, peer: Peer, body: Body, peers: &mut Peers) {
        if let Some(place) = self.home.body(peer) {
            *place = body;
            self.received(peer, &[], peers);
        }
    }

    fn sent(&mut self, peer: Peer, total: u64, _: &mut Peers) {
        if self.home.has_client(peer) {
            self.home.sent(peer, total);
        }
    }

    fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        self.gate.forget(peer);
        self.branch.closed(peer, peers);
        if let Some(member) = self.members.place(peer).take() {
            self.home.member_ended(member);
        } else if self.home.has_client(peer) {
            self.home.closed(peer, peers);
        }
    }

    fn cannot_accept(&mut self, error: &std::io::Error, _: &mut Peers) {
        if !std::mem::replace(&mut self.has_warned, true) {
            let line = format!("tsh cannot accept a connection, and new ones must wait: {error}");
            self.home.reports().push(Report::Warning(line));
        }
    }

    fn idle(&mut self, now: Instant, peers: &mut Peers) -> Idle {
        self.gate.expire(now, peers).map_or(Idle::Wait, Idle::WaitUntil)
    }
}
