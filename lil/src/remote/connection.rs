//! Requests and replies on one connection to `tsh`.

use std::fmt::Display;
use std::io;

use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::limits::NAME_BYTES;
use sng_wire::request::{Request, Subject};
use zerocopy::{FromZeros, IntoBytes, TryFromBytes};

use super::line::Line;
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::{dismissal, order, record};

/// A reply whose name and body the connection still holds.
pub(crate) struct Answer {
    pub(crate) outcome: Outcome,
    pub(crate) tag: u32,
}

/// What a connection needs of the journal that its calls go into.
pub(crate) trait Journaling: Sync {
    /// Tells the home whose connection this is.
    fn introduce(&self, connection: &mut Connection);

    /// Ends a module that has lost touch. Were it to go on, a later call could take effect though an
    /// earlier one had not, and it might even exit as if its work were done.
    fn give_up(&self, cause: &dyn Display) -> !;
}

pub(crate) struct Connection {
    pub(super) stream: Stream,
    /// The number that its daemon has in this process.
    daemon: u32,
    /// Present if its calls are journaled.
    journal: Option<&'static dyn Journaling>,
    /// The home knows whose it is.
    is_enlisted: bool,
    unanswered: usize,
    /// The last reply's name.
    name: Vec<u8>,
    /// What is left of that reply's body.
    unread: usize,
    broken: bool,
}

impl Connection {
    pub(crate) fn new(
        (line, daemon): (Line, u32),
        journal: Option<&'static dyn Journaling>,
    ) -> Self {
        let (is_enlisted, unanswered, name, unread, broken) = Default::default();
        let mut connection = Self {
            stream: Stream::new(line),
            daemon,
            journal,
            is_enlisted,
            unanswered,
            name,
            unread,
            broken,
        };
        if record::is_on() {
            // If the connection is lost, the first real call says so.
            let _ = connection.call(&Request::new(Op::Time, 0));
        }
        connection
    }

    /// Whether the next reply will belong to the next request.
    #[inline]
    pub(crate) fn is_reusable(&self) -> bool {
        !self.broken && self.unanswered == 0 && !self.stream.line().socket.is_inherited()
    }

    #[inline]
    pub(crate) fn is_broken(&self) -> bool {
        self.broken
    }

    #[inline]
    pub(crate) fn unanswered(&self) -> usize {
        self.unanswered
    }

    #[inline]
    pub(crate) fn name(&self) -> &[u8] {
        &self.name
    }

    #[inline]
    pub(crate) fn unread(&self) -> usize {
        self.unread
    }

    /// Whether its socket is nearly empty, or becomes so as the daemon reads what it can.
    pub(crate) fn has_room(&self) -> bool {
        self.stream.line().has_room()
    }

    /// Has the connection closed after this call, with its reply unread.
    pub(crate) fn hang_up(&mut self) {
        if let Some(journal) = &self.journal {
            journal.give_up(&"it has no memory for a tuple");
        }
        self.broken = true;
    }

    /// Sends a request and waits for its answer. A refusal is an error.
    #[inline]
    pub(crate) fn call(&mut self, request: &Request<'_>) -> Result<Outcome> {
        self.queue(request)?;
        self.outcome()
    }

    /// Adds a request to those that the next [`Self::flush`] or [`Self::answer`] sends.
    #[inline]
    pub(crate) fn queue(&mut self, request: &Request<'_>) -> Result<()> {
        order::check_may_wait()?;
        self.queue_behind(request)
    }

    /// The same for one whose answer a signal handler does not wait for.
    #[inline]
    pub(crate) fn queue_behind(&mut self, request: &Request<'_>) -> Result<()> {
        order::before_call(self.daemon)?;
        let header = request.header()?;
        if let Some(journal) = self.journal.filter(|_| !self.is_enlisted) {
            self.introduce(journal, request.op);
        }
        self.unanswered += usize::from(request.flags & flag::QUIET == 0);
        let written = self.stream.write(header.as_bytes(), request.name, request.body);
        self.check(written)
    }

    /// Sends requests that have no answer.
    #[inline]
    pub(crate) fn flush(&mut self) -> Result<()> {
        let sent = self.stream.flush();
        self.check(sent)
    }

