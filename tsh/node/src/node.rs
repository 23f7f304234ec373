//! The whole of one host's `tsh`, as a state machine: its objects, its branches and its links.

use std::mem::take;
use std::net::SocketAddr;
use std::time::Instant;

use sng_wire::control::{Report, Setup, Status};
use sng_wire::journal;

use crate::connection::{Body, ByPeer, Idle, Origin, Peer, Peers, Service};
use crate::disk::Disk;
use crate::home::Handoff;
use crate::host::{Host, NEIGHBOUR};
use crate::link::{Barrier, Links, Tenant};
use crate::rings::Rings;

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
    host: Host,
    links: Links,
    rings: Rings,
    /// The modules that are audited once their puts have arrived.
    audits: Vec<(u32, Barrier)>,
    /// The sockets that stand for members of the store. A byte on one only wakes us.
    members: ByPeer<u32>,
    /// A module has used a socket or its rings.
    has_heard: bool,
    has_warned: bool,
}

impl Node {
    /// A daemon that holds the objects of `setup` in at most `memory_limit` bytes.
    pub fn new(setup: &Setup, memory_limit: usize, now: Instant) -> Result<Self, String> {
        Self::with_disk(setup, memory_limit, None, now)
    }

    /// The same, with the disk that the home of a run that recovers needs.
    pub fn with_disk(
        setup: &Setup,
        memory_limit: usize,
        disk: Option<Box<dyn Disk>>,
        now: Instant,
    ) -> Result<Self, String> {
        Ok(Self {
            host: Host::new(setup, (memory_limit, disk), now)?,
            links: Links::new(setup, now),
            rings: Rings::new(now),
            audits: Vec::new(),
            members: ByPeer::default(),
            has_heard: false,
            has_warned: false,
        })
    }

    /// The bytes that count against the memory limit. They include what objects have drawn ahead.
    pub fn store_memory(&self) -> u64 {
        self.host.home.keeper().store().used()
    }

    /// The same, but exact unless a module is in the middle of a call.
    pub fn measure_store(&mut self) -> u64 {
        self.host.home.measure();
        self.store_memory()
    }

    /// The bytes of the journals and the cache.
    pub fn own_memory(&self) -> usize {
        self.host.home.journal_memory() + self.host.values.cache.memory()
    }

    /// The counts and waiters of every object, and the times that were sampled since the last call.
    pub fn status(&mut self, now: Instant) -> Status {
        let mut status = self.host.home.status(now);
        status.joined.retain(|&module| module != NEIGHBOUR);
        Status { is_sending: self.links.is_sending(), ..status }
    }

    /// A module's process has ended, and with it its ends of pipes.
    pub fn module_ended(&mut self, module: u32) {
        self.host.home.module_ended(module);
    }

    /// Has the losses of this module reported, and then that its puts have reached their homes.
    pub fn audit(&mut self, module: u32) {
        self.host.home.audit(|other| other == module);
        self.audits.push((module, self.links.barrier()));
    }

    /// Has the losses of all modules reported.
    pub fn audit_all(&mut self) {
        self.host.home.audit(|_| true);
    }

    /// While the run is suspended, no link is lost for its silence.
    pub fn set_suspended(&mut self, is_suspended: bool) {
        self.links.is_suspended = is_suspended;
    }

    /// Opens the link to a neighbour.
    pub fn call(&mut self, neighbour: u32, address: SocketAddr, peers: &mut Peers) {
        self.links.call(neighbour, address, peers);
    }

    /// Lets the daemon of a host that has joined the run call.
    pub fn expect(&mut self, guest: u32, now: Instant) {
        self.links.expect(guest, now);
    }

    /// Carries out an order about the journals of `--ft`.
    pub fn journal(&mut self, order: journal::Order, peers: &mut Peers) {
        self.host.home.obey(order, peers);
    }

    /// Fails the puts that wait for memory, and later ones too until there is room.
    pub fn give_up(&mut self) {
        self.host.home.give_up();
    }

    /// What the user should be told since the last call.
    #[inline]
    pub fn take_reports(&mut self) -> Vec<Report> {
        take(self.host.home.reports())
    }

