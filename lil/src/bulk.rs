//! Many puts, or many gets, for about the price of one round trip on a socket.

use std::ops::ControlFlow;

use sng_wire::frame::{Op, Outcome};
use sng_wire::request::Request;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::record::Operation;

/// Requests that are sent before their replies are read.
const BURST: usize = 256;

/// A longer tuple is asked for on its own, so that a burst's replies take little of a daemon's memory.
const BURST_TUPLE_BYTES: usize = 64 * 1024;

pub(crate) fn put_all<'a>(
    space: &Location,
    tuples: impl ExactSizeIterator<Item = (&'a [u8], &'a [u8])>,
) -> Result<()> {
    let (mut lease, count) = (space.daemon.lease()?, tuples.len());
    for (at, (name, body)) in tuples.enumerate() {
        let mut call = space.label.call();
        call.named(name);
        call.did(Operation::Put, body.len());
        lease.queue(&Request { name, body, ..Request::new(Op::Put, space.object) })?;
        if lease.unanswered() == BURST || at + 1 == count {
            let answers = (0..lease.unanswered()).map(|_| lease.outcome().map(drop));
            // Every answer is read, and the first failure kept.
            answers.reduce(Result::and).unwrap_or(Ok(()))?;
        }
    }
    Ok(())
}

/// Having taken one tuple, takes up to `most` in all, and returns their number. The caller is to
/// continue, one at a time, if the next is too long for a burst.
pub(crate) fn take_more(
    space: &Location,
    pattern: &[u8],
    most: usize,
    room: usize,
    mut keep: impl FnMut(Incoming<'_>) -> Result<()>,
) -> Result<ControlFlow<usize, usize>> {
    let (mut lease, limit) = (space.daemon.lease()?, room.min(BURST_TUPLE_BYTES));
    let (how, mut taken, mut last) =
        (Fetch::GET.without_waiting().fitting(limit), 1, Outcome::Tuple);
    while taken < most && last == Outcome::Tuple {
        let burst = (most - taken).min(BURST).min(8 * taken);
        (0..burst).try_for_each(|_| lease.queue(&how.request(space.object, pattern)))?;
        for _ in 0..burst {
            let mut call = space.label.fetch(Op::Get, pattern);
            last = lease.outcome()?;
            match last {
                Outcome::Tuple => {
                    call.fetched(lease.name(), lease.unread());
                    keep(Incoming::borrowed(&mut lease))?;
                    taken += 1;
                }
                Outcome::Miss => call.did(Operation::Miss, 0),
                Outcome::TooLarge => {}
                _ => return Err(Error::bad_reply()),
            }
        }
    }
    let goes_on = last == Outcome::TooLarge && limit < room;
    Ok(if goes_on { ControlFlow::Continue(taken) } else { ControlFlow::Break(taken) })
}
