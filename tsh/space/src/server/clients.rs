//! The connections that have proved the secret, and the replies that they are sent.

use std::collections::VecDeque;

use bytes::Bytes;
use hashbrown::HashMap;
use sng_wire::block::BLOCK_BYTES;
use sng_wire::frame::{Header, Outcome, Reference, flag};
use zerocopy::IntoBytes;

use super::dealing::Hand;
use super::hold::Hold;
use crate::blocks::is_block;
use crate::journal::{Event as Done, JournalId, Journals};
use crate::limits::{RESERVED_PUTS, SHARED_VALUE_BYTES};
use crate::link::{ByPeer, Peer, Peers};
use crate::pipe::{Caller, Event};
use crate::space::{Asker, Form, Tuple};

/// A tuple that has left its space but has not reached its getter. If that dies now, it goes back.
pub(super) struct Loan {
    /// Where its reply ends in the connection's output.
    end: u64,
    pub(super) object: usize,
    pub(super) tuple: Tuple,
}

/// An object, and the version of one of its values.
type ValueKey = (usize, u64);

#[derive(Default)]
pub(super) struct Client {
    pub(super) module: u32,
    /// It is on a Unix socket, so it can be given a ring.
    pub(super) is_local: bool,
    /// It has a ring, here or at a relay, so it can write behind and read ahead.
    pub(super) has_ring: bool,
    /// Requests that wait for a tuple, a message or room in a pipe.
    pub(super) waiting: usize,
    /// The objects that may remember this connection.
    pub(super) known_to: Vec<usize>,
    /// Memory set aside for a body that is arriving.
    pub(super) reserved: usize,
    /// How many more of its puts count as the results of a task.
    pub(super) reserved_puts: u8,
    /// Request bytes that may have been written before its last claim, and so use none of those.
    pub(super) bytes_before_claim: usize,
    /// That has been reported, and the run is failing.
    pub(super) has_lost_data: bool,
    pub(super) loans: VecDeque<Loan>,
    pub(super) hand: Hand,
    pub(super) hold: Hold,
    /// The value that it has been sent a reference to.
    pub(super) pin: Option<ValueKey>,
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

    pub(super) fn meet(&mut self, object: usize) {
        if !self.known_to.contains(&object) {
            self.known_to.push(object);
        }
    }

    /// Counts a put whose frame had `bytes`.
    #[inline]
    pub(super) fn has_put(&mut self, bytes: usize) {
        self.reserved_puts =
            self.reserved_puts.saturating_sub((self.bytes_before_claim == 0).into());
        self.bytes_before_claim = self.bytes_before_claim.saturating_sub(bytes);
    }

    #[inline]
    pub(super) fn settle_loans(&mut self, sent: u64) {
        while self.loans.pop_front_if(|loan| loan.end <= sent).is_some() {}
    }
}

#[derive(Default)]
pub(super) struct Clients {
    clients: ByPeer<Client>,
    /// Values that references name, and how many references there are.
    pins: HashMap<ValueKey, (Bytes, usize)>,
    pub(super) journals: Journals,
}

impl Clients {
    pub(super) fn new(journals: Journals) -> Self {
        Self { journals, ..Self::default() }
    }

    /// Journals what the client's call has done, if its calls are journaled.
    #[inline]
    pub(super) fn record(&mut self, peer: Peer, event: Done) {
        if let Some(id) = self.get(peer).journal {
            self.journals.record(id, event);
        }
    }

    pub(super) fn add(&mut self, peer: Peer, client: Client) {
        *self.clients.place(peer) = Some(client);
    }

    pub(super) fn remove(&mut self, peer: Peer) -> Client {
        self.unpin(peer);
        self.clients.place(peer).take().unwrap_or_default()
    }

    #[inline]
    pub(super) fn get(&mut self, peer: Peer) -> &mut Client {
        &mut self.clients[peer]
    }

    #[inline]
    pub(super) fn with_journals(&mut self, peer: Peer) -> (&mut Client, &mut Journals) {
        (&mut self.clients[peer], &mut self.journals)
    }

    pub(super) fn module(&self, peer: Peer) -> u32 {
        self.clients[peer].module
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Peer, &Client)> {
        self.clients.iter()
    }

    pub(super) fn pinned(&mut self, object: usize, version: u64) -> Option<&mut Bytes> {
        self.pins.get_mut(&(object, version)).map(|(value, _)| value)
    }

    #[inline]
    pub(super) fn unpin(&mut self, peer: Peer) {
        if let Some(key) = self.get(peer).pin.take() {
            self.pins.entry(key).and_replace_entry_with(|_, (value, count)| {
                (count > 1).then_some((value, count - 1))
            });
        }
    }

