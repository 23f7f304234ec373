//! Requests and replies on one connection to `tsh`.

use std::io::{self, BufReader, IoSlice, Read};

use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::limits::{NAME_BYTES, VALUE_BYTES};
use zerocopy::{FromBytes, IntoBytes, TryFromBytes};

use crate::socket::Socket;
use crate::{Error, Result};

/// Replies are read this many bytes at a time; larger bodies go straight to the caller's buffer.
const READ_BYTES: usize = 32 * 1024;

/// Requests are gathered up to this many bytes; a larger body is sent from the caller's buffer.
const GATHER_BYTES: usize = 16 * 1024;

pub(crate) struct Request<'a> {
    pub(crate) op: Op,
    pub(crate) flags: u8,
    pub(crate) object: u32,
    pub(crate) tag: u32,
    pub(crate) name: &'a [u8],
    pub(crate) body: &'a [u8],
}

impl Request<'_> {
    pub(crate) fn new(op: Op, object: u32) -> Self {
        Self { op, flags: 0, object, tag: 0, name: &[], body: &[] }
    }
}

/// A reply whose name and body the connection still holds.
pub(crate) struct Answer {
    pub(crate) outcome: Outcome,
    pub(crate) tag: u32,
}

pub(crate) struct Connection {
    socket: BufReader<Socket>,
    gathered: Vec<u8>,
    unanswered: usize,
    /// The name in the last reply.
    name: Vec<u8>,
    /// What is left of the last reply's body.
    unread: usize,
    broken: bool,
}

impl Connection {
    pub(crate) fn new(socket: Socket) -> Self {
        Self {
            socket: BufReader::with_capacity(READ_BYTES, socket),
            gathered: Vec::new(),
            unanswered: 0,
            name: Vec::new(),
            unread: 0,
            broken: false,
        }
    }

    /// Whether the next reply will belong to the next request.
    #[inline]
    pub(crate) fn is_reusable(&self) -> bool {
        !self.broken && self.unanswered == 0 && !self.socket.get_ref().is_inherited()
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

    /// Sends a request and waits for its answer. A refusal is an error.
    #[inline]
    pub(crate) fn call(&mut self, request: &Request<'_>) -> Result<Outcome> {
        self.queue(request)?;
        self.outcome()
    }

    /// Adds a request to those that the next [`Self::flush`] or [`Self::answer`] sends.
    pub(crate) fn queue(&mut self, request: &Request<'_>) -> Result<()> {
        let &Request { op, flags, object, tag, name, body } = request;
        if name.len() > NAME_BYTES {
            return Err(Error::NameTooLong);
        }
        if body.len() > VALUE_BYTES {
            return Err(Error::TooLarge(body.len()));
        }
        let header = Header {
            flags,
            object: object.into(),
            ..Header::new(op as u8, tag, name.len(), body.len())
        };
        self.gathered.extend_from_slice(header.as_bytes());
        self.gathered.extend_from_slice(name);
        self.unanswered += usize::from(flags & flag::QUIET == 0);
        if self.gathered.len() + body.len() > GATHER_BYTES {
            return self.send(body);
        }
        self.gathered.extend_from_slice(body);
        Ok(())
    }

    #[inline]
    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.gathered.is_empty() { Ok(()) } else { self.send(&[]) }
    }

    fn send(&mut self, tail: &[u8]) -> Result<()> {
        let parts = &mut [IoSlice::new(&self.gathered), IoSlice::new(tail)];
        let sent = self.socket.get_ref().send_all(parts);
        self.gathered.clear();
        self.check(sent)
    }

    /// Waits for the next reply, skipping what is left of the last.
    pub(crate) fn answer(&mut self) -> Result<Answer> {
        self.flush()?;
        let header = self.read_head();
        let header = self.check(header)?;
        self.unread = header.body_bytes();
        let outcome = Outcome::try_read_from_bytes(&[header.code]).ok();
        let Some(outcome) =
            outcome.filter(|_| self.unanswered > 0 && self.name.len() <= NAME_BYTES)
        else {
            self.broken = true;
            return Err(Error::bad_reply());
        };
        self.unanswered -= usize::from(header.flags & flag::MORE == 0);
        Ok(Answer { outcome, tag: header.tag.get() })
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

    fn read_head(&mut self) -> io::Result<Header> {
        if self.unread > 0 {
            io::copy(&mut self.socket.by_ref().take(self.unread as u64), &mut io::sink())?;
        }
        let header = Header::read_from_io(&mut self.socket)?;
        self.name.resize(header.name_len.into(), 0);
        self.socket.read_exact(&mut self.name)?;
        Ok(header)
    }

    /// Moves as much of the body as fits into `buffer`, and returns how much that was.
    #[inline]
    pub(crate) fn read_body(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let count = buffer.len().min(self.unread);
        self.unread -= count;
        let read = self.socket.read_exact(&mut buffer[..count]);
        self.check(read).map(|()| count)
    }

    #[inline]
    fn check<T>(&mut self, result: io::Result<T>) -> Result<T> {
        self.broken |= result.is_err();
        result.map_err(Error::Lost)
    }
}
