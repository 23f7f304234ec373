//! `--ft`: a dead module is fenced at the home, which rewinds its journals, and it starts again.
//!
//! It counts as running throughout.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use sng_agent::protocol::{Ending, Order};
use sng_plan::Process;
use sng_wire::control;
use sng_wire::journal::{self, Past, Report, Role, Standing};

use super::overdue::Clocks;
use super::strikes::{Cause, Death, Strikes};
use super::{Action, Show, Supervisor};
use crate::Verdict;
use crate::layout::number;
use crate::limits::{FENCING_TIME, LONG_REPLAY_SECONDS};
use crate::watch::Recovery;

#[derive(Default)]
pub struct Recoveries {
    pub count: usize,
    /// The modules that have no process, and have not ended either.
    cases: BTreeMap<usize, Case>,
    strikes: BTreeMap<usize, Strikes>,
    clocks: Clocks,
    /// The workers that have been killed for taking too long.
    overdue: BTreeSet<usize>,
}

enum Case {
    /// With `--batch`, its host is shipping its last calls. It has ended normally, or else thus.
    Shipping(Option<Death>),
    /// The home has until then to say that none of its processes is left.
    Fencing(Death, Instant),
    /// It starts again then.
    Resting(Death, Instant, Standing),
    /// It has ended normally, and the home is checking that.
    Retiring,
}

impl Case {
    fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Fencing(_, deadline) | Self::Resting(_, deadline, _) => Some(*deadline),
            Self::Shipping(_) | Self::Retiring => None,
        }
    }
}

impl Recoveries {
    pub fn is_in_hand(&self, process: usize) -> bool {
        self.cases.contains_key(&process)
    }

    /// Whether it waits for its host, so that the loss of that means another attempt.
    pub fn is_shipping(&self, process: usize) -> bool {
        matches!(self.cases.get(&process), Some(Case::Shipping(_)))
    }

    pub fn is_retiring(&self, process: usize) -> bool {
        matches!(self.cases.get(&process), Some(Case::Retiring))
    }

    /// Time that is spent suspended does not count.
    pub fn postpone_fences(&mut self, until: Instant) {
        for case in self.cases.values_mut() {
            if let Case::Fencing(_, deadline) = case {
                *deadline = until;
            }
        }
    }
}

impl Supervisor {
    /// Begins to replace a process that has ended badly, if that is to be done.
    pub(super) fn replaces(&mut self, process: usize, ending: &Ending) -> bool {
        let Some(settings) = self.layout.job.recovery.as_ref().filter(|_| self.stop.is_none())
        else {
            return false;
        };
        let limit = settings.task_time.filter(|_| self.recoveries.overdue.remove(&process));
        let (how, cause) = match (ending, limit) {
            (Ending::NotStarted(_), _) => return false,
            // A master that exits has given its verdict.
            (Ending::Exited(_), _) if self.layout.roles[process] == Role::Master => return false,
            (_, Some(limit)) => {
                (format!("ran past the task timeout of {} s", limit.as_secs_f64()), Cause::Timeout)
            }
            (Ending::Killed(signal), _) if matches!(&**signal, "SIGKILL" | "SIGTERM") => {
                (ending.to_string(), Cause::Kill)
            }
            _ => (ending.to_string(), Cause::Crash),
        };
        let host = self.layout.host_name(self.layout.job.plan.processes[process].host).into();
        self.await_shipping(process, Some(Death { how, host, cause }));
        true
    }

    fn await_shipping(&mut self, process: usize, death: Option<Death>) {
        self.recoveries.cases.insert(process, Case::Shipping(death));
        match self.layout.logger_of(process) {
            Some(logger) => self.order_daemon(logger, control::Order::Audit(number(process))),
            None => _ = self.on_shipped(process),
        }
    }

    /// The home has all the calls of a process that has ended. False if that was not awaited.
    pub(super) fn on_shipped(&mut self, process: usize) -> bool {
        match self.recoveries.cases.get(&process) {
            Some(Case::Shipping(Some(death))) => self.fence(process, death.clone()),
            Some(Case::Shipping(None)) => {
                self.recoveries.cases.insert(process, Case::Retiring);
                self.order_home(journal::Order::Review(number(process)));
            }
            _ => return false,
        }
        true
    }

