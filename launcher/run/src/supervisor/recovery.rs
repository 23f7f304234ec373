//! `--ft`: a dead module is fenced at the home, which rewinds its journals, and it starts again.
//!
//! It counts as running throughout.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use sng_agent::protocol::{Ending, Order};
use sng_wire::control;
use sng_wire::journal::{self, Cause, Death, Past, Role, Standing};

use super::context::Context;
use super::overdue::Clocks;
use super::relocation::move_off;
use super::strikes::Strikes;
use crate::Verdict;
use crate::layout::number;
use crate::limits::{FENCING_TIME, LONG_REPLAY_SECONDS};

/// What has become of a process that was in hand.
pub enum Settled {
    /// It has ended normally, and the home has checked that.
    Retired,
    /// It is to start again, as `text` tells the user.
    Replaced { how: String, text: String, past: Past },
    /// There is to be no further attempt.
    Abandoned,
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

#[derive(Default)]
pub struct Recoveries {
    count: usize,
    /// The modules that have no process, and have not ended either.
    cases: BTreeMap<usize, Case>,
    /// Their deadlines.
    agenda: BTreeSet<(Instant, usize)>,
    settled: Vec<(usize, Settled)>,
    strikes: BTreeMap<usize, Strikes>,
    clocks: Clocks,
    /// The workers that have been killed for taking too long.
    overdue: BTreeSet<usize>,
}

impl Recoveries {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn is_retiring(&self, process: usize) -> bool {
        matches!(self.cases.get(&process), Some(Case::Retiring))
    }

    pub fn deadline(&self, cx: &Context) -> Option<Instant> {
        self.agenda.first().filter(|_| !cx.is_suspended).map(|it| it.0)
    }

    /// Begins to replace a process that has ended badly, if that is to be done.
    pub fn replaces(&mut self, cx: &mut Context, process: usize, ending: &Ending) -> bool {
        let Some(settings) = cx.layout.job.recovery.as_ref().filter(|_| !cx.is_stopping()) else {
            return false;
        };
        let limit = settings.task_time.filter(|_| self.overdue.remove(&process));
        let (how, cause) = match (ending, limit) {
            (Ending::NotStarted(_), _) => return false,
            // A master that exits has given its verdict.
            (Ending::Exited(_), _) if cx.layout.roles[process] == Role::Master => return false,
            (_, Some(limit)) => {
                (format!("ran past the task timeout of {} s", limit.as_secs_f64()), Cause::Timeout)
            }
            (Ending::Killed(signal), _) if matches!(&**signal, "SIGKILL" | "SIGTERM") => {
                (ending.to_string(), Cause::Kill)
            }
            _ => (ending.to_string(), Cause::Crash),
        };
        let host = cx.layout.host_name(cx.host_of(process)).into();
        self.await_shipping(cx, process, Some(Death { how, host, cause }));
        true
    }

    /// Has the home check a module that has ended normally, if that is to be done.
    pub fn retires(&mut self, cx: &mut Context, process: usize) -> bool {
        let is_checked = cx.layout.home.is_some() && !cx.is_stopping();
        if is_checked {
            self.await_shipping(cx, process, None);
        }
        is_checked
    }

    /// A running process has been lost with the host of this name, and has been given another.
    pub fn cut_off(&mut self, cx: &mut Context, process: usize, host: String) {
        if matches!(self.cases.get(&process), None | Some(Case::Shipping(_))) {
            self.fence(
                cx,
                process,
                Death { how: "was cut off".into(), host, cause: Cause::LostHost },
            );
        }
    }

    /// The home has all the calls of a process that has ended. False if that was not awaited.
    pub fn on_shipped(&mut self, cx: &mut Context, process: usize) -> bool {
        match self.cases.get(&process) {
            Some(Case::Shipping(Some(death))) => self.fence(cx, process, death.clone()),
            Some(Case::Shipping(None)) => {
                self.open(process, Case::Retiring);
                cx.order_home(journal::Order::Review(number(process)));
            }
            _ => return false,
        }
        true
    }

    pub fn on_standing(&mut self, cx: &mut Context, process: usize, standing: Standing) {
        match self.close(process) {
            Some(Case::Fencing(death, _)) => match self.judge(cx, process, &death, &standing) {
                Ok(pause) => self.open(process, Case::Resting(death, cx.now + pause, standing)),
                Err(refusal) => self.give_up_on(cx, process, refusal),
            },
            Some(Case::Retiring) => {
                if standing.threads.values().any(|thread| thread.unreplayed > 0) {
                    let how = "ended before it had repeated the calls of its predecessor";
                    on_departed(cx, process, how);
                }
                self.settled.push((process, Settled::Retired));
            }
            Some(other) => self.open(process, other),
            None => {}
        }
    }

