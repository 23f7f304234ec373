//! The connections that have proved the secret, and the tuples that they are sent.

use std::collections::VecDeque;

use bytes::Bytes;
use hashbrown::HashMap;
use sng_store::limits::RESERVED_PUTS;
use sng_store::{Ask, Form, Found};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::request::Request;

use super::timing::{Hold, Latencies};
use crate::connection::{ByPeer, Caller, Peer, Peers};
use crate::journal::{Event, JournalId, Journals};
use crate::limits::SHARED_VALUE_BYTES;
use crate::tuple::Tuple;

/// A request whose answer is a tuple.
#[derive(Clone, Copy)]
pub(super) struct Asker {
    pub(super) caller: Caller,
    pub(super) object: u32,
    pub(super) ask: Ask,
    /// A large value may go as a reference.
    refers: bool,
    /// The link of a get that also takes what is dealt by its pattern.
    pub(super) player: Option<usize>,
}

impl Asker {
    #[inline]
    pub(super) fn new(peer: Peer, request: &Request<'_>) -> Self {
        let form = match request.op {
            Op::Watch => Form::Notice,
            _ if request.has(flag::WHOLE) => Form::Whole,
            _ => Form::Cut,
        };
        let ask =
            Ask { takes: request.op == Op::Get, form, limit: request.cap().unwrap_or(u32::MAX) };
        let caller = Caller { peer, tag: request.tag };
        Self { caller, object: request.object, ask, refers: request.has(flag::REFER), player: None }
    }
}

/// A tuple that has left its space but has not reached its getter. If that dies now, it goes back.
pub(super) struct Unsent {
    /// Where its reply ends in the connection's output.
    end: u64,
    pub(super) object: u32,
    pub(super) tuple: Tuple,
}

#[derive(Default)]
pub(super) struct Client {
    pub(super) module: u32,
    /// That which carries it, if it is from another host.
    pub(super) link: Option<usize>,
    /// It is on this host, and has not asked for shared memory yet.
    pub(super) may_attach: bool,
    /// Requests that wait for a tuple, a message or room in a pipe.
    pub(super) waiting: usize,
    /// The pipes that may remember this connection.
    pub(super) pipes: Vec<u32>,
    /// How many more of its puts count as the results of a task.
    pub(super) reserved_puts: u8,
    /// That has been reported, and the run is failing.
    pub(super) has_lost_data: bool,
    pub(super) unsent: VecDeque<Unsent>,
    pub(super) hold: Hold,
    pub(super) latencies: Latencies,
    /// The version of the value that it has been sent a reference to.
    pin: Option<u64>,
    /// Its thread's, once it has enlisted.
    pub(super) journal: Option<JournalId>,
}

impl Client {
    /// One more of its requests will be answered later.
    #[inline]
    pub(super) fn start_waiting(&mut self) {
        self.waiting += 1;
        self.hold.begin();
    }

    /// To be followed at once by that answer.
    #[inline]
    pub(super) fn stop_waiting(&mut self, peer: Peer, peers: &mut Peers) {
        self.waiting -= 1;
        self.hold.end(peer, peers);
    }

    /// The first `total` bytes of its replies are beyond recall.
    #[inline]
    pub(super) fn sent(&mut self, total: u64) {
        while self.unsent.pop_front_if(|it| it.end <= total).is_some() {}
    }
}

pub(super) struct Clients {
    pub(super) all: ByPeer<Client>,
    /// Values that references name, by version, and how many references there are.
    pins: HashMap<u64, (Bytes, usize)>,
    pub(super) journals: Journals,
}

impl Clients {
    pub(super) fn new(journals: Journals) -> Self {
        Self { all: ByPeer::default(), pins: HashMap::new(), journals }
    }

    pub(super) fn add(&mut self, peer: Peer, module: u32, link: Option<usize>) {
        let client = Client { module, link, may_attach: link.is_none(), ..Client::default() };
        let client = self.all.place(peer).insert(client);
        client.latencies.module = module;
    }

    pub(super) fn remove(&mut self, peer: Peer) -> Client {
        self.unpin(peer);
        self.all.place(peer).take().unwrap_or_default()
    }

    /// Journals what the client's call has done, if its calls are journaled.
    #[inline]
    pub(super) fn record(&mut self, peer: Peer, event: Event) {
        if let Some(id) = self.all[peer].journal {
            self.journals.record(id, event);
        }
    }

    pub(super) fn pinned(&self, version: u64) -> Option<&Bytes> {
        self.pins.get(&version).map(|(value, _)| value)
    }

    #[inline]
    pub(super) fn unpin(&mut self, peer: Peer) {
        if let Some(version) = self.all[peer].pin.take() {
            self.pins.entry(version).and_replace_entry_with(|_, (value, count)| {
                (count > 1).then_some((value, count - 1))
            });
        }
    }

    /// What to ask of the store. A journal needs even a tuple that is too large to be sent.
    #[inline]
    pub(super) fn ask_of(&self, asker: &Asker) -> Ask {
        let is_journaled = self.all[asker.caller.peer].journal.is_some();
        let form = if is_journaled && asker.ask.form == Form::Whole {
            Form::Shown
        } else {
            asker.ask.form
        };
        Ask { form, ..asker.ask }
    }

    /// Answers with what the store has found.
    #[inline]
    pub(super) fn send_found(&mut self, asker: Asker, found: &mut Found, peers: &mut Peers) {
        if !self.ask_of(&asker).accepts(found.len) {
            return tell_of(asker, found.name(), found.len, peers);
        }
        let mut tuple = Tuple::of(found);
        if self.all[asker.caller.peer].journal.is_some() {
            self.journals.copy_out(&mut tuple);
        }
        self.send_tuple(asker, tuple, peers);
    }

    #[inline]
    pub(super) fn send_tuple(&mut self, asker: Asker, tuple: Tuple, peers: &mut Peers) {
        let Asker { caller, object, ask, refers, .. } = asker;
        let (name, whole) = (tuple.name(), tuple.value().len());
        let len = whole.min(ask.limit as usize);
        match &tuple {
            _ if !ask.accepts(whole) => tell_of(asker, name, whole, peers),
            Tuple::Inline { .. } => {
                caller.reply(Outcome::Tuple, name, &tuple.value()[..len], peers)
            }
            Tuple::Spilled { value, version, .. }
                if refers && len >= SHARED_VALUE_BYTES && len == whole =>
            {
                caller.reply(Outcome::Reference, name, &version.to_le_bytes(), peers);
                self.unpin(caller.peer);
                self.pins.entry(*version).or_insert_with(|| (value.clone(), 0)).1 += 1;
                self.all[caller.peer].pin = Some(*version);
            }
            Tuple::Spilled { value, .. } => caller.send_value(name, value, len, peers),
        }
        if !ask.removes(whole) {
            return self.record(caller.peer, Event::Saw(Some(tuple)));
        }
        let client = &mut self.all[caller.peer];
        client.reserved_puts = RESERVED_PUTS;
        match client.journal {
            Some(id) => self.journals.record(id, Event::Took(tuple)),
            None => client.unsent.push_back(Unsent {
                end: peers.to(caller.peer).queued(),
                object,
                tuple,
            }),
        }
    }
}

/// Answers an asker that is not sent the tuple itself.
fn tell_of(Asker { caller, ask, .. }: Asker, name: &[u8], len: usize, peers: &mut Peers) {
    match ask.form {
        Form::Notice => caller.answer(Outcome::Done, peers),
        _ => caller.reply(
            Outcome::TooLarge,
            name,
            &u32::try_from(len).unwrap_or(u32::MAX).to_le_bytes(),
            peers,
        ),
    }
}
