//! The choices of a get or a read, and the request that they make.

use std::time::Duration;

use sng_wire::frame::{Op, Outcome, flag};

use crate::connection::{Connection, Request};
use crate::waiting::deadline_after;
use crate::{Error, Result};

/// How [`Space::fetch`](crate::Space::fetch) is to get a tuple.
///
/// Of `without_waiting` and `within` the later counts, and so of `fitting` and `at_most`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    pub(crate) op: Op,
    flags: u8,
    limit: Option<[u8; 4]>,
    timeout: Option<Duration>,
}

impl Fetch {
    /// Wait for a match and remove it.
    pub const GET: Self = Self { op: Op::Get, flags: 0, limit: None, timeout: None };
    /// Wait for a match and leave it in the space.
    pub const READ: Self = Self { op: Op::Read, ..Self::GET };

    /// Do not wait if nothing matches.
    #[must_use]
    pub const fn without_waiting(self) -> Self {
        Self { flags: self.flags | flag::NO_WAIT, timeout: None, ..self }
    }

    /// Wait no longer than this.
    #[must_use]
    pub const fn within(self, timeout: Duration) -> Self {
        if timeout.is_zero() {
            return self.without_waiting();
        }
        Self { flags: self.flags & !flag::NO_WAIT, timeout: Some(timeout), ..self }
    }

    /// Fail with [`Error::DoesNotFit`], and leave the tuple, if it is longer than `bytes`.
    #[must_use]
    pub fn fitting(self, bytes: usize) -> Self {
        Self { flags: self.flags | flag::WHOLE, ..self.at_most(bytes) }
    }

    /// Deliver no more than the first `bytes`. A get still removes the whole tuple.
    #[must_use]
    pub fn at_most(self, bytes: usize) -> Self {
        let limit = Some(u32::try_from(bytes).unwrap_or(u32::MAX).to_le_bytes());
        Self { flags: self.flags & !flag::WHOLE, limit, ..self }
    }

    /// Whether one request, and its first reply, are all that it takes.
    pub(crate) fn is_simple(&self) -> bool {
        self.timeout.is_none() && self.flags & flag::WHOLE == 0
    }

    /// Sends its [`Self::request`], and waits as long as it may.
    #[inline]
    pub(crate) fn ask(&self, connection: &mut Connection, request: Request<'_>) -> Result<Outcome> {
        let (deadline, limit) = (deadline_after(self.timeout), self.limit.map(u32::from_le_bytes));
        let room = limit.map_or(usize::MAX, |limit| limit as usize);
        let outcome = if self.flags & flag::NO_WAIT != 0 {
            connection.call(&request)
        } else if self.op == Op::Get && (limit.is_none() || self.flags & flag::WHOLE != 0) {
            connection.get(request, room, deadline)
        } else {
            connection.call_until(&request, deadline)
        };
        match outcome? {
            Outcome::TooLarge => Err(connection.misfit(room)),
            outcome => Ok(outcome),
        }
    }

    pub(crate) fn request<'a>(&'a self, object: u32, pattern: &'a [u8]) -> Request<'a> {
        let body = self.limit.as_ref().map_or(&[][..], |limit| limit);
        Request { flags: self.flags, name: pattern, body, ..Request::new(self.op, object) }
    }
}

impl Connection {
    /// What the reply [`Outcome::TooLarge`] says.
    #[cold]
    pub(crate) fn misfit(&mut self, room: usize) -> Error {
        let mut size = [0; size_of::<u32>()];
        if let Err(error) = self.read_body(&mut size) {
            return error;
        }
        Error::DoesNotFit {
            name: self.name().to_vec(),
            size: u32::from_le_bytes(size) as usize,
            room,
        }
    }
}
