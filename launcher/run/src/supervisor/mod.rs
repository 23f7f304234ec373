//! The decisions of a run on any number of hosts: events in, actions out, no I/O and no clock.
//!
//! Each part owns its state, is handed the [`Context`], and returns what the others must know. This
//! file only takes each event to its parts, and the run from phase to phase.

mod checkpoints;
mod context;
mod crew;
mod daemons;
mod deadlock;
mod debugging;
mod dismissals;
mod evictions;
mod guests;
mod hosts;
mod ledger;
mod losses;
mod messages;
mod modules;
mod objects;
mod overdue;
mod printing;
mod recording;
mod recovery;
mod relocation;
mod schedule;
mod snapshot;
mod stalls;
mod startup;
mod stopping;
mod strikes;
mod survey;
mod suspension;
#[cfg(test)]
mod tests;
mod verdict;
mod waits;
mod warnings;
mod watching;

use std::sync::mpsc::Sender;
use std::time::Instant;

use nix::sys::signal::Signal;
use sng_agent::Facts;
use sng_agent::job_signals::{STOPS, WARNINGS};
use sng_agent::protocol::{Ending, Order, Report};
use sng_watch::{Answer, Request, Snapshot};
use sng_wire::control::{self, Status};
use sng_wire::journal;

use self::checkpoints::{Checkpoints, Inherited};
use self::context::{Context, Phase};
use self::crew::Crew;
use self::daemons::Complaints;
use self::evictions::{Evictions, Ruling};
use self::guests::Guests;
use self::hosts::Stage;
pub use self::messages::{Action, Event, Show, Venue};
pub use self::modules::Console;
use self::objects::Objects;
pub use self::recording::Recording;
use self::snapshot::View;
pub use self::snapshot::starting_summary;
use self::stalls::{Findings, Stalls};
use self::startup::Startup;
use self::stopping::Stop;
pub use self::stopping::stopping_notice;
use self::survey::Survey;
use self::suspension::{Holder, Suspension};
use self::warnings::Warnings;
use self::watching::Watchers;
use crate::input::{self, Input};
use crate::journal::News;
use crate::layout::Layout;
use crate::limits::DRAIN_TIME;
use crate::{Outcome, Verdict};

pub struct Supervisor {
    cx: Context,
    startup: Startup,
    crew: Crew,
    checkpoints: Checkpoints,
    stop: Stop,
    guests: Guests,
    evictions: Evictions,
    warnings: Warnings,
    suspension: Suspension,
    complaints: Complaints,
    survey: Survey,
    objects: Objects,
    stalls: Stalls,
    watchers: Watchers,
}

impl Supervisor {
    /// Expects an agent on each of the plan's used hosts.
    pub fn new(layout: Layout, console: Console, now: Instant) -> Self {
        let plan = &layout.job.plan;
        let (hosts, processes) = (plan.used_hosts(), plan.processes.len());
        let mut this = Self {
            startup: Startup::default(),
            crew: Crew::new(&layout, console, now),
            checkpoints: Checkpoints::default(),
            stop: Stop::default(),
            guests: Guests::default(),
            evictions: Evictions::default(),
            warnings: Warnings::default(),
            suspension: Suspension::default(),
            complaints: Complaints::default(),
            survey: Survey::new(now),
            objects: Objects::new(plan),
            stalls: Stalls::new(now),
            watchers: Watchers::default(),
            cx: Context::new(layout, now),
        };
        for host in hosts {
            this.cx.hosts.add(host, false);
            this.prepare_host(host);
        }
        (0..processes).for_each(|process| this.crew.add(this.cx.plan(), process));
        this
    }