    /// Acts on the deadlines that have come, and returns the cases that are settled by now.
    pub fn advance(&mut self, cx: &mut Context) -> Vec<(usize, Settled)> {
        while let Some(&(deadline, process)) = self.agenda.first()
            && deadline <= cx.now
            && !cx.is_suspended
            && !cx.is_stopping()
        {
            match self.close(process) {
                Some(Case::Resting(death, _, standing)) => {
                    self.replace(cx, process, death, standing)
                }
                Some(Case::Fencing(Death { how, host, .. }, _)) => {
                    let reason = format!(
                        "{} on {host} {how}, and cannot be replaced: a process that it started \
                         has left its process group, and still uses the spaces after {} s (--grace)",
                        cx.plan().processes[process].name,
                        fencing_time(cx).as_secs_f64()
                    );
                    self.give_up_on(cx, process, reason);
                }
                _ => {}
            }
        }
        std::mem::take(&mut self.settled)
    }

    /// The home has dismissed a joiner. True if it had no process.
    pub fn forget(&mut self, process: usize) -> bool {
        self.strikes.remove(&process);
        self.close(process).is_some()
    }

    /// In a run that is stopping, the processes between two attempts have ended. It returns them.
    pub fn abandon(&mut self) -> Vec<usize> {
        self.agenda.clear();
        std::mem::take(&mut self.cases).into_keys().collect()
    }

    /// Time that is spent suspended does not count.
    pub fn postpone_fences(&mut self, cx: &Context) {
        for (_, process) in self.agenda.clone() {
            if let Some(Case::Fencing(death, _)) = self.cases.get(&process) {
                self.open(process, Case::Fencing(death.clone(), cx.now + fencing_time(cx)));
            }
        }
    }

    /// To go with each survey.
    pub fn look_for_overdue_tasks(&mut self, cx: &mut Context) {
        if task_time(cx).is_some() && self.clocks.ask() {
            cx.order_home(journal::Order::Inspect);
        }
    }

    /// Kills the workers whose tasks have run for too long.
    pub fn on_inspected(
        &mut self,
        cx: &mut Context,
        standings: Vec<(u32, Standing)>,
        is_running: impl Fn(usize) -> bool,
    ) {
        let Some(limit) = task_time(cx) else { return };
        for module in self.clocks.record(standings, limit, cx.now) {
            let process = module as usize;
            let is_at_work = is_running(process)
                && cx.layout.roles[process] != Role::Master
                && !self.cases.contains_key(&process)
                && !cx.is_suspended;
            if is_at_work && self.overdue.insert(process) {
                cx.send(cx.host_of(process), Order::KillModule(module));
            }
        }
    }

