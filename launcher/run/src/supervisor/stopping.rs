//! Ending a run early, by steps that grow harsher.

use std::time::{Duration, Instant};

use nix::libc::SIGTERM;
use nix::sys::signal::Signal;
use sng_agent::limits::SPREAD_TIME;
use sng_agent::protocol::Order;

use super::context::Context;
use super::hosts::Stage;
use super::messages::Action;
use crate::Verdict;
use crate::limits::{HANG_UP_TIME, INTERRUPTED_TIME, KILL_TIME};

#[derive(Clone, Copy, Default, PartialEq)]
enum Step {
    #[default]
    None,
    /// A scheduler may be about to ask the modules itself, and twice could cut their saving short.
    Expecting,
    Asked,
    Killed,
    HungUp,
}

#[derive(Default)]
pub struct Stop {
    step: Step,
    /// When the next step is due.
    deadline: Option<Instant>,
}

pub fn stopping_notice(signal: i32) -> String {
    format!("stopping on {}", Signal::try_from(signal).map_or("a signal", Signal::as_str))
}

fn announce(cx: &mut Context, signal: i32) {
    cx.notice(stopping_notice(signal));
    cx.failures.raise(Verdict::Interrupted(signal));
}

impl Stop {
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Time for which the launcher was frozen does not count.
    pub fn postpone(&mut self, time: Duration) {
        self.deadline.iter_mut().for_each(|deadline| *deadline += time);
    }

    /// Asks the modules to end if the run has just failed, and says whether it has.
    pub fn begin(&mut self, cx: &mut Context) -> bool {
        let begins = cx.is_stopping() && self.step == Step::None;
        if begins && cx.is_scheduled() && cx.failures.verdict() == Verdict::Interrupted(SIGTERM) {
            self.take_step(cx, Step::Expecting, SPREAD_TIME);
        } else if begins {
            self.ask(cx);
        }
        begins
    }

    /// The user asks to stop. If the run is stopping already, that hurries it.
    pub fn interrupt(&mut self, cx: &mut Context, signal: i32) {
        let is_first = !cx.was_interrupted();
        if is_first {
            announce(cx, signal);
        }
        match self.step {
            // The job's end may have stopped the run, through another host, before it came here.
            Step::Expecting | Step::Asked
                if signal == SIGTERM && (is_first || cx.is_scheduled()) => {}
            Step::Expecting | Step::Asked => self.kill(cx),
            Step::Killed | Step::HungUp if is_first => {
                self.take_step(cx, self.step, INTERRUPTED_TIME);
            }
            _ => {}
        }
    }

    /// The job's hosts have been told to stop. Their signal may have killed a module, and so begun
    /// the stop, before they told of it. The other modules keep their grace period.
    pub fn evict(&mut self, cx: &mut Context, signal: i32) {
        match self.step {
            Step::Expecting | Step::Asked => announce(cx, signal),
            _ => self.interrupt(cx, signal),
        }
    }

    /// Takes the next step if it is due. True when nothing is left but to return without the hosts.
    pub fn escalate(&mut self, cx: &mut Context, has_modules: bool) -> bool {
        if self.deadline.take_if(|deadline| *deadline <= cx.now).is_none() {
            return false;
        }
        match self.step {
            Step::None => {}
            Step::Expecting => self.ask(cx),
            Step::Asked => self.kill(cx),
            // Only the output is left, and a failed run shows all of it, however slow the reader.
            Step::Killed if !cx.was_interrupted() && !has_modules => {}
            Step::Killed if !cx.hosts.have_reached(Stage::Gone) => {
                cx.actions.extend(cx.hosts.open().into_iter().map(Action::HangUp));
                self.take_step(cx, Step::HungUp, HANG_UP_TIME);
            }
            Step::Killed | Step::HungUp => return true,
        }
        false
    }

    /// Once the agents that it hung up on are gone, an interrupted run hardly waits for its reader.
    pub fn hurry_output(&mut self, cx: &Context) {
        if cx.was_interrupted() && self.step == Step::HungUp {
            self.take_step(cx, Step::HungUp, INTERRUPTED_TIME / 4);
        }
    }

    fn ask(&mut self, cx: &mut Context) {
        cx.broadcast(|| Order::Terminate);
        self.take_step(cx, Step::Asked, cx.layout.job.grace);
    }

    fn kill(&mut self, cx: &mut Context) {
        cx.broadcast(|| Order::Kill);
        let wait = if cx.was_interrupted() { INTERRUPTED_TIME } else { KILL_TIME };
        self.take_step(cx, Step::Killed, wait);
    }

    fn take_step(&mut self, cx: &Context, step: Step, wait: Duration) {
        *self = Self { step, deadline: Some(cx.now + wait) };
    }
}
