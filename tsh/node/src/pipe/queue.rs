//! The requests that wait at one pipe, and when its data ends.

use std::collections::VecDeque;

use bytes::Bytes;
use sng_store::limits::PIPE_BYTES;
use sng_store::{Ask, Form, Found, Locked, Result, Stage, WaiterId};
use sng_wire::control::{Wait, Waiting};
use sng_wire::frame::{HEADER_BYTES, PIPE_WINDOW, Progress};

use super::lent::Lent;
use super::writers::Writers;
use crate::connection::{Caller, Peer};
use crate::limits::PIPE_BATCH_BYTES;
use crate::tuple::value_of;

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
    UpTo(u32),
}

/// What a waiting request is told.
pub(crate) enum Event<'a> {
    /// To the writer: there is room for more, or the sends that it follows have arrived.
    /// To a watcher: a receive would not wait.
    Proceed,
    /// There never will be room, or a message.
    ReaderEnded,
    /// They have left the pipe just now, unless they are being sent again.
    Messages {
        all: &'a [Bytes],
        are_new: bool,
    },
    End,
    /// Another process has read past the position that a receive gave.
    Overtaken,
}

#[derive(Default)]
pub(crate) struct Pipe {
    pub(crate) writer: u32,
    pub(crate) reader: u32,
    lent: Lent,
    writers: Writers,
    senders: VecDeque<Caller>,
    followers: Vec<(Caller, Progress)>,
    receivers: VecDeque<(Caller, Portion)>,
    watchers: VecDeque<Caller>,
    /// The daemon's waiters in the store, on behalf of those: for a message, and for room.
    pub(crate) waiters: [Option<WaiterId>; 2],
    pub(crate) is_closed: bool,
    /// The open connections that have closed it.
    closers: Vec<Peer>,
    writer_ended: bool,
    reader_ended: bool,
}

impl Pipe {
    pub(crate) fn new(writer: u32, reader: u32) -> Self {
        Self { writer, reader, ..Self::default() }
    }

    /// Allows a message. Unless it is `quiet`, the caller is answered once there is room for more.
    pub(crate) fn send(
        &mut self,
        caller: Caller,
        len: usize,
        quiet: bool,
    ) -> std::result::Result<(), Rejection> {
        self.is_closed = self.has_ended();
        if quiet && !self.writers.spend(caller.peer, caller.tag, len) {
            return Err(Rejection::NoCredit);
        }
        if self.is_closed {
            let is_own_doing = self.closers.contains(&caller.peer);
            return Err(if is_own_doing { Rejection::Closed } else { Rejection::TooLate });
        }
        if self.reader_ended { Err(Rejection::ReaderEnded) } else { Ok(()) }
    }

