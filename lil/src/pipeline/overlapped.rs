//! Many requests in flight on one connection. On a space's own host, those that need not wait are
//! carried out at once, unless they would overtake one that has gone to the daemon.

use std::collections::VecDeque;

use sng_store::{Fetched, Patience};
use sng_wire::frame::{Op, Outcome};
use sng_wire::request::Request;

use super::Reply;
use crate::daemon::Location;
use crate::error::Result;
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::put::{Put, Unput, put_locally};
use crate::record::{Call, Operation};
use crate::thread::Lease;

pub(super) struct Overlapped {
    lease: Lease,
    space: Location,
    /// The replies to those that were carried out at once.
    ready: VecDeque<(u32, Reply<'static>)>,
    /// A tag that no request has.
    spare_tag: u32,
    has_put: bool,
}

impl Overlapped {
    pub(super) fn new(space: &Location) -> Result<Self> {
        let (lease, space) = (space.daemon.lease()?, space.clone());
        Ok(Self { lease, space, ready: VecDeque::new(), spare_tag: 0, has_put: false })
    }

    pub(super) fn put(&mut self, tag: u32, name: &[u8], value: &[u8]) -> Result<()> {
        let mut call = self.space.label.call();
        call.named(name);
        call.did(Operation::Put, value.len());
        let flags = match (self.lease.unanswered() == 0)
            .then(|| put_locally(&self.space, name, value, None))
        {
            Some(Ok(put)) => return self.answered(tag, Reply::Put(put)),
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

    pub(super) fn fetch(&mut self, tag: u32, pattern: &[u8], how: Fetch) -> Result<()> {
        let request = Request { tag, ..how.request(self.space.object, pattern) };
        if self.lease.unanswered() == 0
            && let Some(mut port) = self.space.daemon.local()?
        {
            match port.fetch(request.object, request.name, how.ask(), Patience::None) {
                Ok(Fetched::Found) => {
                    let len = port.found.len.min(how.ask().limit as usize);
                    let mut tuple = Incoming::found(port, len, Call::NONE);
                    tuple.let_go();
                    return self.answered(tag, Reply::Tuple(tuple));
                }
                Ok(_) if matches!(how.patience(), Patience::None) => {
                    return self.answered(tag, Reply::Miss);
                }
                Ok(_) | Err(sng_store::Error::Dealt) => {}
                Err(error) => return Err(port.fail(error)),
            }
        }
        self.queue(&request)
    }

    pub(super) fn reply(&mut self) -> Result<Option<(u32, Reply<'_>)>> {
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

    pub(super) fn unanswered(&self) -> usize {
        self.ready.len() + self.lease.unanswered()
    }

    fn answered(&mut self, tag: u32, reply: Reply<'static>) -> Result<()> {
        self.ready.push_back((tag, reply));
        Ok(())
    }

    fn queue(&mut self, request: &Request<'_>) -> Result<()> {
        self.spare_tag = request.tag.wrapping_add(1);
        self.lease.queue(request)
    }
}

impl Drop for Overlapped {
    fn drop(&mut self) {
        // No waiting fetch holds up a sync. The daemon reports a put that it has refused.
        let tag = self.spare_tag;
        if self.has_put
            && self.lease.unanswered() > 0
            && self.lease.queue(&Request { tag, ..Request::new(Op::Sync, 0) }).is_ok()
        {
            while self.lease.answer().is_ok_and(|answer| answer.tag != tag) {}
        }
    }
}
