//! The decisions of a run on any number of hosts: events in, actions out, no I/O and no clock.

mod daemons;
mod deadlock;
mod debugging;
mod journal;
mod latencies;
mod ledger;
mod losses;
mod messages;
mod modules;
mod monitor;
mod naming;
mod overdue;
mod printing;
mod recording;
mod recovery;
mod relocation;
mod routes;
mod schedule;
mod stopping;
mod strikes;
#[cfg(test)]
mod tests;
mod waits;
mod watching;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use sng_agent::protocol::{Order, Report};
use sng_record::Profile;

use self::daemons::Daemons;
use self::deadlock::Inquiry;
use self::journal::Checkpoints;
use self::ledger::Ledger;
use self::losses::Audits;
pub use self::messages::{Action, Event, Show};
use self::monitor::Monitor;
pub use self::recording::{blank_profile, conclude};
use self::recovery::Recoveries;
use self::schedule::Schedule;
use self::stopping::Stop;
pub use self::stopping::stopping_notice;
use crate::layout::Layout;
use crate::limits::DRAIN_TIME;
use crate::output::Transcript;
use crate::{Outcome, Verdict};

/// How the module that takes standard input is served.
#[derive(Clone, Copy, Default)]
pub struct Console {
    pub has_input: bool,
    pub shows_prompts: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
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

/// An agent whose stream is open.
#[derive(Default)]
struct Agent {
    prepared: bool,
    /// Only daemons are left on its host.
    is_vacant: bool,
    /// Output waits on its host for the reader.
    has_backlog: bool,
    /// The end of its stream will be no news.
    leaving: bool,
    /// The cost of output that has been shown, and not yet credited.
    owed: usize,
}

pub struct Supervisor {
    layout: Layout,
    console: Console,
    agents: BTreeMap<usize, Agent>,
    daemons: Daemons,
    /// Probes that are under way, once they have been ordered.
    routes_due: Option<usize>,
    schedule: Schedule,
    audits: Audits,
    recoveries: Recoveries,
    checkpoints: Checkpoints,
    /// Only in a run that recovers.
    transcript: Option<Transcript>,
    monitor: Monitor,
    inquiry: Inquiry,
    ledger: Ledger,
    profile: Option<Profile>,
    phase: Phase,
    stop: Option<Stop>,
    verdict: Verdict,
    reason: Option<String>,
    failures: usize,
    failures_not_shown: usize,
    suspended: bool,
    /// The module that takes input has left a line unfinished, so it probably awaits the user.
    prompting: bool,
    /// Pieces of output that the observer has yet to deal with. Any of them can fail the run.
    unshown: usize,
    output_lost: bool,
    started: Instant,
    now: Instant,
    actions: Vec<Action>,
}

impl Supervisor {
    /// Expects an agent on each of the plan's used hosts.
    pub fn new(layout: Layout, console: Console, now: Instant) -> Self {
        let plan = &layout.job.plan;
        let hosts = plan.used_hosts();
        let prepare = |&host: &usize| Action::Send(host, Order::Prepare(layout.preparation(host)));
        Self {
            actions: hosts.iter().map(prepare).collect(),
            agents: hosts.into_iter().map(|host| (host, Agent::default())).collect(),
            daemons: Daemons::new(layout.daemons.len(), now),
            routes_due: None,
            schedule: Schedule::new(plan),
            audits: Audits::default(),
            recoveries: Recoveries::default(),
            checkpoints: Checkpoints::default(),
            transcript: layout.tag().map(Transcript::new),
            monitor: Monitor::new(plan, now),
            inquiry: Inquiry::default(),
            ledger: Ledger::new(plan, now),
            profile: layout.job.record.then(|| blank_profile(&layout.job)),
            layout,
            console,
            phase: Phase::Preparing,
            stop: None,
            verdict: Verdict::Completed,
            reason: None,
            failures: 0,
            failures_not_shown: 0,
            suspended: false,
            prompting: false,
            unshown: 0,
            output_lost: false,
            started: now,
            now,
        }
    }

    /// What is to be done, in order.
    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    /// When [`Event::Timer`] is due, if no other event comes first.
    pub fn deadline(&self) -> Option<Instant> {
        self.phase_deadline().into_iter().chain(self.recovery_deadline()).min()
    }