    /// The caller's message is in the pipe.
    pub(crate) fn await_room(&mut self, caller: Caller) {
        self.writers.grant(caller.peer, caller.tag, 0);
        self.senders.push_back(caller);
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
    pub(crate) fn withdraw(&mut self, caller: Caller, pipe: &Locked<'_>) -> Result<bool> {
        let Some(at) = self.watchers.iter().position(|&it| it == caller) else { return Ok(false) };
        Ok(!self.is_readable(pipe)? && self.watchers.remove(at).is_some())
    }

    pub(crate) fn close(&mut self, peer: Option<Peer>, pipe: &mut Locked<'_>) -> Result<()> {
        self.is_closed = true;
        let is_new = peer.is_some_and(|it| !self.closers.contains(&it));
        self.closers.extend(peer.filter(|_| is_new));
        self.tell_stage(pipe)
    }

    pub(crate) fn module_ended(&mut self, module: u32) {
        self.writer_ended |= module == self.writer;
        if module == self.reader {
            (self.reader_ended, self.lent) = (true, Lent::default());
        }
    }

    /// Whether the reader may miss messages whose calls have returned, should this connection fail.
    pub(crate) fn depends_on(&self, peer: Peer) -> bool {
        self.is_open() && self.writers.has_credit(peer)
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.is_closed && !self.reader_ended
    }

    pub(crate) fn disconnect(&mut self, peer: Peer) {
        self.writers.remove(peer);
        self.closers.retain(|&other| other != peer);
        self.senders.retain(|caller| caller.peer != peer);
        self.followers.retain(|(caller, _)| caller.peer != peer);
        self.receivers.retain(|(caller, _)| caller.peer != peer);
        self.watchers.retain(|caller| caller.peer != peer);
    }

    /// Answers every waiting request that can be answered now, and has the store tell of the rest.
    pub(crate) fn settle(
        &mut self,
        pipe: &mut Locked<'_>,
        found: &mut Found,
        mut answer: impl FnMut(Caller, Event<'_>),
    ) -> Result<()> {
        self.tell_stage(pipe)?;
        if !self.watchers.is_empty() && self.is_readable(pipe)? {
            self.watchers.drain(..).for_each(|caller| answer(caller, Event::Proceed));
        }
        while let Some(&(caller, portion)) = self.receivers.front()
            && self.serve(portion, pipe, found, |event| answer(caller, event))?
        {
            self.receivers.pop_front();
        }
        // As in the store, the end of the data ends a wait for room.
        while (self.is_closed || !pipe.holds(PIPE_BYTES)?)
            && let Some(caller) = self.senders.pop_front()
        {
            self.writers.grant(caller.peer, caller.tag, PIPE_WINDOW);
            answer(caller, if self.reader_ended { Event::ReaderEnded } else { Event::Proceed });
        }
        let caught_up = self.followers.extract_if(.., |it| self.writers.has_reached(it.1));
        caught_up.for_each(|(caller, _)| answer(caller, Event::Proceed));
        if self.waiters[0].is_none() && self.receivers.len() + self.watchers.len() > 0 {
            self.waiters[0] = Some(pipe.enlist(b"*", Ask::NOTICE, self.reader)?);
        }
        if self.waiters[1].is_none() && !self.senders.is_empty() {
            self.waiters[1] = Some(pipe.enlist_for_room(self.writer)?);
        }
        Ok(())
    }

    fn tell_stage(&mut self, pipe: &mut Locked<'_>) -> Result<()> {
        self.is_closed = self.has_ended();
        let stage = match (self.reader_ended, self.is_closed) {
            (true, _) => Stage::Unread,
            (_, true) => Stage::Closed,
            _ => return Ok(()),
        };
        if pipe.stage() == stage { Ok(()) } else { pipe.end(stage) }
    }

    /// Answers a receive, unless it must wait.
    fn serve(
        &mut self,
        portion: Portion,
        pipe: &mut Locked<'_>,
        found: &mut Found,
        answer: impl FnOnce(Event<'_>),
    ) -> Result<bool> {
        match portion {
            // A process that has outlived its module must not take this for the end of the data.
            _ if self.reader_ended => answer(Event::ReaderEnded),
            Portion::From(position) if position < self.lent.start() => answer(Event::Overtaken),
            Portion::From(_) if !self.lent.messages.is_empty() => {
                answer(Event::Messages {
                    all: self.lent.messages.make_contiguous(),
                    are_new: false,
                });
            }
            _ => {
                let messages = take(portion, pipe, found)?;
                if messages.is_empty() {
                    return Ok(self.is_closed.then(|| answer(Event::End)).is_some());
                }
                answer(Event::Messages { all: &messages, are_new: true });
                if let Portion::From(_) = portion {
                    self.lent.messages = messages.into();
                }
            }
        }
        Ok(true)
    }

    pub(crate) fn waiting(&self) -> impl Iterator<Item = Waiting> {
        let times = |module, wait, count| std::iter::repeat_n(Waiting { module, wait }, count);
        times(self.writer, Wait::Room, self.senders.len()).chain(times(
            self.reader,
            Wait::Message,
            self.receivers.len() + self.watchers.len(),
        ))
    }

    fn is_readable(&self, pipe: &Locked<'_>) -> Result<bool> {
        Ok(!self.lent.messages.is_empty()
            || self.has_ended()
            || self.reader_ended
            || pipe.holds(1)?)
    }

    /// News of the writer's death can overtake its last messages, but its connection's end cannot.
    fn has_ended(&self) -> bool {
        self.is_closed || self.writer_ended && self.writers.is_empty()
    }
}

fn take(portion: Portion, pipe: &mut Locked<'_>, found: &mut Found) -> Result<Vec<Bytes>> {
    let (limit, mut room) =
        if let Portion::UpTo(cap) = portion { (cap, 1) } else { (u32::MAX, PIPE_BATCH_BYTES) };
    let mut messages = Vec::new();
    while room > 0 && pipe.fetch(b"*", Ask { takes: true, form: Form::Part, limit }, found)? {
        let mut message = value_of(found);
        message.truncate(limit as usize);
        room = room.saturating_sub(HEADER_BYTES + message.len());
        messages.push(message);
    }
    Ok(messages)
}
