//! Many requests in flight on one connection. On a space's own host, those that need not wait are
//! carried out at once, unless they would overtake one that has gone to the daemon.

use std::collections::VecDeque;

use sng_store::{Fetched, Patience};
use sng_wire::frame::{Op, Outcome};
use sng_wire::limits::WAITING_REQUESTS;
use sng_wire::request::Request;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::put::{Put, Unput, put_locally};
use crate::record::{Call, Operation};
use crate::thread::Lease;

/// Requests to one space that are sent together and answered later.
///
/// They take effect in order. Replies come in that order too, except that a fetch which has to
/// wait is overtaken. Read every reply. If the pipeline is dropped first, it waits until its puts
/// have taken effect, and discards what its fetches have brought.
pub struct Pipeline {
    lease: Lease,
    space: Location,
    /// The replies to those that were carried out at once.
    ready: VecDeque<(u32, Reply<'static>)>,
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
        let (lease, space) = (space.daemon.lease()?, space.clone());
        Ok(Self { lease, space, ready: VecDeque::new(), next_tag: 0, has_put: false })
    }

    /// Queues a put, and returns the number that its reply will carry.
    pub fn put(&mut self, name: impl AsRef<[u8]>, value: &[u8]) -> Result<u32> {
        let (mut call, name) = (self.space.label.call(), name.as_ref());
        call.named(name);
        call.did(Operation::Put, value.len());
        let tag = self.new_tag()?;
        let flags = match (self.lease.unanswered() == 0)
            .then(|| put_locally(&self.space, name, value, None))
        {
            Some(Ok(put)) => return Ok(self.answered(tag, Reply::Put(put))),
            Some(Err(Unput::Failed(error))) => return Err(error),
            Some(Err(Unput::Declined(flags))) => flags,
            None => 0,
        };
        self.has_put = true;
        self.queue(&Request {
            flags,
            tag,
            name,
            body: value,
            ..Request::new(Op::Put, self.space.object)
        })
    }

    /// Queues a get or a read, and returns the number that its reply will carry.
    ///
    /// It refuses [`Fetch::within`] and [`Fetch::fitting`].
    pub fn fetch(&mut self, pattern: impl AsRef<[u8]>, how: Fetch) -> Result<u32> {
        if !how.is_simple() {
            return Err(Error::Invalid("a pipeline takes neither `within` nor `fitting`".into()));
        }
        let request =
            Request { tag: self.new_tag()?, ..how.request(self.space.object, pattern.as_ref()) };
        request.header()?;
        if self.lease.unanswered() == 0
            && let Some(mut port) = self.space.daemon.local()?
        {
            match port.fetch(request.object, request.name, how.ask(), Patience::None) {
                Ok(Fetched::Found) => {
                    let len = port.found.len.min(how.ask().limit as usize);
                    let mut tuple = Incoming::found(port, len, Call::NONE);
                    tuple.let_go();
                    return Ok(self.answered(request.tag, Reply::Tuple(tuple)));
                }
                Ok(_) if matches!(how.patience(), Patience::None) => {
                    return Ok(self.answered(request.tag, Reply::Miss));
                }
                Ok(_) | Err(sng_store::Error::Dealt) => {}
                Err(error) => return Err(port.fail(error)),
            }
        }
        self.queue(&request)
    }

    /// Sends what is queued and waits for one reply. `None` when every request is answered.
    pub fn reply(&mut self) -> Result<Option<(u32, Reply<'_>)>> {
        if self.ready.is_empty() && self.lease.unanswered() == 0 {
            return Ok(None);
        }
        let mut call = self.space.label.call();
        if let Some((tag, reply)) = self.ready.pop_front() {
            if let Reply::Tuple(tuple) = &reply {
                call.did(Operation::Get, tuple.size());
            }
            return self.lease.flush().map(|()| Some((tag, reply)));
        }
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

    fn new_tag(&self) -> Result<u32> {
        if self.ready.len() + self.lease.unanswered() >= WAITING_REQUESTS {
            return Err(Error::Invalid(format!(
                "{WAITING_REQUESTS} requests are unanswered, which is the limit; read some replies"
            )));
        }
        Ok(self.next_tag)
    }

    fn answered(&mut self, tag: u32, reply: Reply<'static>) -> u32 {
        self.ready.push_back((tag, reply));
        self.next_tag = tag.wrapping_add(1);
        tag
    }

    fn queue(&mut self, request: &Request<'_>) -> Result<u32> {
        self.lease.queue(request)?;
        self.next_tag = request.tag.wrapping_add(1);
        Ok(request.tag)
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
