//! Puts that are written behind, and gets that are read ahead.

use std::time::Instant;

use sng_wire::frame::{Op, Outcome, flag};

use super::batch::Batch;
use super::{Connection, Request};
use crate::stream::Stream;
use crate::{Result, daemon};

impl Connection {
    /// Sends a put, and waits for its answer unless it may be written behind.
    #[inline]
    pub(crate) fn put(&mut self, request: Request<'_>) -> Result<Outcome> {
        if self.batch.is_none() {
            return self.call(&request);
        }
        self.check_earlier_puts()?;
        self.queue(&Request { flags: flag::QUIET, ..request })?;
        self.batch.iter_mut().for_each(|batch| batch.wrote(request.object, request.name));
        self.flush().map(|()| Outcome::Done)
    }

    #[inline]
    pub(crate) fn writes_behind(&self) -> bool {
        self.batch.is_some()
    }

    /// A get that waits for a whole tuple of up to `room` bytes, which may have been read ahead.
    #[inline]
    pub(crate) fn get(
        &mut self,
        request: Request<'_>,
        room: usize,
        deadline: Option<Instant>,
    ) -> Result<Outcome> {
        // A dealt tuple that is too large is never claimed. An ordinary get recalls it, and says so.
        let mut may_be_stuck = false;
        loop {
            if self.claim(request.object, request.name, room)? {
                return Ok(Outcome::Tuple);
            }
            let reads_ahead = !may_be_stuck
                && self
                    .batch
                    .as_mut()
                    .is_some_and(|it| it.reads_ahead(request.object, request.name));
            let flags = request.flags | if reads_ahead { flag::AHEAD } else { 0 };
            match self.call_until(&Request { flags, ..request }, deadline) {
                Ok(Outcome::Dealt) => may_be_stuck = room != usize::MAX,
                Ok(outcome) => return Ok(outcome),
                Err(error) => {
                    self.batch.iter_mut().for_each(Batch::forget_deals);
                    return Err(error);
                }
            }
        }
    }

    #[inline]
    fn claim(&mut self, object: u32, pattern: &[u8], room: usize) -> Result<bool> {
        if !self.batch.as_ref().is_some_and(|batch| batch.deals_match(object, pattern)) {
            return Ok(false);
        }
        self.check_earlier_puts()?;
        if self.journal.is_some() {
            daemon::catch_up_others()?;
        }
        let (Stream::Ring(ring), Some(batch)) = (&mut self.stream, &self.batch) else {
            return Ok(false);
        };
        self.name_len = 0;
        let Some(name_len) = ring.end.claim(room, &mut self.head, |name| !batch.may_be_stale(name))
        else {
            return Ok(false);
        };
        (self.name_len, self.unread) = (name_len, self.head.len() - name_len);
        // If this fails, so does the next call. The tuple is ours either way.
        let _ = ring.announce(false);
        if let Some(journal) = &mut self.journal {
            journal.claimed(object, pattern, &self.head[..name_len]);
        }
        Ok(true)
    }

    /// A reply that nobody asked for says that a put has failed.
    #[inline]
    fn check_earlier_puts(&mut self) -> Result<()> {
        let skipped = self.skip_body();
        self.check(skipped)?;
        if let Stream::Ring(ring) = &mut self.stream
            && ring.has_reply()
        {
            self.answer()?;
        }
        Ok(())
    }

    /// Waits until the puts that were written behind have taken effect.
    #[inline]
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        let is_behind = self.batch.as_ref().is_some_and(Batch::is_behind)
            || self.journal.as_ref().is_some_and(|journal| journal.has_untold_claims());
        if is_behind && self.is_reusable() {
            self.call(&Request::new(Op::Sync, 0))?;
        }
        Ok(())
    }
}
