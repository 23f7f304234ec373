//! A run's processes, each from its place in the plan to its last words.
//!
//! A process's end concerns the schedule, its recovery, its output and its records. This sees that each
//! of those hears of it, in the right order.

use std::time::Instant;

use sng_agent::protocol::Ending;
use sng_plan::Plan;
use sng_wire::journal::{Dismissal, Past};

use super::context::Context;
use super::dismissals::Dismissals;
use super::hosts::Stage;
use super::ledger::Ledger;
use super::messages::Action;
use super::modules::{Console, Modules, blame};
use super::printing::Printer;
use super::recording::Recording;
use super::recovery::{Recoveries, Settled, tell_of_replay};
use crate::layout::{Layout, number};

pub struct Crew {
    pub modules: Modules,
    pub recoveries: Recoveries,
    dismissals: Dismissals,
    pub printer: Printer,
    pub recording: Recording,
    pub ledger: Ledger,
}

impl Crew {
    pub fn new(layout: &Layout, console: Console, now: Instant) -> Self {
        Self {
            modules: Modules::new(&layout.job.plan, console),
            recoveries: Recoveries::default(),
            dismissals: Dismissals::default(),
            printer: Printer::new(layout),
            recording: Recording::new(&layout.job),
            ledger: Ledger::new(&layout.job.plan, now),
        }
    }

    /// Takes in the plan's next process.
    pub fn add(&mut self, plan: &Plan, process: usize) {
        self.modules.schedule.add(process);
        self.ledger.add(plan);
        self.recording.add_process(plan, process);
    }

    /// Takes over how far each process had come, in the run that this one resumes.
    pub fn inherit(&mut self, cx: &mut Context, pasts: Vec<Past>) {
        for (process, past) in (0..cx.layout.roles.len()).zip(pasts) {
            match past.has_ended {
                true => self.skip(cx, process),
                false => self.printer.restart(process, &past),
            }
        }
    }

    /// Ends a process that this run never starts.
    pub fn skip(&mut self, cx: &mut Context, process: usize) {
        self.printer.finish(cx, process);
        self.ledger.ended(number(process), None, cx.now);
        self.modules.skip(cx, process);
    }

    /// Whether nothing more is needed of its host.
    pub fn is_done(&self, process: usize) -> bool {
        self.modules.is_done(process) || self.recoveries.is_retiring(process)
    }

    pub fn on_end(&mut self, cx: &mut Context, process: usize, ending: &Ending, asked: bool) {
        self.ledger.ended(number(process), Some(ending.clone()), cx.now);
        if !self.modules.schedule.is_running(process) {
            return;
        }
        if self.dismissals.on_end(cx, process, Some(ending)) {
            return self.release(cx, process);
        }
        if !asked && !ending.is_success() && !cx.was_interrupted() {
            if self.recoveries.replaces(cx, process, ending) {
                return;
            }
            blame(cx, process, ending);
            // It is recovered with the rest of its host's workers.
            if cx.hosts.stage(cx.host_of(process)) == Stage::Dropped {
                return;
            }
        }
        self.finish_output(cx, process);
        if !self.recoveries.retires(cx, process) {
            self.modules.conclude(cx, process);
        }
    }

    pub fn on_dismissed(&mut self, cx: &mut Context, process: usize, dismissal: Dismissal) {
        dismissal.complaint.into_iter().for_each(|it| self.dismissals.complain(cx, process, it));
        if self.recoveries.forget(process) {
            self.release(cx, process);
        } else if self.modules.schedule.is_running(process) && !self.modules.is_done(process) {
            self.dismissals.add(cx, process, dismissal.was_told);
        }
    }

    /// Ends a joiner that is dismissed, and has no process.
    fn release(&mut self, cx: &mut Context, process: usize) {
        self.finish_output(cx, process);
        self.modules.conclude(cx, process);
    }

    fn finish_output(&mut self, cx: &mut Context, process: usize) {
        if !cx.hosts[cx.host_of(process)].has_backlog {
            self.printer.finish(cx, process);
        }
    }

    /// Has a process recovered, if it was running on the lost host of this name.
    pub fn cut_off(&mut self, cx: &mut Context, process: usize, host: &str) {
        if self.modules.schedule.is_running(process) && !self.is_done(process) {
            self.recoveries.cut_off(cx, process, host.into());
        }
    }

    /// Sees to a worker of a guest that has been dropped, however far it had come.
    pub fn cut_off_joiner(&mut self, cx: &mut Context, process: usize) {
        self.ledger.cut_off(process, cx.now);
        let schedule = &self.modules.schedule;
        if !schedule.is_running(process) && !schedule.has_ended(process) {
            self.skip(cx, process);
        } else if !cx.is_running() {
            self.modules.abandon(process);
        } else if self.dismissals.on_end(cx, process, None) {
            self.release(cx, process);
        } else {
            let host = cx.layout.host_name(cx.host_of(process)).to_owned();
            self.cut_off(cx, process, &host);
        }
    }

    /// Ends the processes that are left on a host whose stream has ended.
    pub fn abandon_host(&mut self, cx: &Context, host: usize) {
        for process in self.modules.running_on(cx, host) {
            // The daemons that are still there will see to the rest of its end.
            if !(cx.is_running() && self.is_done(process)) {
                self.modules.abandon(process);
                self.ledger.cut_off(process, cx.now);
            }
        }
    }

    /// A run that is stopping replaces nothing, and waits for no daemon's word.
    pub fn abandon_cases(&mut self) {
        self.recoveries.abandon().into_iter().for_each(|it| self.modules.abandon(it));
        self.modules.abandon_audits();
    }

    pub fn deadline(&self, cx: &Context) -> Option<Instant> {
        self.recoveries.deadline(cx).into_iter().chain(self.dismissals.deadline()).min()
    }

    /// Acts on the deadlines that have come, and says whether a process has been settled.
    pub fn advance(&mut self, cx: &mut Context) -> bool {
        self.dismissals.advance(cx);
        let settled = self.recoveries.advance(cx);
        let has_any = !settled.is_empty();
        for (process, settled) in settled {
            match settled {
                Settled::Retired => self.modules.conclude(cx, process),
                Settled::Abandoned => self.modules.abandon(process),
                Settled::Replaced { how, text, past } => {
                    self.replace(cx, process, (how, text), &past)
                }
            }
        }
        has_any
    }

    fn replace(
        &mut self,
        cx: &mut Context,
        process: usize,
        (how, text): (String, String),
        past: &Past,
    ) {
        if cx.plan().processes[process].stdin {
            cx.actions.push(Action::RewindInput);
        }
        cx.notice(&text);
        tell_of_replay(cx, process, past);
        self.ledger.recovered(cx, process, text);
        self.recording.note_recovery(cx, process, how);
        self.printer.restart(process, past);
        self.modules.restart(cx, process);
    }
}