    /// Does all that follows from the last events, and from what modules have done in the store.
    #[inline]
    pub fn settle(&mut self, now: Instant, peers: &mut Peers) -> Rest {
        let mut has_news = self.host.home.keeper().take_news();
        if has_news {
            self.host.home.hear_of_room();
        }
        let reports = self.links.keep_time(now, &mut self.host, peers);
        self.host.home.reports().extend(reports);
        loop {
            let Self { host, links, .. } = self;
            let mut is_done = links.resume(host, peers) & host.home.settle(peers);
            is_done &= host.home.tend_journals((now, has_news), peers);
            let round = host.home.supply(now, has_news, &mut links.senders);
            let tended = host.branches.tend(now, take(&mut has_news), &mut links.senders);
            is_done &= host.home.is_done(tended) && !round.is_unfinished;
            let has_handed_off = self.follow_handoffs(peers);
            self.has_heard |= self.rings.exchange(now, &mut self.links, peers);
            let (has_sent_all, has_ended_one) = self.links.pump(now, &mut self.host, peers);
            let has_freed = self.host.find_room();
            if !(has_freed || round.has_released || has_handed_off || has_ended_one) {
                let audited = self.audits.extract_if(.., |it| self.links.has_passed(&it.1));
                self.host.home.reports().extend(audited.map(|it| Report::Audited(it.0)));
                return if is_done && has_sent_all { Rest::Sleep } else { Rest::Nap };
            }
        }
    }

    /// Has modules wake us from now on. False if there is more to settle first.
    pub fn may_sleep(&mut self, peers: &mut Peers) -> bool {
        self.rings.may_sleep(peers) && self.host.home.keeper().may_sleep()
    }

    /// Whether anything has come since the last call that more may follow at once.
    #[inline]
    pub fn has_heard(&mut self) -> bool {
        take(&mut self.has_heard) | self.links.has_heard()
    }

    /// False if there were none.
    #[inline]
    fn follow_handoffs(&mut self, peers: &mut Peers) -> bool {
        let handoffs = self.host.home.take_handoffs();
        let has_any = !handoffs.is_empty();
        for handoff in handoffs {
            match handoff {
                Handoff::Member(peer, member) => {
                    self.host.closed(peer, peers);
                    *self.members.place(peer) = Some(member);
                    // A request that followed may have stalled, and the bell must be heard.
                    peers.set_paused(peer, false);
                }
                Handoff::Carry(peer, daemon) => {
                    self.host.closed(peer, peers);
                    peers.set_paused(peer, false);
                    self.rings.add(peer, daemon, &mut self.links, peers);
                }
                Handoff::Value(wanted) if self.host.home.has_client(wanted.reader.caller.peer) => {
                    self.host.values.ask(wanted, self.host.home.keeper(), &mut self.links, peers);
                }
                Handoff::Tape(caller, module, asked) if self.host.home.has_client(caller.peer) => {
                    caller.send_number(self.host.branches.lend_tape(module, asked), peers);
                }
                Handoff::Value(_) | Handoff::Tape(..) => {}
            }
        }
        has_any
    }
}

impl Service for Node {
    fn opened(&mut self, peer: Peer, origin: Origin, _: Instant, peers: &mut Peers) {
        match origin {
            Origin::Local | Origin::Parent => self.host.gate.greet(peer, None, peers),
            Origin::Door(daemon) => self.links.carry(peer, daemon, peers),
            Origin::Remote { to, .. } => self.links.add_caller(peer, to),
        }
    }

    fn received(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers) {
        self.has_heard |= !self.links.is_link(peer);
        if self.members.get(peer).is_none()
            && !self.rings.hear_bell(peer, peers)
            && !self.links.received(peer, bytes, &mut self.host, peers)
        {
            self.host.received(peer, bytes, peers);
        }
        self.follow_handoffs(peers);
    }

    fn missing_body(&self, peer: Peer) -> usize {
        self.host.home.missing_body(peer)
    }

    fn lend_body(&mut self, peer: Peer) -> Option<Body> {
        self.host.home.body(peer).map(take)
    }

    fn return_body(&mut self, peer: Peer, body: Body, peers: &mut Peers) {
        if let Some(place) = self.host.home.body(peer) {
            *place = body;
            self.received(peer, &[], peers);
        }
    }

    fn sent(&mut self, peer: Peer, total: u64, _: &mut Peers) {
        self.links.sent(peer, total);
        self.host.delivered(peer, total);
    }

    fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        self.rings.closed(peer, &mut self.links, peers);
        self.links.closed(peer, peers);
        self.host.closed(peer, peers);
        if let Some(member) = self.members.place(peer).take() {
            self.host.home.member_ended(member);
            self.host.branches.member_ended(member);
        }
    }

    fn cannot_accept(&mut self, error: &std::io::Error, _: &mut Peers) {
        if !std::mem::replace(&mut self.has_warned, true) {
            let line = format!("tsh cannot accept a connection, and new ones must wait: {error}");
            self.host.home.reports().push(Report::Warning(line));
        }
    }

    fn idle(&mut self, now: Instant, peers: &mut Peers) -> Idle {
        let Host { gate, home, branches, .. } = &mut self.host;
        let deadlines = [
            gate.expire(now, peers),
            self.links.deadline(now, peers),
            home.deadline(now),
            branches.deadline,
        ];
        deadlines.into_iter().fold(Idle::Wait, Idle::no_later_than)
    }
}
