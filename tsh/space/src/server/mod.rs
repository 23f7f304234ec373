//! The whole of a run's `tsh`, as a state machine: the handshake, then requests on its objects.

mod clients;
mod decoder;
mod gate;
mod objects;
mod requests;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use clients::Clients;
use decoder::Decoder;
use gate::Gate;
use objects::{Held, Object};
use requests::Requests;
use sng_wire::Secret;
use sng_wire::control::{self, Report, Status};
use sng_wire::handshake::{Admission, VERSIONS};

use crate::link::{Body, Idle, Origin, Peer, Peers, Service};

/// The spaces and pipes of one daemon, and its clients.
pub struct Server {
    gate: Gate,
    /// By peer number; present for each client.
    decoders: Vec<Option<Decoder>>,
    state: State,
    /// The pipes that each module has an end of.
    pipes_of: BTreeMap<u32, Vec<usize>>,
    joined: BTreeSet<u32>,
    reports: Vec<Report>,
    has_warned: bool,
}

/// What requests act on.
struct State {
    objects: Vec<Object>,
    clients: Clients,
    /// The objects' cost, and the room reserved for arriving bodies.
    memory: usize,
    memory_limit: usize,
    /// Pipes to settle once the bytes in hand are handled, so that a reader gets a batch.
    stirred: Vec<usize>,
}

impl State {
    /// Changes an object outside a request, and answers whoever that unblocks.
    fn change(
        &mut self,
        index: usize,
        peers: &mut Peers,
        change: impl FnOnce(&mut Object, &mut Clients, &mut Peers),
    ) {
        let object = &mut self.objects[index];
        self.memory -= object.cost();
        change(object, &mut self.clients, peers);
        object.settle(&mut self.clients, peers);
        self.memory += object.cost();
    }
}

impl Server {
    /// A daemon numbered `identity` that holds `objects` in at most `memory_limit` bytes.
    pub fn new(
        secret: Secret,
        identity: u32,
        objects: Vec<control::Object>,
        memory_limit: usize,
    ) -> Result<Self, String> {
        let objects: Vec<_> = objects.into_iter().map(Object::new).collect::<Result<_, _>>()?;
        let mut pipes_of = BTreeMap::<_, Vec<_>>::new();
        for (index, object) in objects.iter().enumerate() {
            if let Held::Pipe(pipe) = &object.held {
                pipes_of.entry(pipe.writer).or_default().push(index);
                pipes_of.entry(pipe.reader).or_default().push(index);
            }
        }
        Ok(Self {
            gate: Gate::new(secret, identity),
            decoders: Vec::new(),
            state: State {
                objects,
                clients: Clients::default(),
                memory: 0,
                memory_limit,
                stirred: Vec::new(),
            },
            pipes_of,
            joined: BTreeSet::new(),
            reports: Vec::new(),
            has_warned: false,
        })
    }

    /// The bytes that count against the memory limit.
    pub fn memory(&self) -> usize {
        self.state.memory
    }

    /// The counts and waiters of every object.
    pub fn status(&self) -> Status {
        let State { objects, clients, .. } = &self.state;
        Status {
            objects: objects.iter().map(|object| object.status(clients)).collect(),
            joined: self.joined.iter().copied().collect(),
        }
    }

    /// A module's process has ended, and with it its ends of pipes.
    pub fn module_ended(&mut self, module: u32, peers: &mut Peers) {
        for index in self.pipes_of.remove(&module).unwrap_or_default() {
            self.state.change(index, peers, |object, _, _| {
                if let Held::Pipe(pipe) = &mut object.held {
                    pipe.module_ended(module);
                }
            });
        }
    }

    /// What the user should be told since the last call.
    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }

    #[inline]
    fn decoder(&mut self, peer: Peer) -> Option<&mut Decoder> {
        self.decoders.get_mut(peer.number())?.as_mut()
    }

    fn admit(
        &mut self,
        peer: Peer,
        Admission { module, versions, .. }: Admission,
        peers: &mut Peers,
    ) {
        self.joined.insert(module);
        if VERSIONS.agree(versions).is_none() {
            self.reports.push(Report::Incompatible { module, versions });
            return peers.finish(peer);
        }
        if self.decoders.len() <= peer.number() {
            self.decoders.resize_with(peer.number() + 1, || None);
        }
        self.decoders[peer.number()] = Some(Decoder::default());
        self.state.clients.add(peer, module);
    }
}

impl Service for Server {
    fn opened(&mut self, peer: Peer, _: Origin, now: Instant, peers: &mut Peers) {
        self.gate.greet(peer, now, peers);
    }

    fn received(&mut self, peer: Peer, mut bytes: &[u8], peers: &mut Peers) {
        if self.decoder(peer).is_none()
            && let Some(admission) = self.gate.receive(peer, &mut bytes, peers)
        {
            self.admit(peer, admission, peers);
        }
        if let Some(Some(decoder)) = self.decoders.get_mut(peer.number()) {
            decoder.feed(bytes, &mut Requests { peer, state: &mut self.state, peers });
            while let Some(index) = self.state.stirred.pop() {
                self.state.change(index, peers, |_, _, _| {});
            }
        }
    }

    fn missing_body(&self, peer: Peer) -> usize {
        self.decoders.get(peer.number()).and_then(Option::as_ref).map_or(0, Decoder::missing_body)
    }

    fn lend_body(&mut self, peer: Peer) -> Option<Body> {
        self.decoder(peer)?.body().map(std::mem::take)
    }

    fn return_body(&mut self, peer: Peer, body: Body, peers: &mut Peers) {
        if let Some(place) = self.decoder(peer).and_then(Decoder::body) {
            *place = body;
            self.received(peer, &[], peers);
        }
    }

    fn sent(&mut self, peer: Peer, total: u64, _: &mut Peers) {
        if self.decoder(peer).is_some() {
            self.state.clients.get(peer).settle_loans(total);
        }
    }

    fn closed(&mut self, peer: Peer, peers: &mut Peers) {
        if self.decoders.get_mut(peer.number()).and_then(Option::take).is_none() {
            return self.gate.forget(peer);
        }
        let client = std::mem::take(self.state.clients.get(peer));
        self.state.memory -= client.reserved;
        for index in client.known_to {
            self.state.change(index, peers, |object, _, _| match &mut object.held {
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
            self.state.change(index, peers, |object, clients, peers| {
                object.restore(index, tuples, clients, peers)
            });
        }
    }

    fn cannot_accept(&mut self, error: &std::io::Error, _: &mut Peers) {
        if !std::mem::replace(&mut self.has_warned, true) {
            let line = format!("tsh cannot accept a connection, and new ones must wait: {error}");
            self.reports.push(Report::Warning(line));
        }
    }

    fn idle(&mut self, now: Instant, peers: &mut Peers) -> Idle {
        self.gate.expire(now, peers).map_or(Idle::Wait, Idle::WaitUntil)
    }
}
