//! A daemon's links: one sealed TCP connection to each host that it exchanges anything with.
//!
//! A link carries the connections of that host's modules, each as a *channel*, and the blocks of
//! `--batch`. `docs/links.md` gives the rules.

mod callers;
mod channel;
mod channels;
mod frames;
mod pulse;
mod receiver;
mod sender;
mod single;
mod tenant;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use sng_wire::control::{Neighbour, Report, Setup};
use sng_wire::frame::Header;
use sng_wire::link::{Kind, Lane, OWN};
use sng_wire::seal::{Call, Terms};

use self::callers::{Callers, Proved};
use self::channel::Channel;
use self::channels::Role;
use self::frames::Common;
pub(crate) use self::receiver::Garbled;
pub(crate) use self::sender::{Sender, frame};
use self::single::{Context, Link, Stage};
pub(crate) use self::tenant::{Frame, Tenant, Tuples, Unhandled};
use crate::connection::{Carrier, Destination, Peer, Peers};
use crate::limits::{PING_TIME, REPORT_TIME};

/// A timeout spans at least so many beats.
const BEATS: u32 = 12;

pub(crate) struct Links {
    common: Common,
    is_plain: bool,
    timeout: Option<Duration>,
    /// The run is, so silence does not count.
    pub(crate) is_suspended: bool,
    callers: Callers,
    /// Those of the setup, and then those of hosts that have joined.
    all: Vec<Link>,
    first_guest: usize,
    /// One for each.
    pub(crate) senders: Vec<Sender>,
    next_beat: Option<Instant>,
    /// When a lost link is to be looked at again.
    next_look: Option<Instant>,
}

/// The pings that show when all that was sent before has taken effect, each with its link.
pub(crate) struct Barrier(Vec<(usize, u32)>);

impl Links {
    pub(crate) fn new(Setup { secret, identity, links, .. }: &Setup, now: Instant) -> Self {
        let neighbours = links.neighbours.iter().cloned().enumerate();
        Self {
            common: Common {
                secret: secret.clone(),
                identity: *identity,
                roles: Default::default(),
                has_opened_record: false,
            },
            is_plain: links.is_plain,
            timeout: links.timeout,
            is_suspended: false,
            callers: Callers::new(links.alias),
            all: neighbours.map(|(number, it)| Link::new(number, it)).collect(),
            first_guest: links.neighbours.len(),
            senders: links.neighbours.iter().map(|_| Sender::default()).collect(),
            next_beat: links.neighbours.first().map(|_| now),
            next_look: None,
        }
    }

    /// A guest takes the place of one that has gone, since each turn of the daemon visits all.
    pub(crate) fn expect(&mut self, identity: u32, now: Instant) {
        let mut guests = self.first_guest..self.all.len();
        let number = guests.find(|&it| matches!(self.all[it].stage, Stage::Gone));
        let neighbour = Neighbour { identity, is_client: true, ..Neighbour::default() };
        match number {
            Some(at) => {
                (self.all[at], self.senders[at]) = (Link::new(at, neighbour), Sender::default())
            }
            None => {
                self.all.push(Link::new(self.all.len(), neighbour));
                self.senders.push(Sender::default());
            }
        }
        self.next_beat.get_or_insert(now);
    }

    fn awaited(&mut self, identity: u32) -> Option<&mut Link> {
        let link = self.all.iter_mut().find(|it| it.neighbour.identity == identity);
        link.filter(|it| matches!(it.stage, Stage::Awaited))
    }

    pub(crate) fn call(&mut self, callee: u32, address: SocketAddr, peers: &mut Peers) {
        let terms = Terms { secret: &self.common.secret, callee, is_plain: self.is_plain };
        let call = Call::new(terms, self.common.identity, address);
        let Some(link) = self.awaited(callee) else { return };
        match call {
            Ok((call, offer)) => {
                let (socket, number) = (peers.dial(Destination::Remote(address)), link.number);
                peers.to(socket).push(&offer);
                link.stage = Stage::Calling(socket, call, Vec::new());
                *self.common.roles.place(socket) = Some(Role::Link(number));
            }
            Err(error) => link.lose(format!("a failed handshake ({error})"), peers),
        }
    }

    /// Somebody has connected to this TCP address of ours.
    pub(crate) fn add_caller(&mut self, peer: Peer, ours: SocketAddr) {
        self.callers.add(peer, ours);
    }

    /// Carries a module's connection to a daemon of another host.
    pub(crate) fn carry(&mut self, peer: Peer, daemon: u32, peers: &mut Peers) {
        if !self.open(peer, Channel::of_socket(peer), frame(Kind::Open, daemon, 0)) {
            peers.abort(peer);
        }
    }