    /// Waits for the next reply, skipping what is left of the last.
    #[inline]
    pub(crate) fn answer(&mut self) -> Result<Answer> {
        let header = self.read_head();
        let header = self.check(header)?;
        if header.code == Outcome::Held as u8 {
            return self.answer_after_hold();
        }
        let outcome = Outcome::try_read_from_bytes(&[header.code]).ok();
        let Some(outcome) =
            outcome.filter(|_| self.unanswered > 0 && self.name.len() <= NAME_BYTES)
        else {
            self.broken = true;
            return Err(Error::bad_reply());
        };
        self.unanswered -= usize::from(header.flags & flag::MORE == 0);
        if outcome == Outcome::Dismissed {
            return Err(dismissal::leave());
        }
        Ok(Answer { outcome, tag: header.tag.get() })
    }

    #[cold]
    fn answer_after_hold(&mut self) -> Result<Answer> {
        let mut held = [0; size_of::<u64>()];
        self.read_body(&mut held)?;
        record::held(u64::from_le_bytes(held));
        self.answer()
    }

    /// Like [`Self::answer`], but a refusal is an error.
    #[inline]
    pub(crate) fn outcome(&mut self) -> Result<Outcome> {
        match self.answer()?.outcome {
            Outcome::Refused => Err(Error::Refused(self.reason()?)),
            outcome => Ok(outcome),
        }
    }

    /// The body of a refusal.
    pub(crate) fn reason(&mut self) -> Result<String> {
        let mut text = vec![0; self.unread];
        self.read_body(&mut text)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// What the reply [`Outcome::TooLarge`] says.
    #[cold]
    pub(crate) fn misfit(&mut self, room: usize) -> Error {
        let mut size = [0; size_of::<u32>()];
        match self.read_body(&mut size) {
            Ok(_) => Error::DoesNotFit {
                name: self.name.clone(),
                size: u32::from_le_bytes(size) as usize,
                room,
            },
            Err(error) => error,
        }
    }

    /// Gives up a request that waits. It then has one answer, whichever side wins the race.
    pub(crate) fn cancel(&mut self, request: &Request<'_>) -> Result<()> {
        self.queue(&Request { op: Op::Cancel, flags: flag::QUIET, body: &[], ..*request })
    }

    /// Enlists before the first request that needs that.
    #[cold]
    fn introduce(&mut self, journal: &dyn Journaling, op: Op) {
        if op.call().is_some() || op.properties().subject == Subject::Journal {
            self.is_enlisted = true;
            (op != Op::Enlist).then(|| journal.introduce(self));
        }
    }

    /// Sends what is queued and skips the rest of the last reply, so that the next comes next.
    #[inline]
    pub(crate) fn expect_reply(&mut self) -> io::Result<()> {
        self.stream.flush()?;
        self.skip_body()
    }

    #[inline]
    fn read_head(&mut self) -> io::Result<Header> {
        self.expect_reply()?;
        let mut header = Header::new_zeroed();
        self.stream.read_exact(header.as_mut_bytes())?;
        self.unread = header.body_bytes();
        self.name.resize(header.name_len.into(), 0);
        self.stream.read_exact(&mut self.name).map(|()| header)
    }

    #[inline]
    fn skip_body(&mut self) -> io::Result<()> {
        self.stream.skip(std::mem::take(&mut self.unread))
    }

    /// Skips up to `count` bytes of the body.
    pub(crate) fn discard(&mut self, count: usize) -> Result<()> {
        let count = count.min(self.unread);
        self.unread -= count;
        let skipped = self.stream.skip(count);
        self.check(skipped)
    }

    /// Moves as much of the body as fits into `buffer`, and returns how much that was.
    #[inline]
    pub(crate) fn read_body(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let count = buffer.len().min(self.unread);
        let read = self.stream.read_exact(&mut buffer[..count]);
        self.check(read)?;
        self.unread -= count;
        Ok(count)
    }

    #[inline]
    pub(crate) fn check<T>(&mut self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| self.lose(error))
    }

    #[cold]
    fn lose(&mut self, error: io::Error) -> Error {
        self.broken = true;
        match &self.journal {
            Some(journal) if !self.stream.line().socket.is_inherited() => journal.give_up(&error),
            _ => Error::Lost(error),
        }
    }
}

impl Drop for Connection {
    /// A tuple that its thread has dropped unread must not come back.
    fn drop(&mut self) {
        if self.is_reusable() {
            let _ = self.skip_body();
        }
    }
}
