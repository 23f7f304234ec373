//! Ending a run early, by steps that grow harsher.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use sng_agent::protocol::Order;

use super::{Action, Show, Supervisor};
use crate::Verdict;
use crate::limits::{FAILURES_SHOWN, HANG_UP_TIME, INTERRUPTED_TIME, KILL_TIME};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Asked,
    Killed,
    HungUp,
}

pub struct Stop {
    step: Step,
    /// When the next step is due.
    pub deadline: Option<Instant>,
}

pub fn stopping_notice(signal: i32) -> String {
    format!("stopping on {}", Signal::try_from(signal).map_or("a signal", Signal::as_str))
}

impl Supervisor {
    /// Gives one reason why the run fails, and stops it.
    pub(super) fn fail(&mut self, verdict: Verdict, reason: String) {
        // A graver reason is probably the cause of the others, so it is never left out.
        self.tell_of_failure(reason.clone(), verdict > self.verdict);
        self.stop(verdict);
        if verdict == self.verdict {
            self.reason.get_or_insert(reason);
        }
    }

    pub(super) fn tell_of_failure(&mut self, reason: String, is_essential: bool) {
        if self.failures < FAILURES_SHOWN || is_essential {
            self.show(Show::Notice(reason));
        } else {
            self.failures_not_shown += 1;
        }
        self.failures += 1;
    }

    pub(super) fn count_unreported_failures(&mut self) {
        if let count @ 1.. = self.failures_not_shown {
            self.show(Show::Notice(format!("further failures not shown: {count}")));
        }
    }

    pub(super) fn stop(&mut self, verdict: Verdict) {
        if verdict > self.verdict {
            (self.verdict, self.reason) = (verdict, None);
        }
        if self.stop.is_none() {
            self.broadcast(|| Order::Terminate);
            self.take_step(Step::Asked, self.layout.job.grace);
            self.abandon_recoveries();
            self.audits.abandon().for_each(|process| self.let_go(process));
        }
    }

    pub(super) fn was_interrupted(&self) -> bool {
        matches!(self.verdict, Verdict::Interrupted(_))
    }

    pub(super) fn on_interrupt(&mut self, signal: i32) {
        let (step, is_first) = (self.stop.as_ref().map(|stop| stop.step), !self.was_interrupted());
        if is_first {
            self.show(Show::Notice(stopping_notice(signal)));
            self.stop(Verdict::Interrupted(signal));
        }
        match step {
            Some(Step::Asked) => self.escalate(),
            Some(Step::Killed) if is_first => self.take_step(Step::Killed, INTERRUPTED_TIME),
            Some(Step::HungUp) if is_first => self.take_step(Step::HungUp, INTERRUPTED_TIME),
            _ => {}
        }
    }

    pub(super) fn escalate(&mut self) {
        let interrupted = self.was_interrupted();
        let Some(stop) = &mut self.stop else { return };
        match stop.step {
            Step::Asked => {
                self.broadcast(|| Order::Kill);
                self.take_step(
                    Step::Killed,
                    if interrupted { INTERRUPTED_TIME } else { KILL_TIME },
                );
            }
            // Only the output is left, and a failed run shows all of it, however slow the reader.
            Step::Killed if !interrupted && !self.schedule.any_running() => stop.deadline = None,
            Step::Killed if !self.agents.is_empty() => {
                self.actions.extend(self.agents.keys().copied().map(Action::HangUp));
                self.take_step(Step::HungUp, HANG_UP_TIME);
            }
            Step::Killed | Step::HungUp => {
                stop.deadline = None;
                self.actions.push(Action::Return(self.outcome()));
            }
        }
    }

    /// Once the agents that it hung up on are gone, an interrupted run hardly waits for its reader.
    pub(super) fn hurry_output(&mut self) {
        if self.was_interrupted() && self.stop.as_ref().is_some_and(|it| it.step == Step::HungUp) {
            self.take_step(Step::HungUp, INTERRUPTED_TIME / 4);
        }
    }

    fn take_step(&mut self, step: Step, wait: Duration) {
        self.stop = Some(Stop { step, deadline: Some(self.now + wait) });
    }
}
