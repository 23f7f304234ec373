//! One pipe: whole messages in order, from one module to another.

mod lent;
mod writers;

use std::collections::VecDeque;

use bytes::Bytes;
use sng_wire::frame::{HEADER_BYTES, PIPE_WINDOW, Progress};

use self::lent::Lent;
use self::writers::Writers;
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
    /// The same connection has closed the pipe.
    Closed,
    /// Another process has closed it, or the module has ended. The reader will miss the message.
    TooLate,
    ReaderEnded,
    /// It was sent quietly, beyond the writer's window.
    NoCredit,
}

/// What a receive asks for.
#[derive(Clone, Copy)]
pub(crate) enum Portion {
    /// The messages that are ready.
    Batch,
    /// The same from this position on, and only [lent](Lent).
    From(u64),
    /// One message, or so many bytes of it.
    UpTo(usize),
}

/// What a waiting request is told.
pub(crate) enum Event<'a> {
    /// To the writer: there is room for more, or the sends that it follows have arrived.
    Proceed,
    /// There never will be room, or a message.
    ReaderEnded,
    Message {
        message: &'a Bytes,
        more: bool,
        /// It is leaving the pipe, and is neither a first part nor sent again.
        is_taken: bool,
    },
    End,
    /// Another process has read past the position that a receive gave.
    Overtaken,
    /// To a watcher: a receive would not wait.
    Readable,
}