    pub(super) fn fence(&mut self, process: usize, death: Death) {
        let attempt = self.layout.attempts[process].wrapping_add(1);
        self.layout.attempts[process] = attempt;
        let case = Case::Fencing(death, self.now + self.fencing_time());
        self.recoveries.cases.insert(process, case);
        self.order_home(journal::Order::Replace { module: number(process), attempt });
    }

    pub(super) fn fencing_time(&self) -> Duration {
        self.layout.job.grace.max(FENCING_TIME)
    }

    /// Has the home check a module that has ended normally, if it has journals, and concludes it.
    pub(super) fn retire(&mut self, process: usize) {
        if self.layout.home.is_none() || self.stop.is_some() {
            return self.conclude(process);
        }
        self.await_shipping(process, None);
    }

    pub(super) fn order_home(&mut self, order: journal::Order) {
        if let Some(home) = self.layout.home {
            self.order_daemon(home, control::Order::Journal(order));
        }
    }

    pub(super) fn on_journal_report(&mut self, report: Report) {
        match report {
            Report::Standing(module, standing) => self.on_standing(module as usize, standing),
            Report::Inspected(standings) => self.on_inspected(standings),
            Report::Opened(resumption) => self.on_opened(resumption),
            Report::Cut => self.on_cut(),
            Report::Departed(..) | Report::Spoiled(..) if self.stop.is_some() => {}
            Report::Departed(module, how) => self.departed(module as usize, &how),
            Report::Spoiled(module, why) => self.on_spoiled(module as usize, &why),
        }
    }

    fn departed(&mut self, process: usize, how: &str) {
        let title = self.layout.reported_title(process);
        let text = format!(
            "the replacement of {title} {how}, so the answer could be wrong. To be replaced, a \
             module that is given the same answers must make the same calls"
        );
        self.fail(Verdict::ModuleFailed, text);
    }

    fn on_spoiled(&mut self, process: usize, why: &str) {
        let title = self.layout.reported_title(process);
        if self.layout.job.journal().is_some() {
            self.fail(Verdict::Broken, format!("the journal cannot follow {title}: it {why}"));
        } else if self.layout.roles.get(process) != Some(&Role::Master) {
            // Not for a master, which may be an older program that nobody expects to be replaced.
            self.show(Show::Notice(format!(
                "warning: {title} can no longer be replaced: it {why}"
            )));
        }
    }

    fn on_standing(&mut self, process: usize, standing: Standing) {
        match self.recoveries.cases.remove(&process) {
            Some(Case::Fencing(death, _)) => match self.judge(process, &death, &standing) {
                Ok(pause) => {
                    let case = Case::Resting(death, self.now + pause, standing);
                    self.recoveries.cases.insert(process, case);
                }
                Err(refusal) => self.give_up_on(process, refusal),
            },
            Some(Case::Retiring) => {
                if standing.threads.values().any(|thread| thread.unreplayed > 0) {
                    let how = "ended before it had repeated the calls of its predecessor";
                    self.departed(process, how);
                }
                self.conclude(process);
            }
            other => self.recoveries.cases.extend(other.map(|case| (process, case))),
        }
    }

    /// Returns the pause before the next attempt, or why there is to be none.
    fn judge(
        &mut self,
        process: usize,
        death: &Death,
        standing: &Standing,
    ) -> Result<Duration, String> {
        let Process { name, host, .. } = &self.layout.job.plan.processes[process];
        if let Some(why) = &standing.spoiled {
            let Death { how, host, .. } = death;
            return Err(format!("{name} on {host} {how}, and cannot be replaced: it {why}"));
        }
        let limit = self.layout.job.recovery.as_ref().map_or(1, |it| it.crashes);
        let strikes = self.recoveries.strikes.entry(process).or_default();
        if let Some(record) = strikes.count(standing, death, limit) {
            return Err(format!("{name} {record}. That is the limit, which --max-crashes sets"));
        }
        if strikes.blames_host() {
            let blamed = *host;
            self.layout.move_process(process, |it| it != blamed && self.agents.contains_key(&it));
        }
        Ok(strikes.backoff())
    }

    fn give_up_on(&mut self, process: usize, reason: String) {
        self.schedule.ended(process);
        self.fail(Verdict::ModuleFailed, reason);
    }

    pub(super) fn recovery_deadline(&self) -> Option<Instant> {
        self.recoveries.cases.values().filter_map(Case::deadline).min().filter(|_| !self.suspended)
    }

