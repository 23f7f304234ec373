//! `--task-timeout`: how long each task has run, as the homes see it from one survey to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use sng_wire::journal::{Held, Standing};

use crate::limits::STATUS_TIME;

#[derive(Default)]
pub struct Clocks {
    /// The homes that have yet to answer in this round, and what the others have said.
    awaited: BTreeSet<usize>,
    round: BTreeMap<u32, Standing>,
    last_round: Option<Instant>,
    /// By module and thread. A replay that advances starts its clock again.
    running: BTreeMap<(u32, u32), ((Held, u64), Duration)>,
}

impl Clocks {
    /// Begins a round, unless the last is unfinished.
    pub fn ask(&mut self, homes: &[usize]) -> bool {
        let is_idle = self.awaited.is_empty();
        if is_idle {
            self.awaited.extend(homes);
        }
        is_idle
    }

    pub fn forget(&mut self, module: u32) {
        self.running.retain(|key, _| key.0 != module);
    }

    /// After a round's last answer, returns the modules that have a task which is past `limit`.
    pub fn record(
        &mut self,
        home: usize,
        standings: Vec<(u32, Standing)>,
        limit: Duration,
        now: Instant,
    ) -> BTreeSet<u32> {
        for (module, standing) in standings {
            self.round.entry(module).or_default().merge(standing);
        }
        if !self.awaited.remove(&home) || !self.awaited.is_empty() {
            return BTreeSet::new();
        }
        // A suspended run has no rounds, and that time must not count.
        let passed = self.last_round.replace(now).map(|last| now - last);
        let passed = passed.filter(|&it| it < 2 * STATUS_TIME).unwrap_or(STATUS_TIME);
        let before = std::mem::take(&mut self.running);
        for (module, standing) in std::mem::take(&mut self.round) {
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
