//! The classic protocol without I/O: one request a connection, and call-backs to those who wait.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use tsh_node::connection::{Destination, Idle, Origin, Peer, Peers, Service};
use zerocopy::IntoBytes;

use super::budget::Budget;
use super::connections::{Connections, Stage};
use super::decoder::{Decoder, Request};
use super::limits::{REQUEST_TIME, SHELL_TIME};
use super::matching::Rule;
use super::owner::{Owner, Owners};
use super::records::{GetRequest, Status, TupleHeader};
use super::store::{Miss, Placed, Store, Tuple, Waiter};
use super::unmet::Unmet;

const NOTHING_HELD: Stage = Stage::Sending { tuple: None, takes: false };
pub(super) const ADMIT_ALL: &str = "`--listen 127.0.0.1` admits every user of this host";

/// Why a stand-alone space stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Its caller stopped it.
    Stopped,
    /// A client told it to exit.
    ExitRequest,
}

pub(super) struct Classic<N> {
    store: Store,
    budget: Budget,
    connections: Connections,
    /// The most clients at once, and also the most call-backs.
    capacity: usize,
    /// Call-backs that have not been dialled yet.
    due: VecDeque<(Waiter, Placed)>,
    /// If this is set, only our own user is served.
    pub(super) owners: Option<Box<dyn Owners>>,
    /// Only under the wildcard rule, and until it has given its hint.
    unmet: Option<Unmet>,
    notify: N,
    noticed: HashSet<&'static str>,
    pub(super) ending: Option<Ending>,
}

impl<N: FnMut(&str)> Classic<N> {
    pub(super) fn new(rule: Rule, budget: Budget, capacity: usize, notify: N) -> Self {
        Self {
            store: Store::new(rule, budget.clone()),
            budget,
            connections: Connections::default(),
            capacity,
            due: VecDeque::new(),
            owners: None,
            unmet: (rule == Rule::Wildcard).then(Unmet::default),
            notify,
            noticed: HashSet::new(),
            ending: None,
        }
    }

    /// Each kind is told once, so that no client can fill a pipe on standard error and block us.
    fn notice(&mut self, kind: &'static str, detail: impl std::fmt::Display) {
        if self.noticed.insert(kind) {
            (self.notify)(&format!("{kind}: {detail} (said only once)"));
        }
    }

    fn admits(&mut self, from: SocketAddr, to: SocketAddr) -> bool {
        // It was reset before it could be asked for its address.
        if from.ip().is_unspecified() {
            return false;
        }
        match self.owners.as_ref().map_or(Owner::Ours, |it| it.of_client(from, to)) {
            Owner::Ours => return true,
            Owner::Other(user) => self.notice(
                "refused a client of another user",
                format_args!("its user id is {user}; {ADMIT_ALL}"),
            ),
            Owner::Unknown => self.notice(
                "refused a client whose user is unknown",
                format_args!("it must stay connected until the reply; {ADMIT_ALL}"),
            ),
        }
        false
    }

    /// A waiter may have died long ago, and anybody have taken its port.
    fn may_call(&mut self, address: SocketAddr) -> bool {
        let owner = self.owners.as_ref().map_or(Owner::Ours, |it| it.of_listener(address));
        if let Owner::Other(user) = owner {
            self.notice(
                "refused a call-back to another user",
                format_args!("user id {user} listens on {address}; {ADMIT_ALL}"),
            );
        }
        owner == Owner::Ours
    }

    /// Queues the reply, and returns the connection's next stage.
    fn answer(&mut self, peer: Peer, from: IpAddr, request: Request, peers: &mut Peers) -> Stage {
        match request {
            Request::Put(tuple) => {
                let overwrites = self.store.holds(&tuple.name);
                reply(peer, if overwrites { Status::Overwritten } else { Status::Done }, peers);
                let placed = self.store.place(tuple);
                self.offer(placed);
                NOTHING_HELD
            }
            Request::TooLarge(bytes) => {
                self.notice("refused a put", "it is 2 GiB or more, or past the memory limit");
                reply(peer, Status::NoMemory, peers);
                Stage::Discarding { bytes, patience: REQUEST_TIME }
            }
            Request::Get { request, takes } => self.get(peer, from, &request, takes, peers),
            Request::Exit => {
                reply(peer, Status::Done, peers);
                Stage::Exiting
            }
            Request::Shell { has_command } => {
                self.notice("refused a shell request", "this server runs no commands");
                reply(peer, Status::Refused, peers);
                Stage::Discarding { bytes: usize::from(!has_command), patience: SHELL_TIME }
            }
            Request::Unknown => NOTHING_HELD,
        }
    }

    fn get(
        &mut self,
        peer: Peer,
        from: IpAddr,
        request: &GetRequest,
        takes: bool,
        peers: &mut Peers,
    ) -> Stage {
        let (pattern, port, len) = (request.pattern.get(), request.port.get(), request.len.get());
        let call_back = (len != -1 && port != 0).then_some(SocketAddr::new(from, port));
        let status = match self.store.fetch(pattern, takes, call_back) {
            Ok(placed) => {
                let cap = usize::try_from(len).ok().filter(|&cap| cap > 0);
                reply(peer, Status::Done, peers);
                send_tuple(peer, &placed.tuple, cap, peers);
                return Stage::Sending { tuple: Some(placed), takes };
            }
            Err(miss @ (Miss::Queued | Miss::NotQueued)) => {
                if let Some(unmet) = &mut self.unmet {
                    unmet.missed(pattern, miss == Miss::Queued);
                }
                Status::NoTuple
            }
            Err(Miss::BadPattern) => {
                self.notice(
                    "a bad pattern matches nothing",
                    String::from_utf8_lossy(pattern).escape_debug(),
                );
                Status::NoTuple
            }
            Err(Miss::NoRoomToWait) => {
                self.notice("refused a call-back", "too many wait, or the memory limit is reached");
                Status::NoMemory
            }
        };
        reply(peer, status, peers);
        NOTHING_HELD
    }

