//! The reading end of a pipe.
//!
//! On a socket, one request brings all the messages that are ready, but only lends them. The module's page holds
//! its position in the pipe, which counts each message as its bytes and one more. A process moves
//! that past what it gives its program, and skips whatever another process has moved it past.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use sng_store::{Ask, Fetched, Form, Patience};
use sng_wire::frame::{Op, Outcome};
use sng_wire::request::Request;

use super::end::{End, Link, Shared, Turn};
use super::journaled;
use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::incoming::Incoming;
use crate::record::{Call, Operation};
use crate::remote::{call_until, deadline_after};
use crate::signals;

/// The reading end of a pipe.
#[derive(Clone)]
pub struct PipeReader(Arc<End<Reading>>);

#[derive(Default)]
pub(crate) struct Reading {
    /// That of the next byte on the connection.
    position: u64,
}

impl Link<Reading> {
    /// Whether some of the messages that the last request brought are still to be read.
    fn has_message(&self) -> bool {
        self.connection.unread() > 0 || self.connection.unanswered() > 0
    }

    /// Takes up to `room` bytes of the message in hand for this process, and makes them the next on
    /// the connection. False if other processes have taken all of it.
    #[inline]
    fn claim(&mut self, shared: &AtomicU64, room: usize) -> Result<bool> {
        let (position, room) = (self.state.position, room as u64);
        let end = position.saturating_add(self.connection.unread() as u64 + 1);
        let after = |start: u64| if end - 1 - start <= room { end } else { start + room };
        let claimed =
            shared.try_update(SeqCst, SeqCst, |start| (start < end).then(|| after(start)));
        let (Ok(start) | Err(start)) = claimed;
        if start > position {
            self.connection.discard(usize::try_from(start - position).unwrap_or(usize::MAX))?;
        }
        self.state.position = claimed.map_or(end, after);
        Ok(claimed.is_ok())
    }
}

impl PipeReader {
    pub(crate) fn new(location: Location, shared: Shared) -> Self {
        Self(End::new(location, shared))
    }

    pub(crate) fn connect(&self) -> Result<()> {
        self.0.connect()
    }

    /// Waits for the next message. `None` at the end of the data.
    pub fn receive(&self) -> Result<Option<Vec<u8>>> {
        self.next(None, usize::MAX, |mut message| message.receive_all())
    }

    /// The same, but it fails with [`Error::TimedOut`] rather than wait longer than `timeout`.
    pub fn receive_timeout(&self, timeout: Duration) -> Result<Option<Vec<u8>>> {
        self.next(deadline_after(Some(timeout)), usize::MAX, |mut message| message.receive_all())
    }

    /// Waits for the next message and returns its length. `None` at the end of the data.
    ///
    /// What does not fit in `buffer` is kept for the next call.
    pub fn receive_into(&self, buffer: &mut [u8]) -> Result<Option<usize>> {
        match self.receive_at_once(buffer) {
            None => self.next(None, buffer.len(), |mut message| message.receive(buffer)),
            len => Ok(len),
        }
    }

    #[inline(always)]
    pub(crate) fn receive_at_once(&self, buffer: &mut [u8]) -> Option<usize> {
        self.0.location.take_at_once(b"*", buffer.len(), |_, message| {
            buffer[..message.len()].copy_from_slice(message);
            message.len()
        })
    }

    pub(crate) fn location(&self) -> &Location {
        &self.0.location
    }

    /// The module's position, if it has a page.
    pub(crate) fn position(&self) -> Option<u64> {
        self.0.shared.map(|[position, _]| position.load(SeqCst))
    }

    /// Keeps other threads from reading, unless one is, and says whether the next message has
    /// reached this process already.
    pub(crate) fn try_lock(&self) -> Option<(Turn<'_, Reading>, bool)> {
        let turn = self.0.try_lock()?;
        let is_next = |it: &Reading| self.position() == Some(it.position);
        let has_next = turn.as_ref().is_some_and(|it| it.has_message() && is_next(&it.state));
        Some((turn, has_next))
    }

