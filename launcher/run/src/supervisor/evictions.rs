//! Hosts whose agents have been told to stop. Either the whole job is ending, or they are lost.

use std::collections::BTreeMap;
use std::time::Instant;

use nix::sys::signal::Signal;
use sng_agent::limits::SPREAD_TIME;
use sng_agent::protocol::Report;
use sng_plan::CONSOLE;

use super::context::Context;
use super::relocation::can_do_without;

pub struct Eviction {
    pub signal: Signal,
    /// Its modules' ends since then, which mean nothing until the host's fate is known.
    pub ends: Vec<Report>,
}

/// The evictions that can be judged by now.
pub struct Ruling {
    /// Set if they are the end of the job.
    pub stops_run: Option<Signal>,
    pub hosts: BTreeMap<usize, Eviction>,
}

#[derive(Default)]
pub struct Evictions {
    hosts: BTreeMap<usize, Eviction>,
    deadline: Option<Instant>,
}

impl Evictions {
    pub fn hear(&mut self, host: usize, signal: Signal, now: Instant) {
        self.hosts.entry(host).or_insert(Eviction { signal, ends: Vec::new() });
        self.deadline.get_or_insert(now + SPREAD_TIME);
    }

    /// Returns a report unless it has to wait.
    pub fn screen(&mut self, host: usize, report: Report) -> Option<Report> {
        match (self.hosts.get_mut(&host), &report) {
            (Some(eviction), Report::Ended { .. } | Report::Lost(..)) => eviction.ends.push(report),
            _ => return Some(report),
        }
        None
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub fn rule(&mut self, cx: &Context) -> Option<Ruling> {
        let is_due = self.deadline? <= cx.now || cx.was_interrupted();
        let stops_run = self.signal_of_job(cx);
        (is_due || stops_run.is_some())
            .then(|| Ruling { stops_run, hosts: std::mem::take(self).hosts })
    }

    /// Slurm may signal a job's steps, and leave out `prun` and its host.
    fn signal_of_job(&self, cx: &Context) -> Option<Signal> {
        let mut steps = cx.hosts.open();
        steps.retain(|&host| host != CONSOLE && !cx.hosts[host].is_guest);
        let signal = self.hosts.get(steps.first()?)?.signal;
        let is_everywhere = steps.iter().all(|host| self.hosts.contains_key(host));
        // A single step may have been meant alone, and the workers beside `prun` can go on.
        let works_here =
            || cx.plan().processes.iter().any(|it| it.module.slave && it.host == CONSOLE);
        let can_go_on = matches!(steps[..], [only] if can_do_without(cx, only) && works_here());
        (cx.is_scheduled() && is_everywhere && !can_go_on).then_some(signal)
    }
}
