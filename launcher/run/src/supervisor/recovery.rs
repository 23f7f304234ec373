//! `--ft`: a dead worker is fenced at its homes, its journals are rewound, and it starts again.
//!
//! It counts as running throughout.

use std::collections::{BTreeMap, BTreeSet};

use sng_agent::protocol::{DaemonKind, Ending, Order};
use sng_plan::CONSOLE;
use sng_wire::control;
use sng_wire::journal::{self, Report, Standing};

use super::overdue::Clocks;
use super::strikes::{Cause, Death, Strikes};
use super::{Action, Phase, Show, Supervisor};
use crate::Verdict;
use crate::layout::number;
use crate::watch::Recovery;

#[derive(Default)]
pub struct Recoveries {
    pub count: usize,
    /// The workers whose homes are being asked something.
    cases: BTreeMap<usize, Case>,
    strikes: BTreeMap<usize, Strikes>,
    clocks: Clocks,
    /// The workers that have been killed for taking too long.
    overdue: BTreeSet<usize>,
}

struct Case {
    step: Step,
    answers_due: usize,
    standing: Standing,
}

enum Step {
    Fencing(Death),
    /// With what it was working on, as part of a sentence.
    Rewinding(Death, String),
    /// It has ended normally.
    Retiring,
}

impl Supervisor {
    /// Begins to replace a process that has ended badly, if that is to be done.
    pub(super) fn replaces(&mut self, process: usize, ending: &Ending) -> bool {
        let limit = self.layout.job.recovery.as_ref().and_then(|it| it.task_time);
        let (how, cause) =
            match (ending, limit.filter(|_| self.recoveries.overdue.remove(&process))) {
                (Ending::NotStarted(_), _) => return false,
                (_, Some(limit)) => (
                    format!("ran past the task timeout of {} s", limit.as_secs_f64()),
                    Cause::Timeout,
                ),
                (Ending::Killed(signal), _) if matches!(&**signal, "SIGKILL" | "SIGTERM") => {
                    (ending.to_string(), Cause::Kill)
                }
                _ => (ending.to_string(), Cause::Crash),
            };
        let death = self.death(process, how, cause);
        self.ask_homes(process, Step::Fencing(death), journal::Order::Fence(number(process)))
    }

    /// Has the homes check a worker that has ended normally, if it has journals, and concludes it.
    pub(super) fn retire(&mut self, process: usize) {
        if !self.ask_homes(process, Step::Retiring, journal::Order::Retire(number(process))) {
            self.conclude(process);
        }
    }

    fn death(&self, process: usize, how: String, cause: Cause) -> Death {
        let host = self.layout.host_name(self.layout.job.plan.processes[process].host).into();
        Death { how, host, cause }
    }

    fn ask_homes(&mut self, process: usize, step: Step, order: journal::Order) -> bool {
        let homes = self.layout.journals_of(process);
        if homes.is_empty() || self.stop.is_some() {
            return false;
        }
        let case = Case { step, answers_due: homes.len(), standing: Standing::default() };
        self.recoveries.cases.insert(process, case);
        for home in homes {
            self.order_daemon(home, control::Order::Journal(order.clone()));
        }
        true
    }

    pub(super) fn on_journal_report(&mut self, daemon: usize, report: Report) {
        let count = self.layout.job.plan.processes.len();
        match report {
            Report::Standing(module, standing) => self.on_standing(module as usize, standing),
            Report::Inspected(standings) => self.on_inspected(daemon, standings),
            Report::Departed(module, how) if (module as usize) < count && self.stop.is_none() => {
                self.departed(module as usize, &how);
            }
            Report::Dropped(module, why) if (module as usize) < count => {
                let title = self.layout.process_title(module as usize);
                let text = format!("warning: {title} can no longer be replaced: it {why}");
                self.show(Show::Notice(text));
            }
            Report::Departed(..) | Report::Dropped(..) => {}
        }
    }

