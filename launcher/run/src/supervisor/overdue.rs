//! `--task-timeout`: how long each task has run, as the home sees it from one survey to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use sng_wire::journal::{Held, Standing};

use crate::limits::STATUS_TIME;

#[derive(Default)]
pub struct Clocks {
    is_asking: bool,
    last_round: Option<Instant>,
    /// By module and thread. A replay that advances starts its clock again.
    running: BTreeMap<(u32, u32), ((Held, u64), Duration)>,
}

impl Clocks {
    /// Begins a round, unless the last is unfinished.
    pub fn ask(&mut self) -> bool {
        !std::mem::replace(&mut self.is_asking, true)
    }

    pub fn forget(&mut self, module: u32) {
        self.running.retain(|key, _| key.0 != module);
    }

    /// Ends a round, and returns the modules that have a task which is past `limit`.
    pub fn record(
        &mut self,
        standings: Vec<(u32, Standing)>,
        limit: Duration,
        now: Instant,
    ) -> BTreeSet<u32> {
        self.is_asking = false;
        // A suspended run has no rounds, and that time must not count.
        let passed = self.last_round.replace(now).map(|last| now - last);
        let passed = passed.filter(|&it| it < 2 * STATUS_TIME).unwrap_or(STATUS_TIME);
        let before = std::mem::take(&mut self.running);
        for (module, standing) in standings {
            for (number, thread) in standing.threads {
                let Some(task) = thread.held.map(|held| (held, thread.unreplayed)) else {
                    continue;
                };
                let time = match before.get(&(module, number)).filter(|it| it.0 == task) {
                    Some(&(_, time)) if thread.is_waiting => time,
                    Some(&(_, time)) => time + passed,
                    None => Duration::ZERO,
                };
                self.running.insert((module, number), (task, time));
            }
        }
        self.running.iter().filter(|(_, it)| it.1 >= limit).map(|(key, _)| key.0).collect()
    }
}