    fn phase_deadline(&self) -> Option<Instant> {
        match (&self.stop, self.phase) {
            (Some(stop), _) => stop.deadline,
            (None, Phase::Draining(until)) => Some(until),
            (None, _) => self.next_survey(),
        }
    }

    pub fn handle(&mut self, event: Event, now: Instant) {
        self.now = now;
        self.keep_ledger(&event);
        match event {
            Event::Report(host, report) => self.on_report(host, report),
            Event::Closed(host, reason) | Event::Down(host, reason) => {
                self.on_closed(host, &reason)
            }
            Event::Input(Ok(bytes)) => self.on_input(bytes),
            Event::Input(Err(error)) => {
                self.fail(Verdict::Broken, format!("cannot read the standard input: {error}"));
            }
            Event::Shown(debt, result) => self.on_shown(debt, result),
            Event::Journal(news) => self.on_journal_news(news),
            Event::AllShown => self.actions.push(Action::Return(self.outcome())),
            Event::Interrupt(signal) => self.on_interrupt(signal),
            Event::Suspend => self.suspend(true),
            Event::Resume => self.suspend(false),
            Event::Request(request, reply) => self.on_request(request, reply),
            Event::Debugging(news) => self.on_news(news),
            Event::Timer => {}
        }
        self.advance_recoveries();
        if self.phase_deadline().is_some_and(|deadline| deadline <= now) {
            if self.stop.is_some() { self.escalate() } else { self.survey() }
        }
        self.advance();
    }

    fn advance(&mut self) {
        if self.phase == Phase::Preparing
            && self.daemons.all_ready()
            && self.agents.values().all(|agent| agent.prepared)
            && self.find_routes()
            && self.open_journal()
        {
            self.phase = Phase::Running;
            self.monitor.stir(self.now);
            self.report_fallbacks();
            self.start_recording();
            if self.layout.job.debug {
                self.offer_modules()
            } else {
                self.start(self.schedule.first())
            }
        }
        self.advance_checkpoint();
        let no_more_starts =
            self.phase == Phase::Running || self.phase == Phase::Preparing && self.stop.is_some();
        if no_more_starts && !self.schedule.any_running() && !self.is_debugging() {
            self.phase = Phase::Vacating;
            self.broadcast(|| Order::Vacate);
        }
        if self.phase == Phase::Vacating && self.agents.values().all(|agent| agent.is_vacant) {
            self.phase = Phase::Draining(self.now + DRAIN_TIME);
            self.audit_far_files();
        }
        if let Phase::Draining(until) = self.phase
            && (self.audits.is_empty() || self.stop.is_some() || self.now >= until)
        {
            self.phase = Phase::Finishing;
            self.broadcast(|| Order::Finish);
        }
        if self.phase == Phase::Finishing && self.agents.is_empty() {
            self.phase = Phase::Showing(self.now - self.started);
            (0..self.layout.roles.len()).for_each(|process| self.finish_output(process));
            self.hurry_output();
        }
        if let (Phase::Showing(elapsed), 0) = (self.phase, self.unshown) {
            self.phase = Phase::Ended(elapsed);
            self.count_unreported_failures();
            self.count_recoveries();
            self.offer_to_resume();
            self.show(Show::End(self.outcome()));
        }
    }

    fn on_report(&mut self, host: usize, report: Report) {
        let Some(agent) = self.agents.get_mut(&host) else { return };
        match report {
            Report::Beat | Report::Facts(_) => {}
            Report::Lacks(index) => {
                let program = self.layout.programs(host).get(index);
                let path = program.and_then(|it| it.original.as_ref()).map(|it| it.path.clone());
                self.actions.extend(path.map(|path| Action::Upload(host, index, path)));
            }
            Report::Probed(identity, result) => self.on_probed(host, identity as usize, result),
            Report::Prepared(paths) => {
                agent.prepared = true;
                self.warn_of_substitutes(host, &paths);
            }
            Report::Refused(reasons) => {
                for reason in reasons {
                    let text = format!("on {}, {reason}", self.layout.host_name(host));
                    self.fail(Verdict::NotStarted, text);
                }
            }
            Report::Daemon(identity, report) => self.on_daemon_report(identity as usize, report),
            Report::DaemonDied(identity, ending) => {
                self.on_daemon_death(identity as usize, &ending)
            }
            Report::Output { source, stream, bytes } => self.on_output(host, source, stream, bytes),
            Report::Pause(module, stream) => self.on_pause((module, stream)),
            Report::Flushed => self.on_flushed(host),
            Report::InputWanted => self.actions.push(Action::ReadInput),
            Report::Ended { module, ending, asked } => self.on_end(module as usize, &ending, asked),
            Report::Lost(module, text) => self.on_loss(module as usize, &text),
            Report::Vacated(killed) => {
                agent.is_vacant = true;
                self.on_killed(host, killed);
            }
            Report::Backlog(has_backlog) => agent.has_backlog = has_backlog,
            Report::Started { .. } => {}
            Report::Recorded(piece) => self.on_recorded(host, piece),
            Report::Inspected(stillness) => self.inquiry.record(host, stillness),
            Report::Done => agent.leaving = true,
        }
    }