    pub fn closing_notice(&self) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some("1 recovery in this run".into()),
            count => Some(format!("{count} recoveries in this run")),
        }
    }

    fn open(&mut self, process: usize, case: Case) {
        self.close(process);
        self.agenda.extend(case.deadline().map(|deadline| (deadline, process)));
        self.cases.insert(process, case);
    }

    fn close(&mut self, process: usize) -> Option<Case> {
        let case = self.cases.remove(&process)?;
        case.deadline().inspect(|&deadline| _ = self.agenda.remove(&(deadline, process)));
        Some(case)
    }

    fn await_shipping(&mut self, cx: &mut Context, process: usize, death: Option<Death>) {
        self.open(process, Case::Shipping(death));
        match cx.layout.logger_of(process) {
            Some(logger) => cx.order_daemon(logger, control::Order::Audit(number(process))),
            None => _ = self.on_shipped(cx, process),
        }
    }

    fn fence(&mut self, cx: &mut Context, process: usize, death: Death) {
        let attempt = cx.layout.attempts[process].wrapping_add(1);
        cx.layout.attempts[process] = attempt;
        cx.layout.deaths.insert(process, death.clone());
        self.open(process, Case::Fencing(death, cx.now + fencing_time(cx)));
        cx.order_home(journal::Order::Replace { module: number(process), attempt });
    }

    /// Returns the pause before the next attempt, or why there is to be none.
    fn judge(
        &mut self,
        cx: &mut Context,
        process: usize,
        death: &Death,
        standing: &Standing,
    ) -> Result<Duration, String> {
        let name = &cx.plan().processes[process].name;
        if let Some(why) = &standing.spoiled {
            let Death { how, host, .. } = death;
            return Err(format!("{name} on {host} {how}, and cannot be replaced: it {why}"));
        }
        let limit = cx.layout.job.recovery.as_ref().map_or(1, |it| it.crashes);
        let strikes = self.strikes.entry(process).or_default();
        if let Some(record) = strikes.count(standing, death, limit) {
            let reason = format!("{name} {record}. That is the limit, which --max-crashes sets");
            let host = cx.host_of(process);
            if !cx.hosts[host].is_guest {
                return Err(reason);
            }
            // The first hosts will show whether the task is to blame.
            *strikes = Strikes::default();
            cx.fail_on(host, Verdict::ModuleFailed, reason);
        }
        if strikes.blames_host() && !cx.hosts[cx.host_of(process)].is_guest {
            move_off(cx, process);
        }
        Ok(strikes.backoff())
    }

    fn give_up_on(&mut self, cx: &mut Context, process: usize, reason: String) {
        self.settled.push((process, Settled::Abandoned));
        cx.fail(Verdict::ModuleFailed, reason);
    }

    fn replace(&mut self, cx: &mut Context, process: usize, death: Death, standing: Standing) {
        let Death { how, host, .. } = death;
        // A joiner is moved only now, since most need no replacement.
        if !cx.hosts.is_open(cx.host_of(process)) && !move_off(cx, process) {
            let name = &cx.plan().processes[process].name;
            let reason =
                format!("{name} on {host} {how}, and no other host is left that runs its program");
            return self.give_up_on(cx, process, reason);
        }
        let mut tasks = standing.threads.values().filter_map(|thread| thread.held.as_ref());
        let task = match (tasks.next(), tasks.count()) {
            (None, _) => String::new(),
            (Some(held), 0) => format!(" with {} in hand", held.tuple),
            (Some(held), others) => format!(" with {} and {others} more in hand", held.tuple),
        };
        let planned = &cx.plan().processes[process];
        let (name, new_host) = (&planned.name, cx.layout.host_name(planned.host));
        let place = if new_host == host { String::new() } else { format!(" on {new_host}") };
        let text = format!("{name} on {host} {how}{task}; recovered by a replacement{place}");
        self.count += 1;
        self.clocks.forget(number(process));
        self.overdue.remove(&process);
        self.settled.push((process, Settled::Replaced { how, text, past: standing.past }));
    }
}

fn fencing_time(cx: &Context) -> Duration {
    cx.layout.job.grace.max(FENCING_TIME)
}

fn task_time(cx: &Context) -> Option<Duration> {
    cx.layout.job.recovery.as_ref()?.task_time
}

/// A replacement has not done what its predecessor did.
pub fn on_departed(cx: &mut Context, process: usize, how: &str) {
    let title = cx.layout.reported_title(process);
    let text = format!(
        "the replacement of {title} {how}, so the answer could be wrong. To be replaced, a \
         module that is given the same answers must make the same calls"
    );
    cx.fail(Verdict::ModuleFailed, text);
}

/// A process has done what no journal can follow.
pub fn on_spoiled(cx: &mut Context, process: usize, why: &str) {
    let title = cx.layout.reported_title(process);
    // Without its journal, the home cannot tell which tasks a joiner holds.
    if cx.layout.job.journal().is_some() || cx.layout.joiners().contains(&process) {
        cx.fail(Verdict::Broken, format!("the journal cannot follow {title}: it {why}"));
    } else if cx.layout.roles.get(process) != Some(&Role::Master) {
        // Not for a master, which may be an older program that nobody expects to be replaced.
        cx.notice(format!("warning: {title} can no longer be replaced: it {why}"));
    }
}

pub fn tell_of_replay(cx: &mut Context, process: usize, past: &Past) {
    if past.replay_seconds < LONG_REPLAY_SECONDS {
        return;
    }
    let (name, seconds) = (&cx.plan().processes[process].name, past.replay_seconds);
    let remedy = match cx.layout.roles[process] {
        Role::Worker => "--stateless, if workers keep nothing from task to task, or sng_commit",
        Role::Master | Role::Stateless | Role::Joiner => "sng_commit",
    };
    cx.notice(format!("{name} first repeats about {seconds} s of work; {remedy} shortens that"));
}
