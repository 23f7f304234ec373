//! The objects that a daemon is home to, and the clients that use them, however they are connected.

mod admission;
mod clients;
mod connection;
mod dealing;
mod hold;
mod inquiries;
mod journaling;
mod naming;
mod objects;
mod piping;
mod refused;
mod requests;
mod sampler;
mod sharing;
mod stalls;
mod timing;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use clients::{Client, Clients};
pub(crate) use clients::{refuse, send_value};
use objects::{Held, Object};
use requests::Requests;
use sharing::Reservations;
use sng_wire::control::{Report, Setup, Status, Times, Wait, Waiting};
use sng_wire::net::Endpoint;
use stalls::Stalls;

use crate::decoder::Decoder;
use crate::journal::Journals;
use crate::limits::{BACKLOG_BYTES, JOURNAL_SHARE, OBJECTS_NAMED, TIMED_OBJECTS};
use crate::link::{Body, ByPeer, Carrier, Peer, Peers};
use crate::pipe::Caller;

/// A request that is for another part of the daemon.
pub(crate) enum Handoff {
    /// Give this socket a ring, which leads here or to another `home`.
    Attach { socket: Peer, module: u32, home: Option<Endpoint>, is_lazy: bool },
    /// Answer from the relay's cache.
    Value { caller: Caller, home: Endpoint, object: u32, name: Box<[u8]>, version: u64, maps: bool },
}

pub(crate) struct Server {
    /// Present for each client.
    decoders: ByPeer<Decoder>,
    state: State,
    /// The pipes that each module has an end of.
    pipes_of: BTreeMap<u32, Vec<usize>>,
    joined: BTreeSet<u32>,
    /// When the sampled times were last taken.
    drained: Instant,
}

/// What requests act on.
struct State {
    objects: Vec<Object>,
    /// In a run with no CSL file, how many of them have been given their names.
    named: usize,
    clients: Clients,
    stalls: Stalls,
    reservations: Reservations,
    /// The objects' cost, and the room reserved for arriving bodies and for blocks.
    memory: usize,
    memory_limit: usize,
    /// Puts fail rather than wait, until there is room again.
    has_given_up: bool,
    processors: usize,
    now: Instant,
    /// Objects to settle once the bytes in hand are handled, so that deals and messages go in batches.
    stirred: Vec<usize>,
    handoffs: Vec<Handoff>,
    reports: Vec<Report>,
}

impl State {
    #[inline]
    fn stir(&mut self, index: usize) {
        if !std::mem::replace(&mut self.objects[index].is_stirred, true) {
            self.stirred.push(index);
        }
    }

    /// Changes an object outside a request.
    fn change(&mut self, index: usize, change: impl FnOnce(&mut Object, &mut Clients)) {
        let object = &mut self.objects[index];
        self.memory -= object.cost();
        change(object, &mut self.clients);
        self.memory += object.cost();
    }
}

impl Server {
    pub(crate) fn new(setup: &Setup, memory_limit: usize, now: Instant) -> Result<Self, String> {
        let objects = setup.objects.iter().enumerate();
        let objects = objects.map(|(index, object)| Object::new(object, index < TIMED_OBJECTS));
        let objects: Vec<_> = objects.collect::<Result<_, _>>()?;
        let mut pipes_of = BTreeMap::<_, Vec<_>>::new();
        for (index, object) in objects.iter().enumerate() {
            if let Held::Pipe(pipe) = &object.held {
                pipes_of.entry(pipe.writer).or_default().push(index);
                pipes_of.entry(pipe.reader).or_default().push(index);
            }
        }
        let state = State {
            objects,
            named: 0,
            clients: Clients::new(Journals::new(memory_limit / JOURNAL_SHARE)),
            stalls: Stalls::default(),
            reservations: Reservations::default(),
            memory: 0,
            memory_limit,
            has_given_up: false,
            processors: setup.processors,
            now,
            stirred: Vec::new(),
            handoffs: Vec::new(),
            reports: Vec::new(),
        };
        Ok(Self {
            decoders: ByPeer::default(),
            state,
            pipes_of,
            joined: BTreeSet::new(),
            drained: now,
        })
    }

    pub(crate) fn memory(&self) -> usize {
        self.state.memory + self.state.clients.journals.memory()
    }

    pub(crate) fn set_time(&mut self, now: Instant) {
        self.state.now = now;
    }

    pub(crate) fn status(&self) -> Status {
        let State { objects, clients, stalls, .. } = &self.state;
        let mut objects: Vec<_> = objects.iter().map(|object| object.status(clients)).collect();
        let filled = objects.iter_mut().zip(&self.state.objects).filter(|it| it.0.items > 0);
        for (status, object) in filled.take(OBJECTS_NAMED) {
            status.names = object.oldest_names();
        }
        for &(peer, index) in stalls.for_room() {
            objects[index]
                .waiting
                .push(Waiting { module: clients.module(peer), wait: Wait::Memory });
        }
        Status { objects, joined: self.joined.iter().copied().collect(), times: Vec::new() }
    }

    pub(crate) fn take_times(&mut self, now: Instant) -> Vec<Times> {
        let elapsed = now.saturating_duration_since(std::mem::replace(&mut self.drained, now));
        let objects = self.state.objects.iter_mut().take(TIMED_OBJECTS).enumerate();
        let times = objects.map(|(index, object)| object.counts.timing.drain(index, elapsed));
        times.filter(|it| !it.tasks.is_empty() || !it.waits.is_empty()).collect()
    }

    pub(crate) fn module_ended(&mut self, module: u32) {
        for index in self.pipes_of.remove(&module).unwrap_or_default() {
            self.state.stir(index);
            self.state.change(index, |object, _| {
                if let Held::Pipe(pipe) = &mut object.held {
                    pipe.module_ended(module);
                }
            });
        }
    }