    fn on_closed(&mut self, host: usize, reason: &str) {
        let Some(agent) = self.agents.remove(&host) else { return };
        let Err(beyond_recovery) = self.survive_loss(host, reason, agent.has_backlog) else {
            return;
        };
        let processes = &self.layout.job.plan.processes;
        let lost: Vec<_> =
            self.schedule.running().filter(|&it| processes[it].host == host).collect();
        let expected = agent.leaving && lost.is_empty() && self.phase == Phase::Finishing;
        for process in lost {
            self.schedule.ended(process);
            self.ledger.cut_off(process, self.now);
        }
        let name = self.layout.host_name(host);
        if expected || self.was_interrupted() {
            return;
        }
        if agent.prepared {
            self.fail_for_host(host, reason, &beyond_recovery);
        } else {
            self.fail(Verdict::NotStarted, format!("cannot start on {name}: {reason}"));
        }
    }

    fn warn_of_substitutes(&mut self, host: usize, paths: &[OsString]) {
        let found = self.layout.programs(host).iter().zip(paths.iter().map(Path::new));
        // Only a displaced program has its own directory before the usual two, or before a copy.
        let substitutes = found.filter(|(program, path)| {
            let usual = if program.original.is_some() { 0 } else { 2 };
            program.candidates.len() > usual && !path.ends_with(&program.candidates[0])
        });
        for (program, path) in substitutes {
            let (wanted, path) = (program.candidates[0].display(), path.display());
            let text = format!("warning: {wanted} cannot be run, so {path} is used");
            self.actions.push(Action::Show(Show::Notice(text)));
        }
    }

    fn on_input(&mut self, bytes: Vec<u8>) {
        if std::mem::take(&mut self.prompting) {
            self.monitor.stir(self.now);
        }
        if let Some(reader) = self.layout.job.plan.processes.iter().find(|process| process.stdin) {
            self.send(reader.host, Order::Input(bytes));
        }
    }

    fn suspend(&mut self, suspended: bool) {
        self.suspended = suspended;
        self.recoveries.postpone_fences(self.now + self.fencing_time());
        self.monitor.stir(self.now);
        self.broadcast(|| if suspended { Order::Suspend } else { Order::Resume });
        if suspended {
            self.show(Show::Suspended);
        }
    }

    fn outcome(&self) -> Outcome {
        let elapsed = match self.phase {
            Phase::Showing(elapsed) | Phase::Ended(elapsed) => elapsed,
            _ => self.now - self.started,
        };
        let profile = self.profile.clone().map(|mut profile| {
            profile.objects.truncate(self.objects_in_use());
            conclude(profile, self.verdict, elapsed).into()
        });
        let (objects, recoveries) = (self.monitor.objects.clone(), self.recoveries.count);
        Outcome {
            verdict: self.verdict,
            reason: self.reason.clone(),
            elapsed,
            objects,
            named: self.daemons.named.clone(),
            recoveries,
            profile,
        }
    }

    fn send(&mut self, host: usize, order: Order) {
        if self.agents.contains_key(&host) {
            self.actions.push(Action::Send(host, order));
        }
    }

    fn broadcast(&mut self, order: impl Fn() -> Order) {
        self.actions.extend(self.agents.keys().map(|&host| Action::Send(host, order())));
    }

    fn show(&mut self, show: Show) {
        self.actions.push(Action::Show(show));
    }
}
