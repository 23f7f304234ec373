//! What the daemons' counters say: the progress made, and whether the run has stalled.

use std::collections::HashSet;
use std::time::Instant;

use sng_plan::{PlacedKind, Plan};

use super::context::Context;
use super::deadlock::Inquiry;
use super::messages::Show;
use super::objects::Objects;
use super::waits::{self, names};
use crate::Progress;
use crate::layout::number;
use crate::limits::{JOIN_TIME, STALL_TIME};

/// A run as a survey has found it.
pub struct Findings<'a> {
    pub objects: &'a Objects,
    pub running: &'a [usize],
    /// A daemon may have had something on its way to another host.
    pub is_sending: bool,
    pub awaits_user: bool,
}

pub struct Stalls {
    pub inquiry: Inquiry,
    joined: HashSet<u32>,
    /// The last sign of life.
    moved: Instant,
    warned_of_stall: bool,
    warned_of_absence: bool,
}

impl Stalls {
    pub fn new(now: Instant) -> Self {
        let (inquiry, joined, warned_of_stall, warned_of_absence) = Default::default();
        Self { inquiry, joined, moved: now, warned_of_stall, warned_of_absence }
    }

    /// Notes a sign of life.
    pub fn stir(&mut self, now: Instant) {
        self.moved = now;
    }

    /// These modules have connected to a daemon.
    pub fn note_joined(&mut self, modules: Vec<u32>, now: Instant) {
        let before = self.joined.len();
        self.joined.extend(modules);
        if self.joined.len() != before {
            self.stir(now);
        }
    }

    /// Follows each survey. It acts on a standstill, or else shows the progress.
    pub fn judge(&mut self, cx: &mut Context, findings: &Findings) {
        let &Findings { objects, running, is_sending, awaits_user } = findings;
        if self.inquiry.inquire(cx, objects, running, is_sending, self.moved) {
            return self.stir(cx.now);
        }
        if !awaits_user && let Some(warning) = self.warning(cx.plan(), objects, running, cx.now) {
            cx.notice(format!("warning: {warning}"));
        }
        cx.show(Show::Progress(progress(cx, objects, running)));
    }

    /// A warning, if the run has stalled in a way not yet reported.
    fn warning(
        &mut self,
        plan: &Plan,
        objects: &Objects,
        running: &[usize],
        now: Instant,
    ) -> Option<String> {
        let still = now - self.moved;
        if still < STALL_TIME || running.is_empty() {
            return None;
        }
        let blocked = objects.blocked();
        let free = running.iter().filter(|&&process| !blocked.contains(&number(process)));
        let free: Vec<usize> = free.copied().collect();
        let seconds = still.as_secs();
        if free.is_empty() && !std::mem::replace(&mut self.warned_of_stall, true) {
            let waits = waits::describe(plan, &objects.counts, running);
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
             was linked with the original library waits for ever: relink it with `sng cc` or `sng make`",
            names(plan, free)
        ))
    }
}

fn progress(cx: &Context, objects: &Objects, running: &[usize]) -> Progress {
    let (plan, joiners) = (cx.plan(), cx.layout.joiners());
    let mut progress = Progress { elapsed: cx.elapsed(), ..Progress::default() };
    for (object, status) in plan.objects.iter().zip(&objects.counts) {
        match object.kind {
            PlacedKind::Space => {
                progress.put += status.puts;
                progress.taken += status.takes;
            }
            PlacedKind::Pipe { .. } => progress.messages += status.puts,
            PlacedKind::File { .. } => {}
        }
    }
    let slaves = plan.processes[..joiners.start].iter().filter(|it| it.module.slave).count()
        + running.iter().filter(|it| joiners.contains(it)).count();
    let blocked = objects.blocked();
    let workers = running.iter().filter(|&&it| slaves == 0 || plan.processes[it].module.slave);
    progress.busy = workers.filter(|&&it| !blocked.contains(&number(it))).count();
    progress.workers = if slaves == 0 { plan.processes.len() } else { slaves };
    progress
}