    fn departed(&mut self, process: usize, how: &str) {
        let title = self.layout.process_title(process);
        let text = format!(
            "the replacement of {title} {how}, so the answer could be wrong. With --ft, a worker \
             that is given the same tuples must make the same calls"
        );
        self.fail(Verdict::ModuleFailed, text);
    }

    fn on_standing(&mut self, process: usize, standing: Standing) {
        let Some(mut case) = self.recoveries.cases.remove(&process) else { return };
        case.standing.merge(standing);
        case.answers_due -= 1;
        if case.answers_due > 0 {
            self.recoveries.cases.insert(process, case);
            return;
        }
        let name = &self.layout.job.plan.processes[process].name;
        let refusal = match (case.step, &case.standing.spoiled) {
            (Step::Retiring, _) => return self.on_retired(process, &case.standing),
            (
                Step::Fencing(Death { how, host, .. })
                | Step::Rewinding(Death { how, host, .. }, _),
                Some(why),
            ) => {
                format!("{name} on {host} {how}, and cannot be replaced: it {why}")
            }
            (Step::Fencing(death), None) => match self.rewind(process, &case.standing, death) {
                Ok(()) => return,
                Err(refusal) => refusal,
            },
            (Step::Rewinding(death, task), None) => return self.restart(process, &death, &task),
        };
        self.schedule.ended(process);
        self.fail(Verdict::ModuleFailed, refusal);
    }

    fn rewind(&mut self, process: usize, standing: &Standing, death: Death) -> Result<(), String> {
        let limit = self.layout.job.recovery.as_ref().map_or(1, |it| it.crashes);
        let strikes = self.recoveries.strikes.entry(process).or_default();
        if let Some(record) = strikes.count(standing, &death, limit) {
            let name = &self.layout.job.plan.processes[process].name;
            return Err(format!("{name} {record}. That is the limit, which --max-crashes sets"));
        }
        let mut tasks = standing.threads.values().filter_map(|thread| thread.held.as_ref());
        let task = match (tasks.next(), tasks.count()) {
            (None, _) => String::new(),
            (Some(held), 0) => format!(" with {} in hand", held.tuple),
            (Some(held), others) => format!(" with {} and {others} more in hand", held.tuple),
        };
        let attempt = self.layout.attempts[process].map_or(0, |it| it.wrapping_add(1));
        self.layout.attempts[process] = Some(attempt);
        let order =
            journal::Order::Rewind { module: number(process), attempt, cuts: standing.cuts() };
        self.ask_homes(process, Step::Rewinding(death, task), order);
        Ok(())
    }

    fn restart(&mut self, process: usize, Death { how, host, .. }: &Death, task: &str) {
        let planned = &self.layout.job.plan.processes[process];
        let (name, new_host) = (&planned.name, self.layout.host_name(planned.host));
        let place = if new_host == host { String::new() } else { format!(" on {new_host}") };
        let line = format!("{name} on {host} {how}{task}; recovered by a replacement{place}");
        let at_s = (self.now - self.started).as_secs_f64();
        self.ledger.recovered(Recovery { at_s, process: name.clone(), text: line.clone() });
        self.show(Show::Notice(line));
        self.note_recovery(process, how);
        self.recoveries.count += 1;
        self.recoveries.clocks.forget(number(process));
        self.recoveries.overdue.remove(&process);
        self.monitor.stir(self.now);
        self.schedule.died(process);
        self.start(vec![process]);
    }

    fn on_retired(&mut self, process: usize, standing: &Standing) {
        let threads = || standing.threads.values();
        if threads().any(|thread| thread.unreplayed > 0) {
            self.departed(process, "ended before it had repeated the calls of its predecessor");
        } else if let Some(tuple) = threads().find_map(|thread| thread.farewell.as_ref()) {
            let title = self.layout.process_title(process);
            self.show(Show::Notice(format!(
                "warning: {title} put {tuple} after its last task. If that sums up its tasks, it \
                 lacks those that were finished before the worker was replaced"
            )));
        }
        self.conclude(process);
    }

