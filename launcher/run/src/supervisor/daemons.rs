//! What daemons report, and the regular survey of their counters.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use sng_agent::protocol::{Ending, Order};
use sng_wire::control::{self, Ready, Report};
use sng_wire::handshake::VERSIONS;

use super::{Phase, Show, Supervisor};
use crate::Verdict;
use crate::layout::{Daemon, number};
use crate::limits::{STATUS_TIME, WARNINGS_SHOWN};

pub struct Daemons {
    count: usize,
    /// Those that came up before all had.
    early: BTreeMap<usize, Ready>,
    /// All of them, or none yet.
    ready: Vec<Ready>,
    surveyed: Instant,
    answers_due: BTreeSet<usize>,
    /// In the last survey, one may have had something on its way to another host.
    pub is_sending: bool,
    warnings: usize,
    /// The names that spare spaces have been given.
    pub named: Vec<String>,
}

impl Daemons {
    pub fn new(count: usize, now: Instant) -> Self {
        let (early, ready, answers_due, is_sending, warnings, named) = Default::default();
        Self { count, early, ready, surveyed: now, answers_due, is_sending, warnings, named }
    }

    pub fn all_ready(&self) -> bool {
        self.ready.len() == self.count
    }

    pub fn ready(&self) -> &[Ready] {
        &self.ready
    }

    fn came_up(&mut self, daemon: usize, ready: Ready) {
        self.early.insert(daemon, ready);
        if self.early.len() == self.count {
            self.ready = std::mem::take(&mut self.early).into_values().collect();
        }
    }
}

impl Supervisor {
    pub(super) fn on_daemon_report(&mut self, daemon: usize, report: Report) {
        let Some(described) = self.layout.daemons.get(daemon) else { return };
        let title = self.layout.daemon_title(daemon);
        match report {
            Report::Ready(ready) => self.daemons.came_up(daemon, ready),
            Report::Failed(reason) => {
                self.fail(Verdict::NotStarted, format!("{title} could not start: {reason}"));
            }
            Report::Status(status) => {
                self.daemons.is_sending |= status.is_sending;
                self.monitor.record(described, status, self.now);
                self.daemons.answers_due.remove(&daemon);
                self.conclude_survey();
            }
            Report::Finished(status) => self.monitor.record(described, status, self.now),
            Report::Incompatible { module, versions } => {
                let text = format!(
                    "the library of {} speaks protocol {versions}, and {title} {VERSIONS}; \
                     relink the program with `sng cc`",
                    self.layout.reported_title(module as usize)
                );
                self.fail(Verdict::NotStarted, text);
            }
            Report::Warning(text) => self.warn_of_daemon(&title, &text),
            Report::Holdup(module, object) => {
                let module = self.layout.reported_title(module as usize);
                let object =
                    object.map_or("the memory of all objects".into(), |it| format!("{it:?}"));
                let text = format!(
                    "{module} has stopped in a call that locks {object}; other calls wait until it goes on or ends"
                );
                self.warn_of_daemon(&title, &text);
            }
            Report::Fault(text) => self.fail(Verdict::Broken, format!("{title}: {text}")),
            Report::Journal(report) => self.on_journal_report(report),
            Report::RolledBack => self.on_rolled_back(),
            Report::Lost(module, text) => self.on_loss(module as usize, &text),
            Report::Audited(module) => self.on_audited(module as usize),
            Report::Unlinked(other, how) => self.on_unlinked(daemon, other as usize, &how),
            Report::Undealt(space) => self.on_undealt(daemon, space),
            Report::Named(name) => self.on_named(name),
        }
    }

    fn on_undealt(&mut self, daemon: usize, space: String) {
        let text = format!(
            "--batch deals few of the tuples in {space:?}, since neighbouring names differ in more than \
             their digits. Name the tasks alike, such as t1, t2, t3"
        );
        self.warn_of_daemon(&self.layout.daemon_title(daemon), &text);
        self.note_undealt(space);
    }

    fn warn_of_daemon(&mut self, title: &str, text: &str) {
        self.daemons.warnings += 1;
        if self.daemons.warnings <= WARNINGS_SHOWN {
            self.show(Show::Notice(format!("warning: {title}: {text}")));
        }
    }

    pub(super) fn on_daemon_death(&mut self, daemon: usize, ending: &Ending) {
        let Some(&Daemon { host, kind, .. }) = self.layout.daemons.get(daemon) else { return };
        if self.phase == Phase::Running && self.stop.is_none() && self.can_do_without(host) {
            return self.cut_off(host, &format!("its daemon {} {ending}", kind.name()));
        }
        let title = self.layout.daemon_title(daemon);
        self.fail(Verdict::Broken, format!("the daemon {title} {ending}"));
    }

    /// One line, however many daemons could not have io_uring.
    pub(super) fn report_fallbacks(&mut self) {
        let daemons = self.layout.daemons.iter().zip(&self.daemons.ready);
        let mut fallbacks: Vec<_> = daemons
            .filter_map(|(daemon, ready)| Some((daemon.host, ready.io, ready.fallback.as_ref()?)))
            .collect();
        fallbacks.sort_by_key(|fallback| fallback.0);
        fallbacks.dedup_by_key(|fallback| fallback.0);
        if let [(host, io, reason), others @ ..] = &fallbacks[..] {
            let host = self.layout.host_name(*host);
            let others = match others.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            let text = format!("using {io} on {host}{others}, where io_uring is refused: {reason}");
            self.show(Show::Notice(text));
        }
    }

    pub(super) fn order_daemon(&mut self, daemon: usize, order: control::Order) {
        self.send(self.layout.daemons[daemon].host, Order::Daemon(number(daemon), order));
    }

    pub(super) fn next_survey(&self) -> Option<Instant> {
        let idle =
            self.phase == Phase::Running && !self.suspended && self.daemons.answers_due.is_empty();
        idle.then(|| self.daemons.surveyed + STATUS_TIME)
    }

    pub(super) fn survey(&mut self) {
        (self.daemons.surveyed, self.daemons.is_sending) = (self.now, false);
        for daemon in 0..self.daemons.count {
            if self.agents.contains_key(&self.layout.daemons[daemon].host) {
                self.daemons.answers_due.insert(daemon);
                self.order_daemon(daemon, control::Order::Status);
            }
        }
        self.look_for_overdue_tasks();
        self.conclude_survey();
    }

    /// The run goes on without this host, so no survey may wait for its relay.
    pub(super) fn forget_daemons_of(&mut self, host: usize) {
        self.daemons.answers_due.retain(|&daemon| self.layout.daemons[daemon].host != host);
    }

    pub(super) fn survey_unless_due(&mut self) {
        if self.daemons.answers_due.is_empty() {
            self.survey();
        }
    }

    fn conclude_survey(&mut self) {
        if self.daemons.answers_due.is_empty() {
            self.ledger.refreshing.clear();
        }
        let is_live = self.phase == Phase::Running && self.stop.is_none() && !self.suspended;
        if !self.daemons.answers_due.is_empty() || !is_live {
            return;
        }
        let running: Vec<_> = self.schedule.running().collect();
        if self.inquire(&running) {
            return;
        }
        let plan = &self.layout.job.plan;
        let progress = self.monitor.progress(plan, &running, self.now - self.started);
        let awaits_user = self.prompting && running.iter().any(|&it| plan.processes[it].stdin);
        if !awaits_user && let Some(warning) = self.monitor.warning(plan, &running, self.now) {
            self.show(Show::Notice(format!("warning: {warning}")));
        }
        self.show(Show::Progress(progress));
    }
}
