//! Many puts, or many gets, for about the price of one round trip.

use std::time::Duration;

use sng_wire::frame::{Op, Outcome};

use crate::connection::{Connection, Request};
use crate::record::Operation;
use crate::waiting::deadline_after;
use crate::{Error, Fetch, Incoming, Result, Space, Tuple, deferring_signals};

/// Requests that are sent before their replies are read.
const BURST: usize = 256;

/// A longer tuple is asked for on its own, so that a burst's replies take little of a daemon's memory.
const BURST_TUPLE_BYTES: usize = 64 * 1024;

impl Space {
    /// Puts tuples in order. If a name or a length is past its limit, none is put. If the space
    /// refuses one, some of those after it may be put all the same.
    pub fn put_many(&self, tuples: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)]) -> Result<()> {
        let request = |at: usize| {
            let (name, body) = (tuples[at].0.as_ref(), tuples[at].1.as_ref());
            Request { name, body, ..Request::new(Op::Put, self.0.object) }
        };
        (0..tuples.len()).try_for_each(|at| request(at).header().map(drop))?;
        let mut lease = self.0.daemon.lease()?;
        for (at, request) in (0..tuples.len()).map(request).enumerate() {
            let mut call = self.0.label.call();
            call.named(request.name);
            call.did(Operation::Put, request.body.len());
            if lease.writes_behind() {
                lease.put(request)?;
                continue;
            }
            lease.queue(&request)?;
            if lease.unanswered() == BURST || at + 1 == tuples.len() {
                let answers = (0..lease.unanswered()).map(|_| lease.outcome().map(drop));
                // Every answer is read, and the first failure kept.
                answers.reduce(Result::and).unwrap_or(Ok(()))?;
            }
        }
        Ok(())
    }

    /// Waits for one match, and takes up to `most` without waiting further, oldest first.
    /// There are none if the timeout passes.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// tasks.put_many(&[("t1", "a"), ("t2", "b"), ("t3", "c")])?;
    /// assert_eq!(tasks.get_many("t*", 2, None)?.len(), 2);
    /// assert_eq!(tasks.count("t*")?, 1);
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn get_many(
        &self,
        pattern: impl AsRef<[u8]>,
        most: usize,
        timeout: Option<Duration>,
    ) -> Result<Vec<Tuple>> {
        let mut tuples = Vec::new();
        self.take_each(pattern.as_ref(), most, usize::MAX, timeout, |tuple| {
            tuple.into_tuple().map(|tuple| tuples.push(tuple))
        })?;
        Ok(tuples)
    }

    /// It stops at a tuple that is longer than `room`, which is an error only if that is the first.
    pub(crate) fn take_each(
        &self,
        pattern: &[u8],
        most: usize,
        room: usize,
        timeout: Option<Duration>,
        mut keep: impl FnMut(Incoming<'_>) -> Result<()>,
    ) -> Result<usize> {
        if most == 0 {
            return Err(Error::Invalid("the number of tuples to get is 0".into()));
        }
        let mut lease = self.0.daemon.lease()?;
        let mut receive = |connection: &mut Connection, first: Option<&Request<'_>>| {
            let mut call = self.0.label.fetch(Op::Get, pattern);
            let outcome = match first {
                // It does not read ahead, since the gets that follow would only recall the deals.
                Some(request) => connection.call_until(request, deadline_after(timeout))?,
                None => connection.outcome()?,
            };
            match outcome {
                Outcome::Tuple => call.fetched(connection.name(), connection.unread()),
                Outcome::Miss => call.did(Operation::Miss, 0),
                Outcome::TooLarge => {}
                _ => return Err(Error::bad_reply()),
            }
            if outcome == Outcome::Tuple {
                deferring_signals(|| keep(Incoming::borrowed(connection)))?;
            }
            Ok(outcome)
        };
        match receive(&mut lease, Some(&Fetch::GET.fitting(room).request(self.0.object, pattern)))?
        {
            Outcome::Tuple => {}
            Outcome::TooLarge => return Err(lease.misfit(room)),
            _ => return Ok(0),
        }
        // A journal could not tell where the tasks of overlapping gets end.
        let (mut taken, mut goes_singly, mut is_over) = (1, lease.journal.is_some(), false);
        // A signal that ended the call now would lose what it has taken.
        deferring_signals(|| {
            while taken < most && !is_over {
                let (burst, limit) = match goes_singly {
                    true => (1, room),
                    false => {
                        ((most - taken).min(BURST).min(8 * taken), room.min(BURST_TUPLE_BYTES))
                    }
                };
                let how = Fetch::GET.without_waiting().fitting(limit);
                (0..burst).try_for_each(|_| lease.queue(&how.request(self.0.object, pattern)))?;
                for _ in 0..burst {
                    match receive(&mut lease, None)? {
                        Outcome::Tuple => taken += 1,
                        Outcome::TooLarge if limit < room => goes_singly = true,
                        _ => is_over = true,
                    }
                }
            }
            Ok(taken)
        })
    }
}
