//! What each part of the supervisor is handed: the facts of the run, and the way to act on it.

use std::time::{Duration, Instant};

use sng_agent::protocol::Order;
use sng_plan::Plan;
use sng_wire::{control, journal};

use super::hosts::{Hosts, Stage};
use super::messages::{Action, Show};
use super::verdict::Failures;
use crate::Verdict;
use crate::layout::{Layout, number};

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Preparing,
    Running,
    /// No module is left, and the daemons still serve what they have left behind.
    Vacating,
    /// Only daemons are left. Their links last until all output to files has crossed, or until then.
    Draining(Instant),
    /// Only daemons are left, and the agents are closing down.
    Finishing,
    /// No process is left, after this long, and the observer is catching up.
    Showing(Duration),
    /// The observer has been told the outcome.
    Ended(Duration),
}

pub struct Context {
    pub layout: Layout,
    pub hosts: Hosts,
    pub failures: Failures,
    pub phase: Phase,
    pub is_suspended: bool,
    pub now: Instant,
    started: Instant,
    /// What is to be done, in order.
    pub actions: Vec<Action>,
    /// The guests that have been dropped, until their workers are seen to.
    pub dropped: Vec<usize>,
}

impl Context {
    pub fn new(layout: Layout, now: Instant) -> Self {
        Self {
            layout,
            hosts: Hosts::default(),
            failures: Failures::new(),
            phase: Phase::Preparing,
            is_suspended: false,
            now,
            started: now,
            actions: Vec::new(),
            dropped: Vec::new(),
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.layout.job.plan
    }

    pub fn host_of(&self, process: usize) -> usize {
        self.plan().processes[process].host
    }

    /// From the start until now, or until no process was left.
    pub fn elapsed(&self) -> Duration {
        match self.phase {
            Phase::Showing(elapsed) | Phase::Ended(elapsed) => elapsed,
            _ => self.now - self.started,
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.failures.verdict() != Verdict::Completed
    }

    pub fn was_interrupted(&self) -> bool {
        matches!(self.failures.verdict(), Verdict::Interrupted(_))
    }

    /// Whether modules run, and are meant to go on.
    pub fn is_running(&self) -> bool {
        self.phase == Phase::Running && !self.is_stopping()
    }

    /// Whether its hosts are a scheduler's job.
    pub fn is_scheduled(&self) -> bool {
        self.layout.job.pool_origin().scheduler().is_some()
    }

    pub fn is_debugging(&self) -> bool {
        self.layout.job.debug && self.is_running()
    }

    pub fn send(&mut self, host: usize, order: Order) {
        if self.hosts.is_open(host) {
            self.actions.push(Action::Send(host, order));
        }
    }

    pub fn broadcast(&mut self, order: impl Fn() -> Order) {
        self.hosts.open().into_iter().for_each(|host| self.send(host, order()));
    }

    pub fn order_daemon(&mut self, daemon: usize, order: control::Order) {
        self.send(self.layout.daemons[daemon].host, Order::Daemon(number(daemon), order));
    }

    pub fn order_home(&mut self, order: journal::Order) {
        if let Some(home) = self.layout.home {
            self.order_daemon(home, control::Order::Journal(order));
        }
    }

    /// Clears a host whose modules have ended of what they have left behind.
    pub fn vacate(&mut self, host: usize) {
        if self.hosts.advance(host, Stage::Vacating) {
            self.send(host, Order::Vacate);
        }
    }

    /// Ends a host's daemons, and then its agent.
    pub fn finish(&mut self, host: usize) {
        if self.hosts.advance(host, Stage::Finishing) {
            self.send(host, Order::Finish);
        }
    }

    pub fn finish_all(&mut self) {
        self.phase = Phase::Finishing;
        self.hosts.open().into_iter().for_each(|host| self.finish(host));
    }

    pub fn show(&mut self, show: Show) {
        self.actions.push(Action::Show(show));
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.show(Show::Notice(text.into()));
    }

    /// Gives one reason why the run fails. It stops once the present event has been dealt with.
    pub fn fail(&mut self, verdict: Verdict, reason: String) {
        self.failures.add(verdict, reason).into_iter().for_each(|text| self.notice(text));
    }

    /// The same for a fault of one host's. A guest is dropped instead, and its stream then ends.
    pub fn fail_on(&mut self, host: usize, verdict: Verdict, reason: String) {
        if !self.hosts[host].is_guest {
            self.fail(verdict, reason);
        } else if self.hosts.advance(host, Stage::Dropped) {
            self.notice(format!("warning: {reason}"));
            self.actions
                .extend([Action::Send(host, Order::TurnAway(reason)), Action::HangUp(host)]);
            self.dropped.push(host);
        }
    }
}