    /// In a run that is stopping, the processes between two attempts have ended.
    pub(super) fn abandon_recoveries(&mut self) {
        for process in std::mem::take(&mut self.recoveries.cases).into_keys() {
            if self.schedule.is_running(process) {
                self.schedule.ended(process);
            }
        }
    }

    /// Moves the workers of a lost host elsewhere, or says what else went with it. That is nothing in
    /// a run that cannot recover at all.
    pub(super) fn survive_loss(
        &mut self,
        host: usize,
        reason: &str,
        had_backlog: bool,
    ) -> Result<(), String> {
        let (layout, plan) = (&self.layout, &self.layout.job.plan);
        if layout.job.recovery.is_none() || self.phase == Phase::Preparing {
            return Err(String::new());
        }
        if let Some(object) = plan.objects.iter().find(|object| object.host == host) {
            return Err(format!("; it was the home of {}, which cannot be recovered", object.name));
        }
        let is_its = |&it: &usize| plan.processes[it].host == host && !self.schedule.has_ended(it);
        let stranded: Vec<_> = (0..plan.processes.len()).filter(is_its).collect();
        if let Some(&other) = stranded.iter().find(|&&it| layout.attempts[it].is_none()) {
            return Err(format!(
                "; it ran {}, which cannot be replaced",
                plan.processes[other].name
            ));
        }
        if host == CONSOLE || self.phase != Phase::Running || self.stop.is_some() {
            return Err(String::new());
        }
        if had_backlog {
            return Err(
                "; it held output that had yet to be read, which cannot be recovered".into()
            );
        }
        let name = layout.host_name(host).to_owned();
        for &process in &stranded {
            if !self.layout.move_process(process, |host| self.agents.contains_key(&host)) {
                let worker = &self.layout.job.plan.processes[process].name;
                let refusal = format!("; no other host is left that runs the program of {worker}");
                stranded.iter().for_each(|&it| self.layout.job.plan.processes[it].host = host);
                return Err(refusal);
            }
        }
        self.show(Show::Notice(format!("lost the host {name}: {reason}")));
        self.actions.push(Action::HangUp(host));
        self.forget_daemons_of(host);
        for process in stranded {
            let is_in_hand =
                self.recoveries.cases.contains_key(&process) || self.audits.is_under_way(process);
            if self.schedule.is_running(process) && !is_in_hand {
                let (how, host) = ("was cut off".into(), name.clone());
                let step = Step::Fencing(Death { how, host, cause: Cause::LostHost });
                self.ask_homes(process, step, journal::Order::Fence(number(process)));
            }
        }
        Ok(())
    }

    /// To go with each survey.
    pub(super) fn look_for_overdue_tasks(&mut self) {
        if self.layout.job.recovery.as_ref().is_none_or(|it| it.task_time.is_none()) {
            return;
        }
        let daemons = self.layout.daemons.iter().enumerate();
        let homes = daemons.filter(|(_, it)| it.kind == DaemonKind::Tsh && !it.objects.is_empty());
        let homes: Vec<_> = homes.map(|(home, _)| home).collect();
        if self.recoveries.clocks.ask(&homes) {
            for home in homes {
                self.order_daemon(home, control::Order::Journal(journal::Order::Inspect));
            }
        }
    }

    fn on_inspected(&mut self, home: usize, standings: Vec<(u32, Standing)>) {
        let Some(limit) = self.layout.job.recovery.as_ref().and_then(|it| it.task_time) else {
            return;
        };
        for module in self.recoveries.clocks.record(home, standings, limit, self.now) {
            let process = module as usize;
            let is_at_work = self.schedule.is_running(process)
                && !self.recoveries.cases.contains_key(&process)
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
