//! The connections that have proved the secret, and the replies that they are sent.

use std::collections::VecDeque;

use sng_wire::frame::{Header, Outcome, flag};
use zerocopy::IntoBytes;

use crate::link::{Peer, Peers};
use crate::pipe::{Caller, Event};
use crate::space::{Asker, Tuple};

/// A tuple that has left its space but not this daemon. If its getter dies now, it goes back.
pub(super) struct Loan {
    /// Where its reply ends in the connection's output.
    end: u64,
    pub(super) object: usize,
    pub(super) tuple: Tuple,
}

#[derive(Default)]
pub(super) struct Client {
    pub(super) module: u32,
    /// Requests that wait for a tuple, a message or room.
    pub(super) waiting: usize,
    /// The objects that may remember this connection.
    pub(super) known_to: Vec<usize>,
    /// Memory set aside for a body that is arriving.
    pub(super) reserved: usize,
    pub(super) loans: VecDeque<Loan>,
}

impl Client {
    pub(super) fn meet(&mut self, object: usize) {
        if !self.known_to.contains(&object) {
            self.known_to.push(object);
        }
    }

    #[inline]
    pub(super) fn settle_loans(&mut self, sent: u64) {
        while self.loans.pop_front_if(|loan| loan.end <= sent).is_some() {}
    }
}

/// By peer number. The entry of a peer that is no client is blank.
#[derive(Default)]
pub(super) struct Clients(Vec<Client>);

impl Clients {
    pub(super) fn add(&mut self, peer: Peer, module: u32) {
        if self.0.len() <= peer.number() {
            self.0.resize_with(peer.number() + 1, Client::default);
        }
        self.0[peer.number()] = Client { module, ..Client::default() };
    }

    #[inline]
    pub(super) fn get(&mut self, peer: Peer) -> &mut Client {
        &mut self.0[peer.number()]
    }

    pub(super) fn module(&self, peer: Peer) -> u32 {
        self.0[peer.number()].module
    }

    #[inline]
    pub(super) fn send_tuple(
        &mut self,
        asker: Asker,
        object: usize,
        tuple: Tuple,
        peers: &mut Peers,
    ) {
        let (name, len) = (tuple.name(), tuple.value().len().min(asker.limit));
        let outbox = peers.to(asker.peer);
        outbox.push(Header::new(Outcome::Tuple as u8, asker.tag, name.len(), len).as_bytes());
        match &tuple {
            Tuple::Inline { bytes, .. } => outbox.push(&bytes[..name.len() + len]),
            Tuple::Spilled { value, .. } => {
                outbox.push(name);
                outbox.push_shared(value, len);
            }
        }
        if asker.takes {
            self.get(asker.peer).loans.push_back(Loan { end: outbox.queued(), object, tuple });
        }
    }

    pub(super) fn send_pipe_event(
        &mut self,
        caller: Caller,
        event: &Event,
        pipe: &str,
        peers: &mut Peers,
    ) {
        match event {
            Event::Room => answer(caller, Outcome::Done, peers),
            Event::End => answer(caller, Outcome::End, peers),
            Event::ReaderEnded => refuse(caller, &reader_ended(pipe), peers),
            Event::Message { message, more } => {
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

pub(super) fn reader_ended(pipe: &str) -> String {
    format!("the reader of pipe {pipe:?} has ended")
}

#[inline]
pub(super) fn answer(caller: Caller, outcome: Outcome, peers: &mut Peers) {
    peers.to(caller.peer).push(Header::new(outcome as u8, caller.tag, 0, 0).as_bytes());
}

#[cold]
pub(super) fn refuse(caller: Caller, reason: &str, peers: &mut Peers) {
    let outbox = peers.to(caller.peer);
    outbox.push(Header::new(Outcome::Refused as u8, caller.tag, 0, reason.len()).as_bytes());
    outbox.push(reason.as_bytes());
}
