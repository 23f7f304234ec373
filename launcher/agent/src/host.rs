//! The agent's event loop.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Waker};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;
use sng_record::host::Recording;
use sng_wire::control;
use sng_wire::control::Kind;
use sng_wire::resources::raise_open_files;

use crate::channel::{Outbox, receive};
use crate::daemons::Daemons;
use crate::limits::FINISH_TIME;
use crate::modules::{Modules, Surroundings};
use crate::output::Outputs;
use crate::probe::Probes;
use crate::protocol::{self, Decoder, Order, Preparation, Report};
use crate::pulse::Pulse;
use crate::shares::Shares;
use crate::signals::{Inbound, Reaction};
use crate::staging::{Staged, Staging};
use crate::sys::{self, Reaped};
use crate::watch::{CONTROL, watch};
use crate::{Facts, descendants, environment, programs, stillness};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    /// What the modules left behind has the rest of its grace period.
    Vacating,
    /// The daemons have until then to finish.
    Finishing(Instant),
    Draining,
    /// The launcher ends the stream once it has read all. Were we to end it, Slurm would close a
    /// socket with orders unread, and that reset would discard our last reports.
    Done,
}

pub struct Host {
    poll: Poll,
    signals: Inbound,
    reaction: Reaction,
    from_launcher: File,
    decoder: Decoder,
    to_launcher: File,
    outbox: Outbox,
    reports: Vec<Report>,
    daemons: Daemons,
    modules: Modules,
    outputs: Outputs,
    staging: Staging,
    probes: Probes,
    pulse: Pulse,
    recorder: Option<Recording>,
    phase: Phase,
    hurried: bool,
}

impl Host {
    pub fn new(
        input: OwnedFd,
        output: OwnedFd,
        signals: &SigSet,
        from_guard: PipeReader,
    ) -> io::Result<Self> {
        let poll = Poll::new()?;
        let registry = poll.registry();
        let signals = Inbound::new(signals, from_guard, registry)?;
        let waker = Arc::new(Waker::new(registry, CONTROL)?);
        let mut outbox = Outbox::default();
        outbox.push(&protocol::greeting());
        Ok(Self {
            from_launcher: watch(registry, input, CONTROL, Interest::READABLE)?,
            to_launcher: watch(registry, output, CONTROL, Interest::WRITABLE)?,
            probes: Probes::new(Arc::clone(&waker)),
            poll,
            signals,
            reaction: Reaction::default(),
            decoder: Decoder::default(),
            outbox,
            reports: Vec::new(),
            daemons: Daemons::default(),
            modules: Modules::default(),
            outputs: Outputs::new(),
            staging: Staging::new(waker),
            pulse: Pulse::default(),
            recorder: None,
            phase: Phase::Serving,
            hurried: false,
        })
    }

