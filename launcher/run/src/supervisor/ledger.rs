//! What is noted only for those who watch: each process's life, rates, latencies and recoveries.

use std::collections::VecDeque;
use std::time::Instant;

use sng_agent::protocol::Ending;
use sng_plan::Plan;
use sng_watch::{Latencies, Meter, Recovery};
use sng_wire::control::Status;

use super::context::Context;
use crate::layout::Daemon;
use crate::limits::RECOVERIES_SHOWN;

/// A process's latest attempt.
#[derive(Clone, Default)]
pub struct Life {
    pub pid: Option<u32>,
    pub started: Option<Instant>,
    pub ended: Option<(Instant, End)>,
}

#[derive(Clone)]
pub enum End {
    Reported(Ending),
    /// It was started by hand, or ended in an earlier run.
    Unknown,
    /// Its host was lost.
    CutOff,
}

impl Life {
    pub fn is_running(&self) -> bool {
        self.started.is_some() && self.ended.is_none()
    }
}

pub struct Ledger {
    /// Under the plan's indexes, like the meters.
    pub lives: Vec<Life>,
    pub meters: Vec<Meter>,
    /// A module goes by its first copy there.
    pub latencies: Latencies,
    pub recoveries: VecDeque<Recovery>,
    /// For each process, that copy.
    first_copies: Vec<usize>,
}

impl Ledger {
    pub fn new(plan: &Plan, now: Instant) -> Self {
        let (lives, latencies, recoveries, first_copies) = Default::default();
        let meters = vec![Meter::new(now); plan.objects.len()];
        Self { lives, meters, latencies, recoveries, first_copies }
    }

    /// Takes in the plan's next process.
    pub fn add(&mut self, plan: &Plan) {
        let (earlier, process) = (0..self.lives.len(), &plan.processes[self.lives.len()]);
        let is_alike = |&it: &usize| plan.processes[it].module.name == process.module.name;
        let sibling = if process.rank > 0 { earlier.rev().find(is_alike) } else { None };
        self.first_copies.push(sibling.map_or(self.lives.len(), |it| self.first_copies[it]));
        self.lives.push(Life::default());
    }

    pub fn record(&mut self, daemon: &Daemon, status: &Status, now: Instant) {
        for (&object, status) in daemon.objects.iter().zip(&status.objects) {
            self.meters[object].read(status, now);
        }
        for times in &status.times {
            let branch = daemon.branches.iter().find(|it| it.1.dealt as usize == times.object);
            if let Some(&object) = daemon.objects.get(times.object).or(branch.map(|it| it.0)) {
                self.latencies.add(object, times, |it| self.first_copies.get(it as usize).copied());
            }
        }
    }

    pub fn recovered(&mut self, cx: &Context, process: usize, text: String) {
        if self.recoveries.len() == RECOVERIES_SHOWN {
            self.recoveries.pop_front();
        }
        let process = cx.plan().processes[process].name.clone();
        self.recoveries.push_back(Recovery { at_s: cx.elapsed().as_secs_f64(), process, text });
    }

    pub fn started(&mut self, module: u32, pid: u32, now: Instant) {
        if let Some(life) = self.lives.get_mut(module as usize) {
            *life = Life { pid: Some(pid), started: Some(now), ended: None };
        }
    }

    pub fn cut_off(&mut self, process: usize, now: Instant) {
        if self.lives[process].is_running() {
            self.lives[process].ended = Some((now, End::CutOff));
        }
    }

    pub fn ended(&mut self, module: u32, ending: Option<Ending>, now: Instant) {
        if let Some(life) = self.lives.get_mut(module as usize) {
            life.ended = Some((now, ending.map_or(End::Unknown, End::Reported)));
        }
    }
}