    /// Reports the data that was refused to the chosen modules, and has not been stored since.
    pub(crate) fn audit(&mut self, chosen: impl Fn(u32) -> bool) {
        for Object { held, refused, .. } in &mut self.state.objects {
            let losses = refused.take(matches!(held, Held::Pipe(_)), &chosen).into_iter();
            self.state.reports.extend(losses.map(|(module, text)| Report::Lost(module, text)));
        }
    }

    pub(crate) fn give_up(&mut self) {
        self.state.has_given_up = !self.state.stalls.for_room().is_empty();
        self.state.stalls.retry_room();
    }

    pub(crate) fn reports(&mut self) -> &mut Vec<Report> {
        let State { reports, clients, .. } = &mut self.state;
        if !clients.journals.reports.is_empty() {
            reports.extend(clients.journals.reports.drain(..).map(Report::Journal));
        }
        reports
    }

    #[inline]
    pub(crate) fn take_handoffs(&mut self) -> Vec<Handoff> {
        std::mem::take(&mut self.state.handoffs)
    }

    /// Takes on a connection that has proved the secret.
    pub(crate) fn add_client(&mut self, peer: Peer, module: u32, is_local: bool, peers: &Peers) {
        self.joined.insert(module);
        *self.decoders.place(peer) = Some(Decoder::default());
        let has_ring = peers.carrier(peer) != Carrier::Socket;
        self.state.clients.add(peer, Client { module, is_local, has_ring, ..Client::default() });
    }

    /// Whether a request of this module waits for room or for a recall.
    pub(crate) fn holds_up(&self, module: u32, peers: &Peers) -> bool {
        self.state.clients.iter().any(|(peer, it)| it.module == module && peers.is_paused(peer))
    }

    #[inline]
    pub(crate) fn has_client(&self, peer: Peer) -> bool {
        self.decoders.get(peer).is_some()
    }

    #[inline]
    pub(crate) fn received(&mut self, peer: Peer, bytes: &[u8], peers: &mut Peers) {
        let decoder = &mut self.decoders[peer];
        decoder.feed(bytes, &mut Requests { peer, state: &mut self.state, peers });
        if decoder.is_stalled() {
            peers.set_paused(peer, true);
            if decoder.backlog() > BACKLOG_BYTES {
                peers.abort(peer);
            }
        }
    }

    #[inline]
    pub(crate) fn missing_body(&self, peer: Peer) -> usize {
        self.decoders.get(peer).map_or(0, Decoder::missing_body)
    }

    /// The body being received. After adding to it, call [`Self::received`], if only with nothing.
    pub(crate) fn body(&mut self, peer: Peer) -> Option<&mut Body> {
        self.decoders.get_mut(peer)?.body()
    }

    /// The first `total` bytes of the client's replies are beyond recall.
    #[inline]
    pub(crate) fn sent(&mut self, peer: Peer, total: u64) {
        self.state.clients.get(peer).settle_loans(total);
    }

    #[inline]
    pub(crate) fn claimed(&mut self, peer: Peer, position: u64) {
        self.state.claimed(peer, position, self.decoders[peer].backlog());
    }

    /// The client had claimed up to `position`, and cannot claim the rest.
    pub(crate) fn recalled(&mut self, peer: Peer, position: u64) {
        self.claimed(peer, position);
        self.state.recalled(peer);
    }

    pub(crate) fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        *self.decoders.place(peer) = None;
        let state = &mut self.state;
        state.stalls.forget(peer);
        state.recalled(peer);
        state.leave_table(peer);
        state.drop_reservations(peer);
        state.objects.iter_mut().take(TIMED_OBJECTS).for_each(|it| it.counts.timing.forget(peer));
        let client = state.clients.remove(peer);
        state.memory -= client.reserved;
        for index in client.known_to {
            if let Object { name, held: Held::Pipe(pipe), .. } = &state.objects[index]
                && peers.has_failed(peer)
                && pipe.depends_on(peer)
            {
                let text = format!("may have lost messages to pipe {name:?}: its connection broke");
                state.reports.push(Report::Lost(client.module, text));
            }
            state.stir(index);
            state.change(index, |object, _| match &mut object.held {
                Held::Space(space) if client.waiting > 0 => space.cancel(peer),
                Held::Space(_) => {}
                Held::Pipe(pipe) => pipe.disconnect(peer),
            });
        }
        let mut unsent = BTreeMap::<_, Vec<_>>::new();
        for loan in client.loans {
            unsent.entry(loan.object).or_default().push(loan.tuple);
        }
        for (index, tuples) in unsent {
            state.stir(index);
            state.change(index, |object, clients| object.restore(index, tuples, clients, peers));
        }
    }

    /// Does what the last requests have made possible: resumes, deals and answers.
    #[inline]
    pub(crate) fn settle(&mut self, peers: &mut Peers) {
        loop {
            let state = &mut self.state;
            let due = state.stalls.due(state.memory);
            for &peer in &due {
                let decoder = &mut self.decoders[peer];
                decoder.resume(&mut Requests { peer, state, peers });
                peers.set_paused(peer, decoder.is_stalled());
            }
            let memory = state.memory;
            let may_deal = !state.stalls.awaits_recall();
            let mut stirred = std::mem::take(&mut state.stirred);
            stirred.retain(|&index| {
                state.change(index, |object, clients| object.settle(clients, peers));
                if may_deal {
                    state.deal(index, peers);
                }
                state.objects[index].is_stirred = !may_deal;
                !may_deal
            });
            state.stirred = stirred;
            if due.is_empty() && state.memory == memory {
                return;
            }
        }
    }
}