#[derive(Default)]
pub(crate) struct Pipe {
    pub(crate) writer: u32,
    pub(crate) reader: u32,
    messages: VecDeque<Bytes>,
    message_bytes: usize,
    lent: Lent,
    writers: Writers,
    senders: VecDeque<Caller>,
    followers: Vec<(Caller, Progress)>,
    receivers: VecDeque<(Caller, Portion)>,
    watchers: VecDeque<Caller>,
    is_closed: bool,
    /// The open connections that have closed it.
    closers: Vec<Peer>,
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
        let has_ended = self.has_ended();
        if quiet && !self.writers.spend(caller.peer, caller.tag, message.len()) {
            return Err(Rejection::NoCredit);
        }
        if has_ended {
            let is_own_doing = self.closers.contains(&caller.peer);
            return Err(if is_own_doing { Rejection::Closed } else { Rejection::TooLate });
        }
        if self.reader_ended {
            return Err(Rejection::ReaderEnded);
        }
        if !quiet {
            self.writers.grant(caller.peer, caller.tag, 0);
            self.senders.push_back(caller);
        }
        self.message_bytes += message.len();
        self.messages.push_back(message);
        Ok(())
    }

    /// The caller is answered once another connection's sends have arrived.
    pub(crate) fn follow(&mut self, caller: Caller, progress: Progress) {
        self.followers.push((caller, progress));
    }

    /// The reader has read all before `position`. False if it cannot have.
    pub(crate) fn pass(&mut self, position: u64) -> bool {
        self.reader_ended || self.lent.pass(position)
    }

    pub(crate) fn receive(&mut self, caller: Caller, portion: Portion) {
        self.receivers.push_back((caller, portion));
    }

    pub(crate) fn watch(&mut self, caller: Caller) {
        self.watchers.push_back(caller);
    }

    /// Gives up a watch that would go on waiting. False if there is none.
    pub(crate) fn withdraw(&mut self, caller: Caller) -> bool {
        let at = self.watchers.iter().position(|&it| it == caller).filter(|_| !self.is_readable());
        at.and_then(|at| self.watchers.remove(at)).is_some()
    }

    pub(crate) fn close(&mut self, peer: Peer) {
        self.is_closed = true;
        if !self.closers.contains(&peer) {
            self.closers.push(peer);
        }
    }

    pub(crate) fn module_ended(&mut self, module: u32) {
        self.writer_ended |= module == self.writer;
        if module == self.reader {
            self.reader_ended = true;
            (self.messages, self.message_bytes, self.lent) = Default::default();
        }
    }

    /// Whether the reader may miss messages whose calls have returned, should this connection fail.
    pub(crate) fn depends_on(&self, peer: Peer) -> bool {
        !self.is_closed && !self.reader_ended && self.writers.has_credit(peer)
    }

    pub(crate) fn disconnect(&mut self, peer: Peer) {
        self.writers.remove(peer);
        self.closers.retain(|&other| other != peer);
        self.senders.retain(|caller| caller.peer != peer);
        self.followers.retain(|(caller, _)| caller.peer != peer);
        self.receivers.retain(|(caller, _)| caller.peer != peer);
        self.watchers.retain(|caller| caller.peer != peer);
    }

    /// Answers every waiting request that can be answered now.
    pub(crate) fn settle(&mut self, mut answer: impl FnMut(Caller, Event<'_>)) {
        if !self.watchers.is_empty() && self.is_readable() {
            self.watchers.drain(..).for_each(|caller| answer(caller, Event::Readable));
        }
        while let Some(&(caller, portion)) = self.receivers.front()
            && self.serve(portion, |event| answer(caller, event))
        {
            self.receivers.pop_front();
        }
        while self.cost() < PIPE_BYTES
            && let Some(caller) = self.senders.pop_front()
        {
            self.writers.grant(caller.peer, caller.tag, PIPE_WINDOW);
            answer(caller, if self.reader_ended { Event::ReaderEnded } else { Event::Proceed });
        }
        let caught_up = self.followers.extract_if(.., |it| self.writers.has_reached(it.1));
        caught_up.for_each(|(caller, _)| answer(caller, Event::Proceed));
    }

    /// Answers a receive, unless it must wait.
    fn serve(&mut self, portion: Portion, mut answer: impl FnMut(Event<'_>)) -> bool {
        match (portion, self.messages.front_mut()) {
            // A process that has outlived its module must not take this for the end of the data.
            _ if self.reader_ended => answer(Event::ReaderEnded),
            (Portion::From(position), _) if position < self.lent.start() => {
                answer(Event::Overtaken);
            }
            (Portion::From(_), _) if !self.lent.messages.is_empty() => {
                for (at, message) in self.lent.messages.iter().enumerate() {
                    let more = at + 1 < self.lent.messages.len();
                    answer(Event::Message { message, more, is_taken: false });
                }
            }
            (Portion::UpTo(room), Some(first)) if first.len() > room => {
                self.message_bytes -= room;
                let message = &first.split_to(room);
                answer(Event::Message { message, more: false, is_taken: false });
            }
            (_, Some(_)) => self.take(portion, answer),
            (_, None) => return self.has_ended().then(|| answer(Event::End)).is_some(),
        }
        true
    }

    fn take(&mut self, portion: Portion, mut answer: impl FnMut(Event<'_>)) {
        let mut room = if let Portion::UpTo(_) = portion { 1 } else { PIPE_BATCH_BYTES };
        while room > 0
            && let Some(message) = self.messages.pop_front()
        {
            self.message_bytes -= message.len();
            room = room.saturating_sub(HEADER_BYTES + message.len());
            let more = room > 0 && !self.messages.is_empty();
            answer(Event::Message { message: &message, more, is_taken: true });
            if let Portion::From(_) = portion {
                self.lent.messages.push_back(message);
            }
        }
    }

    pub(crate) fn waiting_senders(&self) -> usize {
        self.senders.len()
    }

    pub(crate) fn waiting_receivers(&self) -> usize {
        self.receivers.len() + self.watchers.len()
    }

    fn is_readable(&self) -> bool {
        let has_messages = !self.messages.is_empty() || !self.lent.messages.is_empty();
        has_messages || self.has_ended() || self.reader_ended
    }

    /// News of the writer's death can overtake its last messages, but its connection's end cannot.
    fn has_ended(&self) -> bool {
        self.is_closed || self.writer_ended && self.writers.is_empty()
    }
}