    /// Runs until the launcher hangs up.
    pub fn serve(&mut self) -> io::Result<()> {
        let mut events = Events::with_capacity(1024);
        loop {
            let ended = self.take_signals()?;
            // A process's last words go before the news of its end.
            self.outputs.forward(Instant::now(), &mut self.reports);
            self.reports.extend(ended);
            self.modules.report_ends(Instant::now(), &mut self.outputs, &mut self.reports);
            if !self.take_orders()? {
                return self.on_hang_up();
            }
            self.pulse.beat(Instant::now(), &mut self.reports)?;
            if let Some(staged) = self.staging.collect(&mut self.reports) {
                let result = self.prepare(staged);
                self.reports.push(result.map_or_else(Report::Refused, Report::Prepared));
            }
            self.outputs.report_flush(&mut self.reports);
            self.probes.collect(&mut self.reports);
            self.daemons.exchange(&mut self.reports);
            self.modules.start(self.poll.registry(), &mut self.outputs, &mut self.reports);
            for report in &self.reports {
                if let (Some(recording), Report::Started { module, .. }) =
                    (&mut self.recorder, report)
                {
                    recording.started(*module);
                }
            }
            if self.modules.input.feed() {
                self.reports.push(Report::InputWanted);
            }
            while let Some(next) = self.next_phase(Instant::now()) {
                self.phase = next;
            }
            if self.send_reports().is_err() {
                return self.on_hang_up();
            }
            match self.poll.poll(&mut events, self.timeout(Instant::now())) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => events.iter().for_each(|event| self.outputs.readable(event.token())),
            }
        }
    }

    /// Returns the news of the daemons that have ended.
    fn take_signals(&mut self) -> io::Result<Vec<Report>> {
        let mut reports = Vec::new();
        for arrival in self.signals.take()? {
            if arrival.0 != Signal::SIGCHLD {
                self.reaction.on_signal(arrival, &mut self.modules, &mut self.reports)?;
                continue;
            }
            while let Reaped::Child(pid, status) = sys::reap() {
                self.daemons.ended(pid, status, &mut reports);
                self.modules.ended(pid, status);
            }
        }
        Ok(reports)
    }

    /// Says whether the launcher is still there.
    fn take_orders(&mut self) -> io::Result<bool> {
        let mut bytes = Vec::new();
        let is_there = receive(&self.from_launcher, &mut bytes);
        if !bytes.is_empty() {
            self.pulse.heard();
        }
        self.decoder.feed(&bytes);
        while let Some(order) = self.decoder.message().map_err(io::Error::other)? {
            if is_there || matches!(order, Order::TurnAway(_)) {
                self.obey(order)?;
            }
        }
        Ok(is_there)
    }

    /// A host that has joined has a user of its own, who must be told.
    fn on_hang_up(&self) -> io::Result<()> {
        let is_lost = self.modules.are_joiners && self.phase != Phase::Done;
        if is_lost { Err(io::Error::other("the connection to the run was closed")) } else { Ok(()) }
    }

    fn obey(&mut self, order: Order) -> io::Result<()> {
        match order {
            Order::Welcome => self.modules.are_joiners = true,
            Order::TurnAway(reason) => {
                return Err(io::Error::other(format!("the run has turned it away: {reason}")));
            }
            Order::Beat(interval) => self.pulse.start(interval, Instant::now()),
            Order::Persist => self.pulse.persists = true,
            Order::Describe => self.reports.push(Report::Facts(Facts::gather())),
            Order::Prepare(preparation) => self.staging.begin(*preparation, &mut self.reports),
            Order::Piece(transfer, bytes) => self.staging.receive(transfer, bytes),
            Order::Probe(probe) => self.probes.start(probe),
            Order::Record(brief, secret) => {
                let environment = &mut self.modules.surroundings.environment;
                self.recorder = Some(Recording::start(brief, secret, environment));
            }
            Order::Start(launch) => self.modules.enqueue(launch),
            Order::Input(bytes) => self.modules.input.give(&bytes),
            Order::Credit(cost) => self.outputs.credit(cost),
            Order::Flush => self.outputs.flush(),
            Order::Daemon(identity, order) => self.daemons.order(identity, &order),
            Order::Inspect => {
                let inspect = |modules| stillness::inspect(modules, &self.daemons.pids());
                self.reports.push(Report::Inspected(self.modules.all_started().and_then(inspect)));
            }
            Order::Suspend | Order::Resume => {
                self.pulse.suspended = matches!(order, Order::Suspend);
                self.modules.suspend(self.pulse.suspended);
                self.daemons.order_all(&control::Order::Suspended(self.pulse.suspended));
            }
            Order::Warn(signal) => self.reaction.warn(&signal, &self.daemons.pids()),
            Order::Terminate => {
                self.pulse.suspended = false;
                self.reaction.terminate(&mut self.modules);
                if self.phase == Phase::Vacating {
                    self.modules.stop_strays(&self.orphans());
                }
            }
            Order::Kill => {
                self.hurried = true;
                self.modules.stop(Some(Signal::SIGKILL));
            }
            Order::KillModule(module) => self.modules.kill(module),
            Order::Vacate => {
                self.modules.stop_strays(&self.orphans());
                self.phase = Phase::Vacating;
            }
            Order::Finish => {
                let pieces = self.recorder.take().into_iter().flat_map(Recording::finish);
                self.reports.extend(pieces.map(Report::Recorded));
                self.staging.abandon();
                self.daemons.order_all(&control::Order::Finish);
                self.phase = Phase::Finishing(Instant::now() + FINISH_TIME);
            }
        }
        Ok(())
    }

    fn prepare(&mut self, (mut preparation, placed): Staged) -> Result<Vec<OsString>, Vec<String>> {
        let limits = preparation.ulimits.adopt();
        let (_, hard) = raise_open_files()
            .map_err(|error| vec![format!("cannot raise the limit on open files: {error}")])?;
        let home = programs::home();
        environment::complete(&mut preparation.environment);
        let programs = programs::check(&preparation, placed, &home, hard)?;
        self.modules.shares = Shares::new(&preparation).map_err(|problem| vec![problem])?;
        let Preparation { directory, environment, mut daemons, modules: count, grace, .. } =
            preparation;
        let mut files = Vec::new();
        for object in daemons.iter_mut().flat_map(|it| &mut it.setup.objects) {
            if let Kind::File { path, .. } = &mut object.kind {
                *path = home.join(&path).into();
                files.push(path.clone().into());
            }
        }
        self.modules.surroundings =
            Surroundings { programs, directory, environment, limits, count, grace, files };
        for daemon in daemons {
            let name = daemon.kind.name();
            let started = self.daemons.start(
                daemon,
                &self.modules.shares.binding,
                self.poll.registry(),
                &mut self.outputs,
            );
            started.map_err(|error| vec![format!("cannot start {name}: {error}")])?;
        }
        Ok(self.modules.surroundings.programs.iter().map(|it| it.path.clone().into()).collect())
    }

    fn next_phase(&mut self, now: Instant) -> Option<Phase> {
        match self.phase {
            Phase::Vacating => self.vacate(now).then_some(Phase::Serving),
            Phase::Finishing(_) if self.daemons.all_ended() && self.modules.all_ended() => {
                descendants::kill_all();
                self.outputs.drain();
                self.staging.clear();
                Some(Phase::Draining)
            }
            Phase::Finishing(deadline) if now >= deadline => {
                self.daemons.give_up(&mut self.reports);
                Some(Phase::Finishing(now + FINISH_TIME))
            }
            Phase::Draining if self.outputs.all_ended() && self.staging.is_idle() => {
                self.reports.push(Report::Done);
                Some(Phase::Done)
            }
            _ => None,
        }
    }

    /// This process's children other than its daemons.
    fn orphans(&self) -> Vec<Pid> {
        let (mut children, daemons) = (descendants::children(), self.daemons.pids());
        children.retain(|child| !daemons.contains(child));
        children
    }

    /// True once nothing that the modules left behind is to be waited for.
    fn vacate(&mut self, now: Instant) -> bool {
        let orphans = self.orphans();
        let is_due = self.hurried || self.modules.grace_ends(now).is_some_and(|end| end <= now);
        if !orphans.is_empty() && !is_due {
            return false;
        }
        let killed = self.modules.surroundings.signs(&self.modules.input).describe(orphans.clone());
        orphans.into_iter().for_each(|orphan| _ = descendants::signal(orphan, Signal::SIGKILL));
        self.reports.extend(self.modules.endings.late_losses());
        self.reports.push(Report::Vacated(killed.into_iter().map(|it| it.1).collect()));
        true
    }

    fn send_reports(&mut self) -> io::Result<()> {
        let mut frames = Vec::new();
        for report in self.reports.drain(..) {
            protocol::encode(report, &mut frames);
        }
        self.outbox.push(&frames);
        self.outbox.send(&self.to_launcher)
    }

    fn timeout(&self, now: Instant) -> Option<Duration> {
        let phase = match self.phase {
            Phase::Vacating => self.modules.grace_ends(now),
            Phase::Finishing(deadline) => Some(deadline),
            Phase::Serving | Phase::Draining | Phase::Done => None,
        };
        let deadlines =
            [phase, self.pulse.deadline(), self.outputs.deadline(now), self.modules.deadline(now)];
        deadlines.into_iter().flatten().min().map(|first| first.saturating_duration_since(now))
    }
}