    #[inline]
    pub(super) fn send_tuple(
        &mut self,
        asker: Asker,
        object: usize,
        tuple: Tuple,
        peers: &mut Peers,
    ) {
        if !asker.accepts(tuple.value().len()) {
            return self.tell_of(asker, tuple, peers);
        }
        let (name, len) = (tuple.name(), tuple.value().len().min(asker.limit));
        let outbox = peers.to(asker.peer);
        let header = |outcome, len| Header::new(outcome as u8, asker.tag, name.len(), len);
        match &tuple {
            Tuple::Inline { bytes, .. } => {
                outbox.push(header(Outcome::Tuple, len).as_bytes());
                outbox.push(&bytes[..name.len() + len]);
            }
            Tuple::Spilled { value, version, .. }
                if len >= SHARED_VALUE_BYTES && len == value.len() && is_referred(asker, value) =>
            {
                let reference = Reference { version: (*version).into() };
                outbox.push(header(Outcome::Reference, size_of::<Reference>()).as_bytes());
                outbox.push(name);
                outbox.push(reference.as_bytes());
                self.unpin(asker.peer);
                self.pins.entry((object, *version)).or_insert_with(|| (value.clone(), 0)).1 += 1;
                self.get(asker.peer).pin = Some((object, *version));
            }
            Tuple::Spilled { value, .. } => {
                outbox.push(header(Outcome::Tuple, len).as_bytes());
                outbox.push(name);
                outbox.push_shared(value, len);
            }
        }
        let client = self.get(asker.peer);
        if asker.takes {
            (client.reserved_puts, client.bytes_before_claim) = (RESERVED_PUTS, 0);
        }
        match client.journal {
            None if asker.takes => {
                client.loans.push_back(Loan { end: outbox.queued(), object, tuple })
            }
            None => {}
            Some(id) if asker.takes => self.journals.record(id, Done::Took(tuple)),
            Some(id) => self.journals.record(id, Done::Saw(Some(tuple))),
        }
    }

    /// Answers an asker that is not sent the tuple itself.
    #[cold]
    fn tell_of(&mut self, asker: Asker, tuple: Tuple, peers: &mut Peers) {
        if asker.form == Form::Notice {
            return answer(Caller { peer: asker.peer, tag: asker.tag }, Outcome::Done, peers);
        }
        let len = u32::try_from(tuple.value().len()).unwrap_or(u32::MAX).to_le_bytes();
        let header = Header::new(Outcome::TooLarge as u8, asker.tag, tuple.name().len(), len.len());
        let outbox = peers.to(asker.peer);
        [header.as_bytes(), tuple.name(), &len].into_iter().for_each(|part| outbox.push(part));
        self.record(asker.peer, Done::Saw(Some(tuple)));
    }

    pub(super) fn send_pipe_event(
        &mut self,
        caller: Caller,
        event: &Event<'_>,
        pipe: &str,
        peers: &mut Peers,
    ) {
        self.get(caller.peer).hold.end(caller.peer, peers);
        match event {
            Event::Proceed | Event::Readable => answer(caller, Outcome::Done, peers),
            Event::End => answer(caller, Outcome::End, peers),
            Event::Overtaken => answer(caller, Outcome::Miss, peers),
            Event::ReaderEnded => refuse(caller, 0, &reader_ended(pipe), peers),
            Event::Message { message, more, .. } => {
                let header = Header::new(Outcome::Message as u8, caller.tag, 0, message.len());
                let outbox = peers.to(caller.peer);
                outbox.push(
                    Header { flags: if *more { flag::MORE } else { 0 }, ..header }.as_bytes(),
                );
                outbox.push_shared(message, message.len());
                if *more {
                    return;
                }
            }
        }
        self.get(caller.peer).waiting -= 1;
    }
}

/// Moving a value into a block pays only if others may read it too.
fn is_referred(asker: Asker, value: &[u8]) -> bool {
    asker.refers
        || asker.maps && if asker.takes { is_block(value) } else { value.len() >= BLOCK_BYTES }
}

pub(super) fn reader_ended(pipe: &str) -> String {
    format!("the reader of pipe {pipe:?} has ended")
}

#[inline]
pub(super) fn answer(caller: Caller, outcome: Outcome, peers: &mut Peers) {
    peers.to(caller.peer).push(Header::new(outcome as u8, caller.tag, 0, 0).as_bytes());
}

pub(crate) fn send_value(caller: Caller, name: &[u8], value: &Bytes, peers: &mut Peers) {
    let outbox = peers.to(caller.peer);
    outbox.push(Header::new(Outcome::Tuple as u8, caller.tag, name.len(), value.len()).as_bytes());
    outbox.push(name);
    outbox.push_shared(value, value.len());
}

#[cold]
pub(crate) fn refuse(caller: Caller, flags: u8, reason: &str, peers: &mut Peers) {
    let outbox = peers.to(caller.peer);
    outbox.push(
        Header { flags, ..Header::new(Outcome::Refused as u8, caller.tag, 0, reason.len()) }
            .as_bytes(),
    );
    outbox.push(reason.as_bytes());
}
