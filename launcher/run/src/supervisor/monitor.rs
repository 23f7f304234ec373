//! What the daemons' counters say: the progress made, and whether the run has stalled.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use sng_plan::{PlacedKind, Plan};
use sng_wire::control::{ObjectStatus, Status, Wait};

use super::waits::{self, names};
use crate::Progress;
use crate::layout::{Daemon, number};
use crate::limits::{JOIN_TIME, STALL_TIME};

pub struct Monitor {
    /// Under the plan's indexes.
    pub objects: Vec<ObjectStatus>,
    joined: HashSet<u32>,
    /// The last sign of life.
    moved: Instant,
    warned_of_stall: bool,
    warned_of_absence: bool,
}

impl Monitor {
    pub fn new(plan: &Plan, now: Instant) -> Self {
        Self {
            objects: vec![ObjectStatus::default(); plan.objects.len()],
            joined: HashSet::new(),
            moved: now,
            warned_of_stall: false,
            warned_of_absence: false,
        }
    }

    pub fn moved(&self) -> Instant {
        self.moved
    }

    /// Notes a sign of life other than the counters.
    pub fn stir(&mut self, now: Instant) {
        self.moved = now;
    }

    pub fn record(&mut self, daemon: &Daemon, status: Status, now: Instant) {
        let joined = self.joined.len();
        self.joined.extend(status.joined);
        let mut moved = self.joined.len() != joined;
        for (&object, new) in daemon.objects.iter().zip(status.objects) {
            moved |= self.objects[object] != new;
            self.objects[object] = new;
        }
        if moved {
            self.stir(now);
        }
    }

    pub fn blocked(&self) -> HashSet<u32> {
        self.objects.iter().flat_map(|object| &object.waiting).map(|call| call.module).collect()
    }

    /// How many calls of each blocked module are waiting.
    pub fn calls(&self) -> HashMap<u32, usize> {
        let mut calls = HashMap::new();
        for call in self.objects.iter().flat_map(|object| &object.waiting) {
            *calls.entry(call.module).or_default() += 1;
        }
        calls
    }

    pub fn lacks_memory(&self) -> bool {
        self.objects.iter().flat_map(|object| &object.waiting).any(|call| call.wait == Wait::Memory)
    }

    pub fn progress(&self, plan: &Plan, running: &[usize], elapsed: Duration) -> Progress {
        let mut progress = Progress { elapsed, ..Progress::default() };
        for (object, status) in plan.objects.iter().zip(&self.objects) {
            match object.kind {
                PlacedKind::Space => {
                    progress.put += status.puts;
                    progress.taken += status.takes;
                }
                PlacedKind::Pipe { .. } => progress.messages += status.puts,
                PlacedKind::File { .. } => {}
            }
        }
        let slaves = plan.processes.iter().filter(|process| process.module.slave).count();
        let blocked = self.blocked();
        let workers = running.iter().filter(|&&it| slaves == 0 || plan.processes[it].module.slave);
        progress.busy = workers.filter(|&&it| !blocked.contains(&number(it))).count();
        progress.workers = if slaves == 0 { plan.processes.len() } else { slaves };
        progress
    }

    /// A warning, if the run has stalled in a way not yet reported.
    pub fn warning(&mut self, plan: &Plan, running: &[usize], now: Instant) -> Option<String> {
        let still = now - self.moved;
        if still < STALL_TIME || running.is_empty() {
            return None;
        }
        let blocked = self.blocked();
        let free = running.iter().filter(|&&process| !blocked.contains(&number(process)));
        let free: Vec<usize> = free.copied().collect();
        let seconds = still.as_secs();
        if free.is_empty() && !std::mem::replace(&mut self.warned_of_stall, true) {
            let waits = waits::describe(plan, &self.objects, running);
            return Some(format!("every module has been waiting for {seconds} s:{waits}"));
        }
        let is_absent = |&process: &usize| {
            let has_objects = !plan.processes[process].module.bindings.is_empty();
            has_objects && !self.joined.contains(&number(process))
        };
        let all_absent = !free.is_empty() && free.iter().all(is_absent);
        if still < JOIN_TIME || !all_absent || std::mem::replace(&mut self.warned_of_absence, true)
        {
            return None;
        }
        let verb = if free.len() == 1 { "has" } else { "have" };
        Some(format!(
            "nothing has moved for {seconds} s, and {} {verb} not joined the run. A program that \
             was linked with the original library waits for ever: relink it with `sng cc`",
            names(plan, free)
        ))
    }
}
