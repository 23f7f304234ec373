//! One pipe: whole messages in order, from one module to another.

use std::collections::VecDeque;

use bytes::Bytes;
use sng_wire::frame::{HEADER_BYTES, PIPE_WINDOW};

use crate::limits::{PIPE_BATCH_BYTES, PIPE_BYTES};
use crate::link::Peer;

/// A request that waits for its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Caller {
    pub(crate) peer: Peer,
    pub(crate) tag: u32,
}

/// Why a message was not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rejection {
    Closed,
    ReaderEnded,
    /// It was sent quietly, beyond the writer's window.
    NoCredit,
}

/// What a waiting request is told.
pub(crate) enum Event {
    /// To the writer: there is room for more.
    Room,
    /// To the writer: there never will be.
    ReaderEnded,
    Message {
        message: Bytes,
        more: bool,
    },
    End,
    /// To a watcher: a receive would not wait.
    Readable,
}

#[derive(Default)]
pub(crate) struct Pipe {
    pub(crate) writer: u32,
    pub(crate) reader: u32,
    messages: VecDeque<Bytes>,
    message_bytes: usize,
    /// The connections that have written, each with the bytes that it may still send quietly.
    credits: Vec<(Peer, usize)>,
    senders: VecDeque<Caller>,
    receivers: VecDeque<Caller>,
    watchers: VecDeque<Caller>,
    is_closed: bool,
    writer_ended: bool,
    reader_ended: bool,
}

impl Pipe {
    pub(crate) fn new(writer: u32, reader: u32) -> Self {
        Self { writer, reader, ..Self::default() }
    }

    pub(crate) fn len(&self) -> usize {
        self.messages.len()
    }

    pub(crate) fn message_bytes(&self) -> usize {
        self.message_bytes
    }

    /// The memory that the messages take. Empty ones count too, so their number is bounded.
    pub(crate) fn cost(&self) -> usize {
        self.message_bytes + self.messages.len() * 2 * size_of::<Bytes>()
    }

    /// Adds a message. Unless it is `quiet`, the caller is answered once there is room for more.
    pub(crate) fn send(
        &mut self,
        caller: Caller,
        message: Bytes,
        quiet: bool,
    ) -> Result<(), Rejection> {
        if self.has_ended() {
            return Err(Rejection::Closed);
        }
        if self.reader_ended {
            return Err(Rejection::ReaderEnded);
        }
        let credit = self.credit(caller.peer);
        if quiet {
            *credit =
                credit.checked_sub(HEADER_BYTES + message.len()).ok_or(Rejection::NoCredit)?;
        } else {
            *credit = 0;
            self.senders.push_back(caller);
        }
        self.message_bytes += message.len();
        self.messages.push_back(message);
        Ok(())
    }

    pub(crate) fn receive(&mut self, caller: Caller) {
        self.receivers.push_back(caller);
    }

    pub(crate) fn watch(&mut self, caller: Caller) {
        self.watchers.push_back(caller);
    }

    /// Gives up a watch that would go on waiting. False if there is none.
    pub(crate) fn withdraw(&mut self, caller: Caller) -> bool {
        let at = self.watchers.iter().position(|&it| it == caller).filter(|_| !self.is_readable());
        at.and_then(|at| self.watchers.remove(at)).is_some()
    }

    pub(crate) fn close(&mut self) {
        self.is_closed = true;
    }

    pub(crate) fn module_ended(&mut self, module: u32) {
        self.writer_ended |= module == self.writer;
        if module == self.reader {
            self.reader_ended = true;
            self.messages = VecDeque::new();
            self.message_bytes = 0;
        }
    }

    pub(crate) fn disconnect(&mut self, peer: Peer) {
        self.credits.retain(|(other, _)| *other != peer);
        self.senders.retain(|caller| caller.peer != peer);
        self.receivers.retain(|caller| caller.peer != peer);
        self.watchers.retain(|caller| caller.peer != peer);
    }

    /// Answers every waiting request that can be answered now.
    pub(crate) fn settle(&mut self, mut answer: impl FnMut(Caller, Event)) {
        if !self.watchers.is_empty() && self.is_readable() {
            self.watchers.drain(..).for_each(|caller| answer(caller, Event::Readable));
        }
        while self.is_readable()
            && let Some(caller) = self.receivers.pop_front()
        {
            if self.messages.is_empty() {
                answer(caller, Event::End);
            }
            let mut batch = 0;
            while batch < PIPE_BATCH_BYTES
                && let Some(message) = self.messages.pop_front()
            {
                self.message_bytes -= message.len();
                batch += HEADER_BYTES + message.len();
                let more = batch < PIPE_BATCH_BYTES && !self.messages.is_empty();
                answer(caller, Event::Message { message, more });
            }
        }
        while self.cost() < PIPE_BYTES
            && let Some(caller) = self.senders.pop_front()
        {
            *self.credit(caller.peer) = PIPE_WINDOW;
            answer(caller, if self.reader_ended { Event::ReaderEnded } else { Event::Room });
        }
    }

    pub(crate) fn waiting_senders(&self) -> usize {
        self.senders.len()
    }

    pub(crate) fn waiting_receivers(&self) -> usize {
        self.receivers.len() + self.watchers.len()
    }

    fn is_readable(&self) -> bool {
        !self.messages.is_empty() || self.has_ended() || self.reader_ended
    }

    /// News of the writer's death can overtake its last messages, but its connection's end cannot.
    fn has_ended(&self) -> bool {
        self.is_closed || self.writer_ended && self.credits.is_empty()
    }

    fn credit(&mut self, peer: Peer) -> &mut usize {
        let at = self.credits.iter().position(|(other, _)| *other == peer).unwrap_or_else(|| {
            self.credits.push((peer, 0));
            self.credits.len() - 1
        });
        &mut self.credits[at].1
    }
}