    /// What is to be done, in order.
    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.cx.actions)
    }

    /// When [`Event::Timer`] is due, if no other event comes first.
    pub fn deadline(&self) -> Option<Instant> {
        let cx = &self.cx;
        let drained = if let Phase::Draining(until) = cx.phase { Some(until) } else { None };
        let of_signals =
            [self.stop.deadline(), self.evictions.deadline(), self.warnings.deadline()];
        let others = [drained, self.survey.deadline(cx), self.crew.deadline(cx)];
        of_signals.into_iter().chain(others).flatten().min()
    }

    pub fn handle(&mut self, event: Event, now: Instant) {
        self.cx.now = now;
        self.route(event);
        if let Some(ruling) = self.evictions.rule(&self.cx) {
            self.on_ruling(ruling);
        }
        self.warnings.advance(&mut self.cx);
        self.advance_guests();
        if self.crew.advance(&mut self.cx) {
            self.stalls.stir(now);
        }
        if self.survey.deadline(&self.cx).is_some_and(|deadline| deadline <= now) {
            self.begin_survey();
        }
        self.advance_start();
        self.advance_guests();
        self.advance_stop();
        self.checkpoints.advance(&mut self.cx);
        self.advance_end();
    }

    pub fn snapshot(&self) -> Snapshot {
        self.view().snapshot()
    }

    /// Brings up a host that has been called, once the layout has its part.
    fn prepare_host(&mut self, host: usize) {
        self.crew.recording.add_host(self.cx.plan(), host);
        self.startup.prepare(&mut self.cx, host);
    }

    fn route(&mut self, event: Event) {
        let cx = &mut self.cx;
        match event {
            Event::Report(host, report) if cx.hosts.is_open(host) => {
                self.evictions
                    .screen(host, report)
                    .into_iter()
                    .for_each(|it| self.on_report(host, it));
            }
            Event::Report(..) | Event::Timer => {}
            Event::Closed(host, reason) | Event::Down(host, reason) => {
                self.on_closed(host, &reason)
            }
            Event::Input(Input::Read(Ok(bytes))) => {
                if std::mem::take(&mut self.crew.printer.is_prompting) {
                    self.stalls.stir(cx.now);
                }
                self.crew.modules.give_input(cx, bytes);
            }
            Event::Input(Input::Read(Err(error))) => {
                cx.fail(Verdict::Broken, format!("cannot read the standard input: {error}"));
            }
            Event::Input(Input::Differs) => {
                self.on_journal_news(News::Differs(input::DIFFERS.into()))
            }
            Event::Journal(news) => self.on_journal_news(news),
            Event::Shown(debt, result) => self.crew.printer.on_shown(cx, debt, result),
            Event::AllShown => self.cx.actions.push(Action::Return(self.outcome())),
            Event::Interrupt(signal) => self.stop.interrupt(cx, signal),
            Event::Warning(signal) => self.warnings.hear(signal, None, cx.now),
            Event::Thawed(time) => {
                self.stop.postpone(time);
                self.crew.recoveries.postpone_fences(cx);
                self.stalls.stir(cx.now);
            }
            Event::Suspend => self.suspend(Holder::User, true),
            Event::Resume => self.suspend(Holder::User, false),
            Event::Request(request, reply) => self.on_request(request, reply),
            Event::Knock(offer) => self.guests.on_knock(cx, offer),
            Event::CannotInvite(error) => {
                cx.fail(Verdict::NotStarted, format!("cannot let workers join: {error}"));
            }
            Event::Debugging(news) => debugging::on_news(cx, &mut self.crew.ledger, news),
        }
    }

    fn on_report(&mut self, host: usize, report: Report) {
        let cx = &mut self.cx;
        match report {
            Report::Beat => {}
            Report::Facts(facts) => self.employ(host, facts),
            Report::Lacks(number, digest) => cx.actions.push(Action::Upload(host, number, digest)),
            Report::Warning(text) => self.startup.on_warning(cx, host, text),
            Report::Prepared(paths) => self.startup.on_prepared(cx, host, &paths),
            Report::Refused(reasons) => startup::on_refused(cx, host, reasons),
            Report::Probed(daemon, result) => {
                self.startup.on_probed(cx, host, daemon as usize, result)
            }
            Report::Daemon(daemon, _) | Report::DaemonDied(daemon, _)
                if daemon as usize >= cx.layout.daemons.len() => {}
            Report::Daemon(daemon, report) => self.on_daemon_report(daemon as usize, report),
            Report::DaemonDied(daemon, ending) => self.on_daemon_death(daemon as usize, &ending),
            Report::Output { source, stream, bytes } => {
                self.crew.printer.on_output(cx, host, (source, stream), bytes);
            }
            Report::Pause(module, stream) => self.crew.printer.on_pause(cx, (module, stream)),
            Report::Backlog(has_backlog) => cx.hosts[host].has_backlog = has_backlog,
            Report::Flushed => self.checkpoints.on_flushed(host),
            Report::InputWanted => cx.actions.push(Action::ReadInput),
            Report::Started { module, pid } => self.crew.ledger.started(module, pid, cx.now),
            Report::Ended { module, ending, asked } => {
                self.stalls.stir(cx.now);
                self.crew.on_end(cx, module as usize, &ending, asked);
            }
            Report::Signalled(name) => {
                name.parse().into_iter().for_each(|it| self.on_signal(host, it))
            }
            Report::Lost(module, text) => losses::on_loss(cx, module as usize, &text),
            Report::Recorded(piece) => self.crew.recording.on_recorded(cx, host, piece),
            Report::Inspected(answer) => self.stalls.inquiry.record(host, answer),
            Report::Vacated(killed) if cx.hosts.stage(host) == Stage::Vacating => {
                cx.hosts.advance(host, Stage::Vacant);
                losses::on_killed(cx, host, killed);
                // One that leaves by itself has no other host to serve.
                if cx.phase == Phase::Running {
                    cx.finish(host);
                }
            }
            Report::Done if cx.hosts.stage(host) == Stage::Finishing => {
                cx.hosts.advance(host, Stage::Done);
            }
            Report::Vacated(_) | Report::Done => {}
        }
    }

    fn on_signal(&mut self, host: usize, signal: Signal) {
        match signal {
            // A guest's own job is no reason to stop, warn or hold up the run.
            Signal::SIGTSTP | Signal::SIGCONT if self.cx.hosts[host].is_guest => {}
            _ if self.cx.hosts[host].is_guest => self.let_leave(host),
            _ if STOPS.contains(&signal) => self.evictions.hear(host, signal, self.cx.now),
            _ if WARNINGS.contains(&signal) => self.warnings.hear(signal, Some(host), self.cx.now),
            _ => self.suspend(Holder::Host(host), signal == Signal::SIGTSTP),
        }
    }

    fn on_ruling(&mut self, Ruling { stops_run, hosts }: Ruling) {
        if let Some(signal) = stops_run.filter(|_| !self.cx.was_interrupted()) {
            self.stop.evict(&mut self.cx, signal as i32);
        }
        for (host, eviction) in hosts {
            let is_needed = matches!(self.cx.phase, Phase::Preparing | Phase::Running);
            if is_needed && self.cx.hosts.is_open(host) && !self.cx.was_interrupted() {
                self.lose_host(host, &format!("it received {}", eviction.signal));
            }
            if self.cx.hosts.is_open(host) {
                eviction.ends.into_iter().for_each(|report| self.on_report(host, report));
            }
        }
    }

    fn on_daemon_report(&mut self, daemon: usize, report: control::Report) {
        use control::Report;
        let cx = &mut self.cx;
        self.complaints.hear(cx, daemon, &report);
        match report {
            Report::Ready(ready) => {
                self.crew.recording.note_daemon(cx, daemon, &ready);
                self.startup.on_ready(cx, daemon, ready);
            }
            Report::Status(status) => {
                self.survey.answered(cx, daemon, status.is_sending);
                self.on_status(daemon, status);
                self.conclude_survey();
            }
            Report::Finished(status) => self.on_status(daemon, status),
            Report::Journal(report) => self.on_home_report(report),
            Report::RolledBack => self.checkpoints.on_rolled_back(),
            Report::Lost(module, text) => losses::on_loss(cx, module as usize, &text),
            Report::Audited(module) if self.crew.recoveries.on_shipped(cx, module as usize) => {}
            Report::Audited(module) => {
                self.stalls.stir(cx.now);
                self.crew.modules.on_audited(cx, module as usize);
            }
            Report::Unlinked(other, how) => {
                if let Some((host, reason)) = daemons::unlinked(cx, daemon, other as usize, &how) {
                    self.lose_host(host, &reason);
                }
            }
            Report::Expecting(relay) => self.startup.on_expected(cx, relay as usize),
            Report::Undealt(space) => self.crew.recording.note_undealt(space),
            Report::Named(name) => {
                let object = self.objects.name(&mut cx.layout.job, name);
                object.into_iter().for_each(|object| self.crew.recording.note_name(cx, object));
            }
            Report::Failed(_)
            | Report::Incompatible { .. }
            | Report::Warning(_)
            | Report::Holdup(..)
            | Report::Fault(_) => {}
        }
    }

    fn on_home_report(&mut self, report: journal::Report) {
        use journal::Report;
        let cx = &mut self.cx;
        match report {
            Report::Standing(module, it) => {
                self.crew.recoveries.on_standing(cx, module as usize, it)
            }
            Report::Inspected(standings) => {
                let is_running = |process| self.crew.modules.schedule.is_running(process);
                self.crew.recoveries.on_inspected(cx, standings, is_running);
            }
            Report::Opened(resumption) => self.checkpoints.on_opened(resumption),
            Report::Cut => self.checkpoints.on_cut(),
            Report::Dismissed(module, dismissal) => {
                self.crew.on_dismissed(cx, module as usize, dismissal)
            }
            Report::Farewell(module) => dismissals::on_farewell(cx, module as usize),
            Report::Departed(..) | Report::Spoiled(..) if cx.is_stopping() => {}
            Report::Departed(module, how) => recovery::on_departed(cx, module as usize, &how),
            Report::Spoiled(module, why) => recovery::on_spoiled(cx, module as usize, &why),
        }
    }

    fn on_journal_news(&mut self, news: News) {
        let cx = &mut self.cx;
        match self.checkpoints.on_news(cx, news) {
            Some(Inherited::Processes(total)) => {
                cx.layout
                    .inherit_joiners(total)
                    .for_each(|process| self.crew.add(cx.plan(), process));
            }
            Some(Inherited::Output(batch)) => self.crew.printer.reprint(cx, batch),
            Some(Inherited::Pasts(pasts)) => self.crew.inherit(cx, pasts),
            None => {}
        }
    }

    fn on_request(&mut self, request: Request, reply: Sender<Answer>) {
        let answer = match request {
            Request::Summary => Answer::Summary(self.view().summary().into()),
            Request::Snapshot => Answer::Snapshot(self.snapshot().into()),
            Request::Refresh if self.cx.is_running() => {
                self.watchers.add(reply);
                return self.begin_survey();
            }
            Request::Refresh | Request::End => Answer::Done,
            Request::Control(control) => {
                match watching::obey(&mut self.cx, &self.crew.ledger, control) {
                    Ok(event) => {
                        self.route(event.unwrap_or(Event::Timer));
                        Answer::Done
                    }
                    Err(reason) => Answer::Refused(reason),
                }
            }
        };
        let _ = reply.send(answer);
    }

    fn employ(&mut self, host: usize, facts: Facts) {
        let Some((workers, relay)) = self.guests.employ(&mut self.cx, host, facts) else { return };
        self.prepare_host(host);
        workers.for_each(|process| self.crew.add(self.cx.plan(), process));
        self.startup.announce(&mut self.cx, host, relay);
    }

    fn let_leave(&mut self, host: usize) {
        let unstarted = self.guests.leave(&mut self.cx, host);
        unstarted.into_iter().for_each(|process| self.crew.skip(&mut self.cx, process));
    }

    fn advance_guests(&mut self) {
        std::mem::take(&mut self.cx.dropped).into_iter().for_each(|host| self.on_dropped(host));
        for process in std::mem::take(&mut self.crew.modules.schedule.ends) {
            self.guests.on_ended(&mut self.cx, process);
        }
        let guests = self.guests.close(&mut self.cx, |it| self.crew.modules.schedule.has_ended(it));
        guests.into_iter().for_each(|host| self.let_leave(host));
    }

    fn on_dropped(&mut self, host: usize) {
        let workers = self.guests.on_dropped(&mut self.cx, host);
        workers.into_iter().for_each(|process| self.crew.cut_off_joiner(&mut self.cx, process));
        self.forget_host(host);
    }

    fn on_daemon_death(&mut self, daemon: usize, ending: &Ending) {
        let cx = &mut self.cx;
        let (host, kind) = (cx.layout.daemons[daemon].host, cx.layout.daemons[daemon].kind);
        if relocation::can_do_without(cx, host) {
            return self.lose_host(host, &format!("its daemon {} {ending}", kind.name()));
        }
        let title = cx.layout.daemon_title(daemon);
        cx.fail_on(host, Verdict::Broken, format!("the daemon {title} {ending}"));
    }

    fn on_closed(&mut self, host: usize, reason: &str) {
        let cx = &mut self.cx;
        match cx.hosts.stage(host) {
            Stage::Gone => return,
            Stage::Done => return self.forget_host(host),
            _ if cx.was_interrupted() => {}
            _ if cx.hosts[host].is_guest => return self.lose_host(host, reason),
            _ if cx.hosts[host].has_started => self.lose_host(host, reason),
            _ => {
                let text = format!("cannot start on {}: {reason}", cx.layout.host_name(host));
                cx.fail_on(host, Verdict::NotStarted, text);
            }
        }
        self.crew.abandon_host(&self.cx, host);
        self.forget_host(host);
    }

    /// Goes on without a host and hangs up on it, or else fails the run.
    fn lose_host(&mut self, host: usize, reason: &str) {
        let (cx, crew) = (&mut self.cx, &mut self.crew);
        let name = cx.layout.host_name(host).to_owned();
        let text = format!("lost the host {name}: {reason}");
        if cx.hosts[host].is_guest {
            return cx.fail_on(host, Verdict::Broken, text);
        }
        match relocation::relocate(cx, host, |it| crew.is_done(it)) {
            Ok(stranded) => {
                cx.notice(text);
                cx.actions.push(Action::HangUp(host));
                cx.hosts.advance(host, Stage::Gone);
                stranded.into_iter().for_each(|process| crew.cut_off(cx, process, &name));
                self.forget_host(host);
            }
            Err(beyond_recovery) => cx.fail_on(host, Verdict::Broken, text + &beyond_recovery),
        }
    }

    fn forget_host(&mut self, host: usize) {
        self.cx.hosts.advance(host, Stage::Gone);
        self.suspend(Holder::Host(host), false);
        self.survey.forget(host);
        self.checkpoints.on_flushed(host);
    }

    fn suspend(&mut self, holder: Holder, holds: bool) {
        let Some(suspends) = self.suspension.set(holder, holds) else { return };
        let cx = &mut self.cx;
        cx.is_suspended = suspends;
        self.crew.recoveries.postpone_fences(cx);
        self.stalls.stir(cx.now);
        cx.broadcast(|| if suspends { Order::Suspend } else { Order::Resume });
        if suspends {
            cx.show(Show::Suspended);
        }
    }

    fn begin_survey(&mut self) {
        if !self.survey.is_under_way() {
            self.survey.begin(&mut self.cx);
            self.crew.recoveries.look_for_overdue_tasks(&mut self.cx);
            self.conclude_survey();
        }
    }

    fn on_status(&mut self, daemon: usize, status: Status) {
        let (daemon, now) = (&self.cx.layout.daemons[daemon], self.cx.now);
        self.crew.ledger.record(daemon, &status, now);
        self.stalls.note_joined(status.joined, now);
        if self.objects.record(daemon, status.objects) {
            self.stalls.stir(now);
        }
    }

    fn conclude_survey(&mut self) {
        if self.survey.is_under_way() {
            return;
        }
        self.watchers.wake();
        if self.cx.is_running() && !self.cx.is_suspended {
            let findings = Findings {
                objects: &self.objects,
                running: &Vec::from_iter(self.crew.modules.schedule.running()),
                is_sending: self.survey.is_sending,
                awaits_user: self.crew.printer.is_prompting
                    && self.crew.modules.is_reader_running(),
            };
            self.stalls.judge(&mut self.cx, &findings);
        }
    }

    fn advance_start(&mut self) {
        let cx = &mut self.cx;
        let serving = self.startup.advance(cx);
        if cx.phase == Phase::Running {
            for host in serving {
                self.crew.recording.start(cx, host);
                let joiners = self.guests.on_serving(cx, host);
                self.crew.modules.start(cx, joiners);
            }
        } else if cx.phase == Phase::Preparing
            && !cx.is_stopping()
            && cx.hosts.have_reached(Stage::Serving)
            && self.checkpoints.open(cx, self.crew.printer.is_all_shown())
        {
            cx.phase = Phase::Running;
            self.stalls.stir(cx.now);
            self.startup.report_fallbacks(cx);
            self.crew.recording.note_launch(cx);
            cx.hosts.open().into_iter().for_each(|host| self.crew.recording.start(cx, host));
            match cx.layout.job.debug {
                true => debugging::offer_modules(cx),
                false => self.crew.modules.start(cx, self.crew.modules.schedule.first()),
            }
            let inherited =
                cx.layout.joiners().filter(|&it| !self.crew.modules.schedule.has_ended(it));
            self.crew.modules.start(cx, inherited.collect());
            self.guests.invite(cx);
        }
    }

    fn advance_stop(&mut self) {
        if self.stop.begin(&mut self.cx) {
            self.crew.abandon_cases();
        }
        if self.stop.escalate(&mut self.cx, self.crew.modules.schedule.any_running()) {
            self.cx.actions.push(Action::Return(self.outcome()));
        }
    }

    fn advance_end(&mut self) {
        let cx = &mut self.cx;
        let starts_no_more =
            cx.phase == Phase::Running || cx.phase == Phase::Preparing && cx.is_stopping();
        if starts_no_more && !self.crew.modules.schedule.any_running() && !cx.is_debugging() {
            cx.phase = Phase::Vacating;
            cx.hosts.open().into_iter().for_each(|host| cx.vacate(host));
        }
        if cx.phase == Phase::Vacating && cx.hosts.have_reached(Stage::Vacant) {
            cx.phase = Phase::Draining(cx.now + DRAIN_TIME);
            self.crew.modules.audit_far_files(cx);
        }
        if let Phase::Draining(until) = cx.phase
            && (!self.crew.modules.is_auditing() || cx.now >= until)
        {
            cx.finish_all();
        }
        if cx.phase == Phase::Finishing && cx.hosts.have_reached(Stage::Gone) {
            cx.phase = Phase::Showing(cx.elapsed());
            (0..cx.layout.roles.len()).for_each(|process| self.crew.printer.finish(cx, process));
            self.stop.hurry_output(cx);
        }
        if let (Phase::Showing(elapsed), true) = (cx.phase, self.crew.printer.is_all_shown()) {
            cx.phase = Phase::Ended(elapsed);
            let notices = [
                cx.failures.closing_notice(),
                self.crew.recoveries.closing_notice(),
                self.checkpoints.closing_notice(cx),
            ];
            notices.into_iter().flatten().for_each(|text| cx.notice(text));
            self.cx.show(Show::End(self.outcome()));
        }
    }

    fn view(&self) -> View<'_> {
        let Self { cx, crew: Crew { ledger, .. }, objects, .. } = self;
        View { cx, ledger, objects, recoveries: self.crew.recoveries.count() }
    }

    fn outcome(&self) -> Outcome {
        let (verdict, elapsed) = (self.cx.failures.verdict(), self.cx.elapsed());
        let in_use = self.objects.in_use(&self.cx.layout.job);
        Outcome {
            verdict,
            reason: self.cx.failures.reason(),
            elapsed,
            objects: self.objects.counts.clone(),
            named: self.objects.named.clone(),
            recoveries: self.crew.recoveries.count(),
            profile: self.crew.recording.profile(verdict, elapsed, in_use),
        }
    }
}