    /// `read` takes `room` bytes, or the rest of a message that is shorter.
    #[inline(never)]
    fn next<T>(
        &self,
        deadline: Option<Instant>,
        room: usize,
        read: impl FnOnce(Incoming<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let (mut call, journal) = (self.0.location.label.call(), self.0.location.daemon.journal());
        if let Some(journal) = journal
            && let Some(message) =
                journal.receive(self.0.location.object, (room, deadline.is_some()))?
        {
            message.iter().for_each(|it| call.did(Operation::Receive, it.size()));
            return message.map(read).transpose();
        }
        if let Some(mut port) = self.0.location.daemon.local()? {
            let ask =
                Ask { takes: true, form: Form::Part, limit: room.try_into().unwrap_or(u32::MAX) };
            let patience = deadline.map_or(Patience::Endless, Patience::Until);
            let fetched = port.fetch(self.0.location.object, b"*", ask, patience);
            call.waited(port.waited_since);
            match fetched {
                Ok(Fetched::Found) => {
                    let len = port.found.len.min(room);
                    call.did(Operation::Receive, len);
                    return read(Incoming::found(port, len, call)).map(Some);
                }
                Ok(Fetched::Ended) => return Ok(None),
                Ok(Fetched::Missed) => return Err(Error::TimedOut),
                Err(sng_store::Error::Declined) => {}
                Err(error) => return Err(port.fail(error)),
            }
        }
        let Some(journal) = journal else { return self.next_on_socket(deadline, room, read, call) };
        journaled::receive((&self.0.location, journal), (deadline, room), call)?
            .map(read)
            .transpose()
    }

    #[inline(never)]
    fn next_on_socket<T>(
        &self,
        deadline: Option<Instant>,
        room: usize,
        read: impl FnOnce(Incoming<'_>) -> Result<T>,
        mut call: Call,
    ) -> Result<Option<T>> {
        self.0.with_link(deadline, |link| {
            loop {
                if link.connection.unread() == 0 && !self.begin_message(link, deadline, room)? {
                    return Ok(None);
                }
                if self.0.shared.map_or(Ok(true), |[position, _]| link.claim(position, room))? {
                    call.did(Operation::Receive, link.connection.unread().min(room));
                    return read(Incoming::borrowed(&mut link.connection)).map(Some);
                }
            }
        })
    }

    /// False at the end of the data.
    #[inline]
    fn begin_message(
        &self,
        link: &mut Link<Reading>,
        deadline: Option<Instant>,
        room: usize,
    ) -> Result<bool> {
        loop {
            if link.connection.unanswered() == 0 {
                self.ask(link, deadline, room)?;
            }
            match link.connection.outcome()? {
                Outcome::Message => return Ok(true),
                Outcome::End => return Ok(false),
                // Another process has read on meanwhile.
                Outcome::Miss if self.position() != Some(link.state.position) => {}
                _ => return Err(Error::bad_reply()),
            }
        }
    }

    fn ask(&self, link: &mut Link<Reading>, deadline: Option<Instant>, room: usize) -> Result<()> {
        let (object, position) = (self.0.location.object, self.position());
        let position_bytes = position.map(u64::to_le_bytes);
        let body = position_bytes.as_ref().map(|it| &it[..]);
        // Unlike a receive, a watch can be given up.
        if deadline.is_some() || signals::are_heeded() {
            let watch =
                Request { body: body.unwrap_or_default(), ..Request::new(Op::Watch, object) };
            if call_until(&mut link.connection, &watch, deadline)? == Outcome::Miss {
                return Err(Error::TimedOut);
            }
            // A handler may have raised its exception just as the watch was answered.
            if signals::end_the_call() {
                return Err(Error::Interrupted);
            }
        }
        let cap = u32::try_from(room).unwrap_or(u32::MAX).to_le_bytes();
        let body = body.unwrap_or(&cap);
        link.state.position = position.unwrap_or(0);
        link.connection.queue(&Request { body, ..Request::new(Op::Receive, object) })
    }
}
