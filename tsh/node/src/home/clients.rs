//! The connections that have proved the secret, and the tuples that they are sent.

use std::collections::VecDeque;

use bytes::Bytes;
use hashbrown::HashMap;
use sng_store::limits::RESERVED_PUTS;
use sng_store::{Ask, Form, Found};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal::{self, Answer};
use sng_wire::request::Request;

use super::journaling::{Ending, Enlistment, Journaling};
use super::timing::{Hold, Latencies};
use crate::connection::{ByPeer, Caller, Peer, Peers};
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
    pub(super) enlistment: Option<Box<Enlistment>>,
    /// Its calls are safe to repeat, so its module can be replaced without a journal of them.
    pub(super) is_exempt: bool,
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

#[derive(Default)]
pub(super) struct Clients {
    pub(super) all: ByPeer<Client>,
    /// Values that references name, by version, and how many references there are.
    pins: HashMap<u64, (Bytes, usize)>,
    /// Present in a run that recovers.
    pub(super) journaling: Option<Box<Journaling>>,
}

impl Clients {
    pub(super) fn add(&mut self, peer: Peer, module: u32, link: Option<usize>) {
        let client = Client { module, link, may_attach: link.is_none(), ..Client::default() };
        let client = self.all.place(peer).insert(client);
        client.latencies.module = module;
    }

    pub(super) fn remove(&mut self, peer: Peer) -> Client {
        self.unpin(peer);
        if let Some(journaling) = &mut self.journaling {
            journaling.checkpoints.iter_mut().for_each(|it| it.forget(peer));
            journaling.roster.closed(peer);
        }
        self.all.place(peer).take().unwrap_or_default()
    }

    /// To come before each try of a request on an object.
    #[inline]
    pub(super) fn begin(&mut self, peer: Peer, request: &Request<'_>) {
        if let Some(journaling) = &mut self.journaling
            && !self.all[peer].is_exempt
        {
            let client = &mut self.all[peer];
            journaling.begin((client.module, client.enlistment.as_deref_mut()), request);
        }
    }

    #[inline]
    pub(super) fn is_joiner(&self, peer: Peer) -> bool {
        self.journaling
            .as_ref()
            .is_some_and(|it| it.roster.has(self.all[peer].module, &it.journals))
    }

    /// Journals how that call has ended, if the client's calls are journaled.
    #[inline]
    pub(super) fn record(&mut self, peer: Peer, ending: Ending<'_>) {
        if let Some(journaling) = &mut self.journaling
            && let Some(enlistment) = &self.all[peer].enlistment
        {
            journaling.end(enlistment, ending);
        }
    }

    /// Tells the launcher something of the journals, after all that they have said themselves.
    pub(super) fn tell(&mut self, report: journal::Report) {
        if let Some(journaling) = &mut self.journaling {
            journaling.journals.reports.push(report);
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

    /// Answers with what the store has found.
    #[inline]
    pub(super) fn send_found(&mut self, asker: Asker, found: &mut Found, peers: &mut Peers) {
        if asker.ask.accepts(found.len) {
            self.send_tuple(asker, Tuple::of(found), peers);
        } else if asker.ask.form == Form::Notice {
            asker.caller.answer(Outcome::Done, peers);
        } else {
            let (name, len) =
                (found.name(), u32::try_from(found.len).unwrap_or(u32::MAX).to_le_bytes());
            self.record(asker.caller.peer, Ending::Got(Answer::TooLarge, name, &len, 0));
            asker.caller.reply(Outcome::TooLarge, name, &len, peers);
        }
    }

    #[inline]
    pub(super) fn send_tuple(&mut self, asker: Asker, tuple: Tuple, peers: &mut Peers) {
        let Asker { caller, object, ask, refers, .. } = asker;
        let (name, whole) = (tuple.name(), tuple.value().len());
        let len = whole.min(ask.limit as usize);
        match &tuple {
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
        let version = if let Tuple::Spilled { version, .. } = tuple { version } else { 0 };
        self.record(caller.peer, Ending::Got(Answer::Done, name, tuple.value(), version));
        if !ask.removes(whole) {
            return;
        }
        let client = &mut self.all[caller.peer];
        client.reserved_puts = RESERVED_PUTS;
        // A tuple that a journal has never goes back.
        if client.enlistment.is_none() {
            client.unsent.push_back(Unsent { end: peers.to(caller.peer).queued(), object, tuple });
        }
    }
}
