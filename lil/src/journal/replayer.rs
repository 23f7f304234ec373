//! A thread's replay: fetching its journal from the home, and telling that how far it has got.

use std::time::{Duration, Instant};

use sng_wire::frame::Op;
use sng_wire::journal::{Enlisted, Garbled, Replay, Step};
use sng_wire::request::Request;

use super::Home;
use crate::error::{Error, Result};
use crate::marks::{self, Mark};
use crate::signals::deferring_signals;

/// A worker tells of its progress this often, so that `--task-timeout` leaves it alone.
const REPORT_TIME: Duration = Duration::from_millis(100);

pub(super) struct Replayer {
    pub(super) replay: Replay,
    /// When it last told the home, unless it need not.
    told: Option<Instant>,
    has_caught_up: bool,
    /// What it prints until it has caught up was printed before.
    skips_tasks: bool,
}

impl Replayer {
    pub(super) fn new(enlisted: &Enlisted, is_worker: bool) -> Box<Self> {
        let skips_tasks = enlisted.skips_tasks != 0;
        if skips_tasks {
            marks::write(Mark::Skipping);
        }
        let (replay, told) = (Replay::new(enlisted), is_worker.then(Instant::now));
        Box::new(Self { replay, told, has_caught_up: false, skips_tasks })
    }

    /// Asks until the journal needs no more feeding.
    #[inline]
    pub(super) fn decide(
        &mut self,
        home: &dyn Home,
        ask: impl Fn(&mut Replay) -> std::result::Result<Step, Garbled>,
    ) -> Result<Step> {
        loop {
            match ask(&mut self.replay).map_err(|_| Error::bad_reply())? {
                Step::Feed(position) => deferring_signals(|| self.feed(home, position))?,
                step => return Ok(step),
            }
        }
    }

    #[cold]
    fn feed(&mut self, home: &dyn Home, position: u64) -> Result<()> {
        let mut lease = home.lease()?;
        lease.call(&Request { body: &position.to_le_bytes(), ..Request::new(Op::Excerpt, 0) })?;
        let len = Some(lease.unread()).filter(|&it| it > 0).ok_or_else(Error::bad_reply)?;
        lease.read_body(self.replay.feed(len)).map(drop)
    }

    /// To follow each step. False once the replay is over.
    #[inline]
    pub(super) fn goes_on(&mut self, home: &dyn Home) -> Result<bool> {
        let is_due = match self.replay.owed() {
            0 => !self.has_caught_up || self.replay.is_over(),
            _ => self.told.is_some_and(|it| it.elapsed() > REPORT_TIME),
        };
        if is_due { deferring_signals(|| self.tell(home)) } else { Ok(true) }
    }

    #[cold]
    fn tell(&mut self, home: &dyn Home) -> Result<bool> {
        let (owed, goes_on) = (self.replay.owed(), !self.replay.is_over());
        if owed == 0 && !std::mem::replace(&mut self.has_caught_up, true) && self.skips_tasks {
            marks::write(Mark::CaughtUp);
        }
        self.told = self.told.map(|_| Instant::now());
        let body = &self.replay.progress();
        home.lease()?.call(&Request { body, ..Request::new(Op::Replaying, 0) }).map(|_| goes_on)
    }
}
