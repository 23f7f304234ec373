//! Many requests in flight on one connection.

use sng_wire::frame::{Op, Outcome};
use sng_wire::limits::WAITING_REQUESTS;
use sng_wire::request::Request;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::put::Put;
use crate::record::{Label, Operation};
use crate::thread::Lease;

/// Requests to one space that are sent together and answered later.
///
/// They take effect in order. Replies come in that order too, except that a fetch which has to
/// wait is overtaken. Read every reply. If the pipeline is dropped first, it waits until its puts
/// have taken effect, and discards what its fetches have brought.
pub struct Pipeline {
    lease: Lease,
    object: u32,
    label: Label,
    next_tag: u32,
    has_put: bool,
}

/// The answer to one request of a [`Pipeline`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Reply<'a> {
    /// A put was carried out.
    Put(Put),
    /// A fetch found this tuple.
    Tuple(Incoming<'a>),
    /// A fetch that was not to wait found nothing.
    Miss,
    /// The request was not carried out, for this reason.
    Refused(String),
}

impl Pipeline {
    pub(crate) fn new(space: &Location) -> Result<Self> {
        let (lease, &Location { object, label, .. }) = (space.daemon.lease()?, space);
        Ok(Self { lease, object, label, next_tag: 0, has_put: false })
    }

    /// Queues a put, and returns the number that its reply will carry.
    pub fn put(&mut self, name: impl AsRef<[u8]>, value: &[u8]) -> Result<u32> {
        let mut call = self.label.call();
        call.named(name.as_ref());
        call.did(Operation::Put, value.len());
        self.has_put = true;
        self.queue(Request {
            name: name.as_ref(),
            body: value,
            ..Request::new(Op::Put, self.object)
        })
    }

    /// Queues a get or a read, and returns the number that its reply will carry.
    ///
    /// It refuses [`Fetch::within`] and [`Fetch::fitting`].
    pub fn fetch(&mut self, pattern: impl AsRef<[u8]>, how: Fetch) -> Result<u32> {
        if !how.is_simple() {
            return Err(Error::Invalid("a pipeline takes neither `within` nor `fitting`".into()));
        }
        self.queue(how.request(self.object, pattern.as_ref()))
    }

    /// Sends what is queued and waits for one reply. `None` when every request is answered.
    pub fn reply(&mut self) -> Result<Option<(u32, Reply<'_>)>> {
        if self.lease.unanswered() == 0 {
            return Ok(None);
        }
        let mut call = self.label.call();
        let answer = self.lease.answer()?;
        if answer.outcome == Outcome::Tuple {
            call.did(Operation::Get, self.lease.unread());
        }
        let reply = match answer.outcome {
            Outcome::Tuple => Reply::Tuple(Incoming::borrowed(&mut self.lease)),
            Outcome::Miss => Reply::Miss,
            Outcome::Refused => Reply::Refused(self.lease.reason()?),
            outcome => Reply::Put(Put::of(outcome)?),
        };
        Ok(Some((answer.tag, reply)))
    }

    fn queue(&mut self, request: Request<'_>) -> Result<u32> {
        if self.lease.unanswered() >= WAITING_REQUESTS {
            return Err(Error::Invalid(format!(
                "{WAITING_REQUESTS} requests are unanswered, which is the limit; read some replies"
            )));
        }
        let tag = self.next_tag;
        self.lease.queue(&Request { tag, ..request })?;
        self.next_tag = tag.wrapping_add(1);
        Ok(tag)
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // No waiting fetch holds up a sync. The daemon reports a put that it has refused.
        let tag = self.next_tag;
        if self.has_put
            && self.lease.unanswered() > 0
            && self.lease.queue_aside(&Request { tag, ..Request::new(Op::Sync, 0) }).is_ok()
        {
            while self.lease.answer().is_ok_and(|answer| answer.tag != tag) {}
        }
    }
}
