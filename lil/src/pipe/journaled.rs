//! A pipe's requests in a run that recovers. They go by the thread's own connection, one at a time,
//! so that the home can journal them.

use std::time::Instant;

use sng_wire::frame::{Op, Outcome};
use sng_wire::request::Request;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::incoming::Incoming;
use crate::journal::Journal;
use crate::record::{Call, Operation};
use crate::remote::call_until;
use crate::signals::{self, deferring_signals};

/// A send or a close.
pub(super) fn write(pipe: &Location, op: Op, body: &[u8]) -> Result<()> {
    let request = Request { body, ..Request::new(op, pipe.object) };
    deferring_signals(|| pipe.daemon.lease()?.call(&request).map(drop))
}

pub(super) fn receive(
    (pipe, journal): (&Location, &Journal),
    (deadline, room): (Option<Instant>, usize),
    mut call: Call,
) -> Result<Option<Incoming<'static>>> {
    let mut lease = pipe.daemon.lease()?;
    // Unlike a receive, a watch can be given up.
    if (deadline.is_some() || signals::are_heeded())
        && call_until(&mut lease, &Request::new(Op::Watch, pipe.object), deadline)? == Outcome::Miss
    {
        drop(lease);
        return Err(journal.time_out(pipe.object));
    }
    let body = &u32::try_from(room).unwrap_or(u32::MAX).to_le_bytes();
    let request = Request { body, ..Request::new(Op::Receive, pipe.object) };
    match deferring_signals(|| lease.call(&request))? {
        Outcome::End => Ok(None),
        Outcome::Message => {
            call.did(Operation::Receive, lease.unread());
            Ok(Some(Incoming::leased(lease, call)))
        }
        _ => Err(Error::bad_reply()),
    }
}
