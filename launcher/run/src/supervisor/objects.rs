//! What is known of a run's objects: their latest counts, and the names of spare spaces.

use std::collections::{HashMap, HashSet};

use sng_plan::Plan;
use sng_wire::control::{ObjectStatus, Wait, Waiting};

use crate::Job;
use crate::layout::Daemon;

pub struct Objects {
    /// Under the plan's indexes.
    pub counts: Vec<ObjectStatus>,
    /// In a run that has no CSL file, spaces get their names while it runs.
    pub named: Vec<String>,
}

impl Objects {
    pub fn new(plan: &Plan) -> Self {
        Self { counts: vec![ObjectStatus::default(); plan.objects.len()], named: Vec::new() }
    }

    /// Takes a daemon's counts, and says whether any has changed.
    pub fn record(&mut self, daemon: &Daemon, counts: Vec<ObjectStatus>) -> bool {
        let mut has_moved = false;
        for (&object, new) in daemon.objects.iter().zip(counts) {
            has_moved |= self.counts[object] != new;
            self.counts[object] = new;
        }
        has_moved
    }

    /// Names the next spare space, and returns it.
    pub fn name(&mut self, job: &mut Job, name: String) -> Option<usize> {
        let index = self.named.len();
        job.plan.objects.get_mut(index).filter(|_| job.spare_spaces)?.name.clone_from(&name);
        self.named.push(name);
        Some(index)
    }

    /// How many of the plan's objects the user is shown.
    pub fn in_use(&self, job: &Job) -> usize {
        if job.spare_spaces { self.named.len() } else { self.counts.len() }
    }

    pub fn blocked(&self) -> HashSet<u32> {
        self.waiting().map(|call| call.module).collect()
    }

    /// How many calls of each blocked module are waiting.
    pub fn calls(&self) -> HashMap<u32, usize> {
        let mut calls = HashMap::new();
        self.waiting().for_each(|call| *calls.entry(call.module).or_default() += 1);
        calls
    }

    pub fn lack_memory(&self) -> bool {
        self.waiting().any(|call| call.wait == Wait::Memory)
    }

    fn waiting(&self) -> impl Iterator<Item = &Waiting> {
        self.counts.iter().flat_map(|object| &object.waiting)
    }
}
