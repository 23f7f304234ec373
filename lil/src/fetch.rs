//! The choices of a get or a read, and what they ask of a store or a daemon.

use std::time::Duration;

use sng_store::{Ask, Form, Patience};
use sng_wire::frame::{Op, flag};
use sng_wire::request::Request;

use crate::remote::deadline_after;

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

    /// Fail with [`Error::DoesNotFit`](crate::Error::DoesNotFit), and leave the tuple, if it is
    /// longer than `bytes`.
    #[must_use]
    #[inline]
    pub fn fitting(self, bytes: usize) -> Self {
        Self { flags: self.flags | flag::WHOLE, ..self.at_most(bytes) }
    }

    /// Deliver no more than the first `bytes`. A get still removes the whole tuple.
    #[must_use]
    #[inline]
    pub fn at_most(self, bytes: usize) -> Self {
        let limit = Some(u32::try_from(bytes).unwrap_or(u32::MAX).to_le_bytes());
        Self { flags: self.flags & !flag::WHOLE, limit, ..self }
    }

    /// For a thread that would take what is dealt to its host.
    pub(crate) const fn taking_dealt(self) -> Self {
        Self { flags: self.flags | flag::DEAL, ..self }
    }

    /// Whether one request, and its first reply, are all that it takes.
    pub(crate) fn is_simple(&self) -> bool {
        self.timeout.is_none() && self.flags & flag::WHOLE == 0
    }

    #[inline]
    pub(crate) fn ask(&self) -> Ask {
        let form = if self.flags & flag::WHOLE != 0 { Form::Whole } else { Form::Cut };
        Ask {
            takes: self.op == Op::Get,
            form,
            limit: self.limit.map_or(u32::MAX, u32::from_le_bytes),
        }
    }

    /// If it is a get, the longest tuple that it delivers whole.
    #[inline]
    pub(crate) fn longest_take(&self) -> Option<usize> {
        (self.op == Op::Get).then(|| self.ask().limit as usize)
    }

    /// Its timeout starts now.
    #[inline]
    pub(crate) fn patience(&self) -> Patience {
        match self.flags & flag::NO_WAIT {
            0 => deadline_after(self.timeout).map_or(Patience::Endless, Patience::Until),
            _ => Patience::None,
        }
    }

    pub(crate) fn request<'a>(&'a self, object: u32, pattern: &'a [u8]) -> Request<'a> {
        let body = self.limit.as_ref().map_or(&[][..], |limit| limit);
        Request { flags: self.flags, name: pattern, body, ..Request::new(self.op, object) }
    }
}
