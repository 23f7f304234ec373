//! What the daemons' counters say: the progress made, and whether the run has stalled.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use sng_plan::{PlacedKind, Plan};
use sng_wire::control::{ObjectStatus, Status, Wait};

use crate::Progress;
use crate::layout::{Daemon, number};
use crate::limits::{ITEMS_LISTED, JOIN_TIME, STALL_TIME};

/// A run that has stalled at a daemon's memory limit.
pub enum Shortage {
    /// Nobody can make room, so the waiting puts must fail.
    GiveUp,
    /// They have failed, and the program waits for their tuples all the same.
    Stuck(String),
}

pub struct Monitor {
    /// Under the plan's indexes.
    pub objects: Vec<ObjectStatus>,
    joined: HashSet<u32>,
    /// The last sign of life.
    moved: Instant,
    /// Whether puts have been failed for want of memory.
    gave_up: bool,
    warned_of_stall: bool,
    warned_of_absence: bool,
}

impl Monitor {
    pub fn new(plan: &Plan, now: Instant) -> Self {
        Self {
            objects: vec![ObjectStatus::default(); plan.objects.len()],
            joined: HashSet::new(),
            moved: now,
            gave_up: false,
            warned_of_stall: false,
            warned_of_absence: false,
        }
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

    /// What to do about a run whose every module has been blocked for a while, if memory is why.
    pub fn shortage(&mut self, plan: &Plan, running: &[usize], now: Instant) -> Option<Shortage> {
        if now - self.moved < STALL_TIME || running.is_empty() {
            return None;
        }
        let blocked = self.blocked();
        if !running.iter().all(|&process| blocked.contains(&number(process))) {
            return None;
        }
        if self.objects.iter().flat_map(|it| &it.waiting).any(|call| call.wait == Wait::Memory) {
            self.gave_up = true;
            self.stir(now);
            return Some(Shortage::GiveUp);
        }
        let waits = || listed(self.waits(plan), "\n  ");
        self.gave_up.then(|| {
            Shortage::Stuck(format!(
                "puts failed for want of memory, and now every module is waiting:\n  {}",
                waits()
            ))
        })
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
            let waits = listed(self.waits(plan), "\n  ");
            return Some(format!("every module has been waiting for {seconds} s:\n  {waits}"));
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

    /// One line for each distinct wait.
    fn waits(&self, plan: &Plan) -> Vec<String> {
        let mut lines = Vec::new();
        for (object, status) in plan.objects.iter().zip(&self.objects) {
            let calls =
                status.waiting.iter().map(|call| (purpose(&call.wait), call.module as usize));
            let mut calls: Vec<_> = calls.filter(|call| call.1 < plan.processes.len()).collect();
            calls.sort_unstable();
            calls.dedup();
            for alike in calls.chunk_by(|a, b| a.0 == b.0) {
                let who = names(plan, alike.iter().map(|call| call.1));
                let (name, items) = (&object.name, status.items);
                lines.push(format!("{who}: {} {name}, which holds {items}", alike[0].0));
            }
        }
        lines
    }
}

fn purpose(wait: &Wait) -> String {
    match wait {
        Wait::Get(pattern) => format!("to get {pattern:?} from"),
        Wait::Read(pattern) => format!("to read {pattern:?} in"),
        Wait::Message => "for a message from".into(),
        Wait::Room | Wait::Memory => "for room in".into(),
    }
}

fn names(plan: &Plan, processes: impl IntoIterator<Item = usize>) -> String {
    listed(processes.into_iter().map(|it| plan.processes[it].name.clone()).collect(), ", ")
}

fn listed(mut items: Vec<String>, separator: &str) -> String {
    if items.len() > ITEMS_LISTED {
        let others = items.split_off(ITEMS_LISTED).len();
        items.push(format!("and {others} more"));
    }
    items.join(separator)
}
