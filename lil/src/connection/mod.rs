//! Requests and replies on one connection to `tsh`.

mod batch;
mod batching;
mod request;

use std::io;

use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::limits::NAME_BYTES;
use zerocopy::{FromZeros, IntoBytes, TryFromBytes};

use self::batch::Batch;
pub(crate) use self::request::Request;
use crate::recovery::Journal;
use crate::stream::Stream;
use crate::{Error, Result, daemon, record};

/// A reply whose name and body the connection still holds.
pub(crate) struct Answer {
    pub(crate) outcome: Outcome,
    pub(crate) tag: u32,
}

pub(crate) struct Connection {
    stream: Stream,
    /// Present if puts are written behind and gets read ahead.
    batch: Option<Batch>,
    /// Present if its calls are journaled.
    pub(crate) journal: Option<Box<Journal>>,
    unanswered: usize,
    /// The last reply's name and, if it was a dealt tuple, its value.
    head: Vec<u8>,
    name_len: usize,
    /// What is left of that reply's body: at the end of `head`, or else in the stream.
    unread: usize,
    broken: bool,
}

impl Connection {
    /// Batching needs shared memory: nothing can be recalled from a busy program over a socket.
    pub(crate) fn new(stream: Stream, wants_batch: bool) -> Self {
        let batch = (wants_batch && matches!(stream, Stream::Ring(_))).then(Batch::default);
        let mut connection = Self {
            stream,
            batch,
            journal: None,
            unanswered: 0,
            head: Vec::new(),
            name_len: 0,
            unread: 0,
            broken: false,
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
        !self.broken && self.unanswered == 0 && !self.stream.is_inherited()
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
        &self.head[..self.name_len]
    }

    #[inline]
    pub(crate) fn unread(&self) -> usize {
        self.unread
    }

    /// Whether nothing of the last reply is left in the stream.
    #[inline]
    pub(crate) fn has_whole_reply(&self) -> bool {
        self.unread == 0 || self.head.len() > self.name_len
    }

    /// Gives up a reply that it has whole, and keeps the next in `spare`.
    #[inline]
    pub(crate) fn replace_head(&mut self, mut spare: Vec<u8>) -> Vec<u8> {
        spare.clear();
        (self.name_len, self.unread) = (0, 0);
        std::mem::replace(&mut self.head, spare)
    }

    pub(crate) fn stream(&mut self) -> &mut Stream {
        &mut self.stream
    }

    /// Whether the daemon could pass us a block.
    pub(crate) fn has_ring(&self) -> bool {
        matches!(self.stream, Stream::Ring(_))
    }

    /// Has the connection closed after this call, with its reply unread.
    pub(crate) fn hang_up(&mut self) {
        if let Some(journal) = &self.journal {
            journal.home.give_up(&"it has no memory for a tuple");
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
        let header = request.header()?;
        daemon::catch_up_others()?;
        let stamp = if self.journal.is_some() { self.stamp(request)? } else { 0 };
        self.write(Header { reserved: stamp, ..header }, request)
    }

    /// The same for a request that is no call of the thread's: it waits for no put, and has no stamp.
    pub(crate) fn queue_aside(&mut self, request: &Request<'_>) -> Result<()> {
        self.write(request.header()?, request)
    }

    #[inline]
    fn write(&mut self, header: Header, request: &Request<'_>) -> Result<()> {
        self.unanswered += usize::from(request.flags & flag::QUIET == 0);
        let written = self.stream.write(header.as_bytes(), request.name, request.body);
        self.check(written)
    }

    /// Sends requests that have no answer.
    #[inline]
    pub(crate) fn flush(&mut self) -> Result<()> {
        let sent = self.stream.flush(false);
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
        if header.flags & flag::QUIET != 0 {
            let reason = self.reason()?;
            self.broken = true;
            return Err(Error::Refused(format!("an earlier put failed: {reason}")));
        }
        let outcome = Outcome::try_read_from_bytes(&[header.code]).ok();
        let Some(outcome) = outcome.filter(|_| self.unanswered > 0 && self.name_len <= NAME_BYTES)
        else {
            self.broken = true;
            return Err(Error::bad_reply());
        };
        self.unanswered -= usize::from(header.flags & flag::MORE == 0);
        self.batch.iter_mut().for_each(Batch::caught_up);
        if let Some(journal) = &mut self.journal {
            let name = &self.head[..self.name_len];
            journal.answered(outcome, header.tag.get(), name, self.unanswered == 0);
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

    /// Sends what is queued and skips the rest of the last reply, so that the next comes next.
    #[inline]
    pub(crate) fn expect_reply(&mut self) -> io::Result<()> {
        self.stream.flush(true)?;
        self.skip_body()
    }

    #[inline]
    fn read_head(&mut self) -> io::Result<Header> {
        self.expect_reply()?;
        let mut header = Header::new_zeroed();
        self.stream.read_exact(header.as_mut_bytes())?;
        (self.name_len, self.unread) = (header.name_len.into(), header.body_bytes());
        self.head.resize(self.name_len, 0);
        self.stream.read_exact(&mut self.head).map(|()| header)
    }

    #[inline]
    fn skip_body(&mut self) -> io::Result<()> {
        let unread = std::mem::take(&mut self.unread);
        if self.head.len() > self.name_len { Ok(()) } else { self.stream.skip(unread) }
    }

    /// Skips up to `count` bytes of a body that is in the stream.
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
        if self.head.len() > self.name_len {
            buffer[..count].copy_from_slice(&self.head[self.head.len() - self.unread..][..count]);
        } else {
            let read = self.stream.read_exact(&mut buffer[..count]);
            self.check(read)?;
        }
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
            Some(journal) if !self.stream.is_inherited() => journal.home.give_up(&error),
            _ => Error::Lost(error),
        }
    }
}

impl Drop for Connection {
    /// A thread that has ended has nothing on its way, and no tuple that it dropped comes back.
    fn drop(&mut self) {
        if self.is_reusable() && self.skip_body().is_ok() {
            // The daemon reports a put that has failed.
            let _ = self.catch_up();
        }
    }
}