    fn offer(&mut self, placed: Placed) {
        if let Some(unmet) = &mut self.unmet {
            unmet.put(&placed.tuple.name);
        }
        let woken = self.store.offer(placed.clone());
        self.due.extend(woken.into_iter().map(|waiter| (waiter, placed.clone())));
    }

    /// Gives the hint about regular expressions if it is due, or else returns when to look again.
    fn hint_at_regex(&mut self, now: Instant) -> Option<Instant> {
        let unmet = self.unmet.as_mut()?;
        let Some((pattern, name)) = unmet.review(&self.store, now) else {
            return unmet.next_review();
        };
        let (pattern, name) = (pattern.escape_ascii(), name.bare().escape_ascii());
        self.notice(
            "a client waits for a name that is not there",
            format_args!("if it asks for \"{pattern}\" to get \"{name}\", start the server with `--match regex`"),
        );
        self.unmet = None;
        None
    }

    fn call_back(&mut self, peers: &mut Peers) {
        while self.connections.call_backs() < self.capacity
            && let Some((Waiter { address, takes }, placed)) = self.due.pop_front()
        {
            if !self.may_call(address) {
                if takes {
                    self.offer(placed);
                }
                continue;
            }
            let peer = peers.dial(Destination::Remote(address));
            send_tuple(peer, &placed.tuple, None, peers);
            peers.finish(peer);
            self.connections.insert(peer, Stage::Sending { tuple: Some(placed), takes }, true);
        }
    }
}

fn reply(peer: Peer, status: Status, peers: &mut Peers) {
    peers.to(peer).push(status.record().as_bytes());
}

fn send_tuple(peer: Peer, tuple: &Tuple, cap: Option<usize>, peers: &mut Peers) {
    let length = tuple.value.len().min(cap.unwrap_or(usize::MAX));
    peers.to(peer).push(TupleHeader::new(tuple.name.bare(), length, tuple.priority).as_bytes());
    peers.to(peer).push_shared(&tuple.value, length);
}

impl<N: FnMut(&str)> Service for Classic<N> {
    fn opened(&mut self, peer: Peer, origin: Origin, now: Instant, peers: &mut Peers) {
        match origin {
            // It is the one connection that is not in the table.
            Origin::Parent => {}
            Origin::Remote { from, to } if self.admits(from, to) => {
                if self.connections.clients() >= self.capacity {
                    self.connections.displace_one(now, peers);
                }
                let (from, decoder) = (from.ip().to_canonical(), Decoder::default());
                self.connections.insert(peer, Stage::Receiving { from, decoder }, false);
            }
            Origin::Local | Origin::Door(_) | Origin::Remote { .. } => {
                self.connections.insert(peer, NOTHING_HELD, false);
                peers.abort(peer);
            }
        }
    }

    fn received(&mut self, peer: Peer, input: &[u8], peers: &mut Peers) {
        let next = match self.connections.stir(peer) {
            None => return self.ending = self.ending.or(Some(Ending::Stopped)),
            Some(Stage::Receiving { from, decoder }) => {
                let Some(request) = decoder.feed(input, &self.budget) else { return };
                let from = *from;
                self.answer(peer, from, request, peers)
            }
            Some(&mut Stage::Discarding { bytes, patience }) => {
                Stage::Discarding { bytes: bytes.saturating_sub(input.len()), patience }
            }
            Some(Stage::Sending { .. } | Stage::Exiting) => return,
        };
        if !matches!(next, Stage::Discarding { bytes: 1.., .. }) {
            peers.finish(peer);
        }
        self.connections.insert(peer, next, false);
    }

    fn sent(&mut self, peer: Peer, total: u64, peers: &mut Peers) {
        if let Some(Stage::Sending { tuple, .. }) = self.connections.stir(peer) {
            tuple.take_if(|_| total == peers.outbox(peer).queued());
        }
    }

    fn closed(&mut self, peer: Peer, _: &mut Peers) {
        match self.connections.remove(peer) {
            Some(Stage::Sending { tuple: Some(placed), takes: true }) => self.offer(placed),
            Some(Stage::Exiting) => self.ending = Some(Ending::ExitRequest),
            Some(_) => {}
            None => self.ending = self.ending.or(Some(Ending::Stopped)),
        }
    }

    fn cannot_accept(&mut self, error: &io::Error, _: &mut Peers) {
        self.notice("cannot accept a client for now", error);
    }

    fn idle(&mut self, now: Instant, peers: &mut Peers) -> Idle {
        if self.ending.is_some() {
            return Idle::Stop;
        }
        self.call_back(peers);
        let review = self.hint_at_regex(now);
        Idle::Wait.no_later_than(self.connections.expire(now, peers)).no_later_than(review)
    }
}
