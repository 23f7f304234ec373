//! A pool's hosts between runs: their standing agents, their state and their health.

mod agents;
mod doctor;
mod examiner;
mod findings;
mod survey;
mod trial;

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use sng_plan::{CONSOLE, Host, Pool};
use sng_run::reach::Reach;

pub use self::agents::Change;
pub use self::doctor::{Check, Health};
pub use self::survey::{HostState, Vitals, Way};

/// Hosts to act on. Each method visits many at once, and answers in the order of [`Fleet::hosts`].
pub struct Fleet {
    pool: Pool,
    /// Indexes into the pool's hosts.
    members: Vec<usize>,
    sng: PathBuf,
    reach: Reach,
    patience: Duration,
}

impl Fleet {
    /// The hosts that offer the pool a slot. One that is silent for `patience` counts as down.
    pub fn new(pool: Pool, patience: Duration) -> io::Result<Self> {
        let mut members: Vec<_> = pool.lines.iter().map(|line| line.0).collect();
        members.sort_unstable();
        members.dedup();
        let sng = std::env::current_exe()?;
        Ok(Self {
            reach: Reach::new(sng.clone(), pool.origin, patience),
            pool,
            members,
            sng,
            patience,
        })
    }

    /// Adds this machine, which has a part in every run even if it offers no slot.
    #[must_use]
    pub fn with_console(mut self) -> Self {
        if self.members.first() != Some(&CONSOLE) {
            self.members.insert(0, CONSOLE);
        }
        self
    }

    /// Each host once, this machine first.
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.members.iter().map(|&index| &self.pool.hosts[index])
    }

    fn visit_all<T: Send>(&self, at_once: usize, visit: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            while let Some(&host) = self.members.get(next.fetch_add(1, Ordering::Relaxed)) {
                let result = visit(host);
                results.lock().unwrap_or_else(PoisonError::into_inner).push((host, result));
            }
        };
        thread::scope(|scope| {
            for _ in 1..at_once.min(self.members.len()) {
                // With fewer threads it only takes longer.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