    /// Starts the replacements that are due, and gives up on the fences that are overdue.
    pub(super) fn advance_recoveries(&mut self) {
        let (now, suspended) = (self.now, self.suspended);
        let is_due =
            |_: &usize, case: &mut Case| !suspended && case.deadline().is_some_and(|it| it <= now);
        while let Some((process, case)) = { self.recoveries.cases.extract_if(.., is_due).next() } {
            match case {
                Case::Resting(death, _, standing) => self.restart(process, &death, &standing),
                Case::Fencing(Death { how, host, .. }, _) => {
                    let name = &self.layout.job.plan.processes[process].name;
                    let reason = format!(
                        "{name} on {host} {how}, and cannot be replaced: a process that it started \
                         has left its process group, and still uses the spaces after {} s (--grace)",
                        self.fencing_time().as_secs_f64()
                    );
                    self.give_up_on(process, reason);
                }
                Case::Shipping(_) | Case::Retiring => {}
            }
        }
    }

    fn restart(&mut self, process: usize, Death { how, host, .. }: &Death, standing: &Standing) {
        let mut tasks = standing.threads.values().filter_map(|thread| thread.held.as_ref());
        let task = match (tasks.next(), tasks.count()) {
            (None, _) => String::new(),
            (Some(held), 0) => format!(" with {} in hand", held.tuple),
            (Some(held), others) => format!(" with {} and {others} more in hand", held.tuple),
        };
        let planned = &self.layout.job.plan.processes[process];
        if planned.stdin {
            self.actions.push(Action::RewindInput);
        }
        let (name, new_host) = (&planned.name, self.layout.host_name(planned.host));
        let place = if new_host == host { String::new() } else { format!(" on {new_host}") };
        let line = format!("{name} on {host} {how}{task}; recovered by a replacement{place}");
        let at_s = (self.now - self.started).as_secs_f64();
        self.ledger.recovered(Recovery { at_s, process: name.clone(), text: line.clone() });
        self.show(Show::Notice(line));
        self.tell_of_replay(process, &standing.past);
        self.note_recovery(process, how);
        self.transcript.iter_mut().for_each(|it| it.restart(number(process), &standing.past));
        self.recoveries.count += 1;
        self.recoveries.clocks.forget(number(process));
        self.recoveries.overdue.remove(&process);
        self.monitor.stir(self.now);
        self.schedule.died(process);
        self.start(vec![process]);
    }

    pub(super) fn tell_of_replay(&mut self, process: usize, past: &Past) {
        if past.replay_seconds < LONG_REPLAY_SECONDS {
            return;
        }
        let name = &self.layout.job.plan.processes[process].name;
        let remedy = match self.layout.roles[process] {
            Role::Worker => "--stateless, if workers keep nothing from task to task, or sng_commit",
            Role::Master | Role::Stateless => "sng_commit",
        };
        let seconds = past.replay_seconds;
        let text =
            format!("{name} first repeats about {seconds} s of work; {remedy} shortens that");
        self.show(Show::Notice(text));
    }

    /// In a run that is stopping, the processes between two attempts have ended.
    pub(super) fn abandon_recoveries(&mut self) {
        for process in std::mem::take(&mut self.recoveries.cases).into_keys() {
            if self.schedule.is_running(process) {
                self.schedule.ended(process);
            }
        }
    }

    /// To go with each survey.
    pub(super) fn look_for_overdue_tasks(&mut self) {
        let has_limit = self.layout.job.recovery.as_ref().is_some_and(|it| it.task_time.is_some());
        if has_limit && self.recoveries.clocks.ask() {
            self.order_home(journal::Order::Inspect);
        }
    }

    fn on_inspected(&mut self, standings: Vec<(u32, Standing)>) {
        let Some(limit) = self.layout.job.recovery.as_ref().and_then(|it| it.task_time) else {
            return;
        };
        for module in self.recoveries.clocks.record(standings, limit, self.now) {
            let process = module as usize;
            let is_at_work = self.schedule.is_running(process)
                && self.layout.roles[process] != Role::Master
                && !self.recoveries.is_in_hand(process)
                && !self.suspended;
            if is_at_work && self.recoveries.overdue.insert(process) {
                self.send(self.layout.job.plan.processes[process].host, Order::KillModule(module));
            }
        }
    }

    pub(super) fn count_recoveries(&mut self) {
        match self.recoveries.count {
            0 => {}
            1 => self.show(Show::Notice("1 recovery in this run".into())),
            count => self.show(Show::Notice(format!("{count} recoveries in this run"))),
        }
    }
}
