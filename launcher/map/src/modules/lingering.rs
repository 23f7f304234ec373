//! Has the collector outlive SIGTERM for as long as the workers have something to report.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::sys::signal::{SigSet, Signal, raise};
use sng_agent::limits::SPREAD_TIME;

const TICK: Duration = Duration::from_millis(20);

/// Since when the collector has had nothing to do or to expect.
#[derive(Clone, Default)]
pub struct Lingering(Arc<Mutex<Option<Instant>>>);

impl Lingering {
    /// From now on SIGTERM acts only after an idle time, in which it reaches the workers of all hosts.
    pub fn start() -> io::Result<Self> {
        let (lingering, stop) = (Self::default(), SigSet::from(Signal::SIGTERM));
        stop.thread_block()?;
        let watched = lingering.clone();
        thread::Builder::new().spawn(move || {
            stop.wait()?;
            thread::sleep(SPREAD_TIME);
            while watched.idle_since().is_none_or(|it| it.elapsed() < SPREAD_TIME / 5) {
                thread::sleep(TICK);
            }
            stop.thread_unblock()?;
            raise(Signal::SIGTERM)
        })?;
        Ok(lingering)
    }

    pub fn set_idle(&self, is_idle: bool) {
        *self.idle_since() = is_idle.then(Instant::now);
    }

    fn idle_since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