    /// Opens a connection of this daemon's own to a home, unless no link leads there.
    pub(crate) fn connect(&mut self, home: u32, peers: &mut Peers) -> Option<Peer> {
        let (peer, header) =
            (peers.add_carried(Carrier::Link), Header { flags: OWN, ..frame(Kind::Open, home, 0) });
        if self.open(peer, Channel::of_daemon(peer), header) {
            return Some(peer);
        }
        peers.remove(peer);
        None
    }

    fn open(&mut self, peer: Peer, channel: Channel, header: Header) -> bool {
        let link =
            self.all.iter_mut().find(|it| it.neighbour.daemons.contains(&header.object.get()));
        let Some(link) = link.filter(|it| !matches!(it.stage, Stage::Gone)) else { return false };
        let id = (Lane::ToHome, link.channels.next_number());
        link.channels.add(id, channel);
        *self.common.roles.place(peer) = Some(Role::Channel(link.number, id));
        self.senders[link.number].send(id.0, Header { tag: id.1.into(), ..header }, &[], &[]);
        true
    }

    /// More bytes of a connection that it carries.
    #[inline]
    pub(crate) fn read(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers) {
        if let Some(&Role::Channel(at, id)) = self.common.roles.get(peer) {
            self.all[at].channels.change(id, |channel| {
                channel.read(bytes, peers);
                true
            });
        }
    }

    /// False if the socket is no link's, channel's or caller's.
    #[inline]
    pub(crate) fn received(
        &mut self,
        peer: Peer,
        bytes: &[u8],
        tenant: &mut impl Tenant,
        peers: &mut Peers,
    ) -> bool {
        match self.common.roles.get(peer).copied() {
            Some(Role::Link(at)) => {
                let (common, sender) = (&mut self.common, &mut self.senders[at]);
                self.all[at].received(bytes, &mut Context { common, sender, tenant, peers });
            }
            Some(Role::Channel(..)) => self.read(peer, bytes, peers),
            None => return self.hear_caller(peer, bytes, tenant, peers),
        }
        true
    }

    #[inline]
    pub(crate) fn is_link(&self, peer: Peer) -> bool {
        matches!(self.common.roles.get(peer), Some(Role::Link(_)))
    }

    /// Whether a whole record has come since the last call. To poll after each packet of one would
    /// keep a core busy for as long as a slow link is.
    #[inline]
    pub(crate) fn has_heard(&mut self) -> bool {
        std::mem::take(&mut self.common.has_opened_record)
    }

    fn hear_caller(
        &mut self,
        peer: Peer,
        mut bytes: &[u8],
        tenant: &mut impl Tenant,
        peers: &mut Peers,
    ) -> bool {
        if !self.callers.has(peer) {
            return false;
        }
        let Common { ref secret, identity: callee, .. } = self.common;
        let terms = Terms { secret, callee, is_plain: self.is_plain };
        let Some(proved) = self.callers.receive((peer, terms), &mut bytes, peers) else {
            return true;
        };
        let Proved { identity, sending, receiver } = *proved;
        let Some(link) = self.awaited(identity) else {
            peers.abort(peer);
            return true;
        };
        link.open(peer, receiver);
        let number = link.number;
        self.senders[number].set_key(sending, false);
        *self.common.roles.place(peer) = Some(Role::Link(number));
        self.received(peer, bytes, tenant, peers)
    }

    #[inline]
    pub(crate) fn sent(&mut self, peer: Peer, total: u64) {
        if let Some(&Role::Channel(at, id)) = self.common.roles.get(peer) {
            self.all[at].channels.change(id, |channel| channel.written(total));
        }
    }

    pub(crate) fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        self.callers.forget(peer);
        match self.common.roles.place(peer).take() {
            Some(Role::Link(at)) => self.all[at].lose("a broken connection".into(), peers),
            Some(Role::Channel(at, id)) => self.all[at].channels.change(id, |channel| {
                channel.socket_closed(peers);
                true
            }),
            None => {}
        }
    }

    /// Tries again the frames that have had to wait. False if any still must.
    #[inline]
    pub(crate) fn resume(&mut self, tenant: &mut impl Tenant, peers: &mut Peers) -> bool {
        let mut is_done = true;
        for (link, sender) in
            self.all.iter_mut().zip(&mut self.senders).filter(|it| it.0.is_stalled())
        {
            link.resume(&mut Context { common: &mut self.common, sender, tenant, peers });
            is_done &= !link.is_stalled();
        }
        is_done
    }

    /// Does what the time asks for: signs of life, and giving up on links.
    #[inline]
    pub(crate) fn keep_time(
        &mut self,
        now: Instant,
        tenant: &mut impl Tenant,
        peers: &mut Peers,
    ) -> Vec<Report> {
        let mut reports = Vec::new();
        if self.next_beat.is_some_and(|due| due <= now) {
            self.beat(now, peers);
        }
        self.next_look = None;
        for (link, sender) in self.all.iter_mut().zip(&mut self.senders) {
            link.pulse.measure(now, sender);
            if matches!(link.stage, Stage::Lost(..) | Stage::Gone) {
                let due = link.wind_up(
                    now,
                    &mut reports,
                    &mut Context { common: &mut self.common, sender, tenant, peers },
                );
                self.next_look = self.next_look.into_iter().chain(due).min();
            }
        }
        reports
    }

    /// A home gives up on a silent host just within the timeout. That host waits for longer, so that
    /// it is not blamed if the home itself has gone.
    #[cold]
    fn beat(&mut self, now: Instant, peers: &mut Peers) {
        let gap = self.timeout.map_or(PING_TIME, |it| PING_TIME.min(it / BEATS));
        self.next_beat = Some(now + gap);
        for (link, sender) in
            self.all.iter_mut().zip(&mut self.senders).filter(|it| it.0.socket().is_some())
        {
            // The last ping is still behind a log whose lock a stopped module holds.
            if link.pulse.is_due && matches!(link.stage, Stage::Open(..)) {
                sender.send_nothing();
            }
            link.channels.settle_up();
            link.pulse.request();
            link.pulse.silent_beats += u32::from(!self.is_suspended);
            let silence = gap * link.pulse.silent_beats;
            let patience = |timeout: &Duration| match link.neighbour.is_client {
                true => timeout.saturating_sub(gap + REPORT_TIME),
                false => *timeout + 2 * PING_TIME,
            };
            if let Some(timeout) = self.timeout.filter(|it| silence > patience(it)) {
                link.lose(format!("no answer for {} s", timeout.as_secs_f64()), peers);
            }
        }
    }

    /// Sends what is due. Says whether that is all, and whether a channel has ended.
    #[inline]
    pub(crate) fn pump(
        &mut self,
        now: Instant,
        tenant: &mut impl Tenant,
        peers: &mut Peers,
    ) -> (bool, bool) {
        while let Some(peer) = peers.next_changed_of(Carrier::Link) {
            if let Some(&Role::Channel(at, id)) = self.common.roles.get(peer) {
                self.all[at].channels.change(id, |_| true);
            }
        }
        let (mut is_done, mut has_ended_one) = (true, false);
        for (link, sender) in self.all.iter_mut().zip(&mut self.senders) {
            let Stage::Open(socket, _) = link.stage else { continue };
            let calls = link.pulse.is_due || link.channels.is_due(Lane::ToHome);
            let may_call = calls && tenant.ship(link.number, sender);
            has_ended_one |=
                link.channels.pump((sender, may_call), (tenant, &mut self.common.roles), peers);
            if may_call && link.pulse.is_due {
                link.pulse.ping(now, sender);
            }
            if sender.is_ready(peers.outbox(socket)) {
                sender.flush(peers.to(socket));
            }
            is_done &= may_call == calls;
        }
        (is_done, has_ended_one)
    }

    /// Drops callers who are late, and says when there is next something to do.
    #[inline]
    pub(crate) fn deadline(&mut self, now: Instant, peers: &mut Peers) -> Option<Instant> {
        [self.callers.expire(now, peers), self.next_beat, self.next_look]
            .into_iter()
            .flatten()
            .min()
    }

    /// One behind all the puts that have been logged so far.
    pub(crate) fn barrier(&mut self) -> Barrier {
        let logged = self.all.iter_mut().filter(|it| !it.neighbour.spaces.is_empty());
        Barrier(logged.map(|link| (link.number, link.pulse.request())).collect())
    }

    pub(crate) fn has_passed(&self, Barrier(pings): &Barrier) -> bool {
        pings.iter().all(|&(at, number)| self.all[at].pulse.has_answer(number))
    }

    /// Whether something may be on its way to a neighbour.
    pub(crate) fn is_sending(&self) -> bool {
        let open = self.all.iter().zip(&self.senders).filter(|it| it.0.socket().is_some());
        open.into_iter().any(|(link, sender)| !link.pulse.has_all_arrived(sender))
    }
}
