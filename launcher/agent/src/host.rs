//! The agent's event loop.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use nix::sys::signalfd::SignalFd;

use crate::channel::{Outbox, receive};
use crate::daemons::Daemons;
use crate::limits::{FINISH_TIME, LINGER_TIME};
use crate::modules::{Modules, Surroundings};
use crate::output::Outputs;
use crate::protocol::{self, Decoder, Order, Preparation, Report};
use crate::sys::{self, Reaped};
use crate::watch::{CONTROL, watch};
use crate::{descendants, programs};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    /// The daemons have until then to finish.
    Finishing(Instant),
    /// What the modules left behind has until then to end.
    Lingering(Instant),
    Draining,
    Done,
}

pub struct Host {
    poll: Poll,
    signals: SignalFd,
    from_launcher: File,
    decoder: Decoder,
    to_launcher: File,
    outbox: Outbox,
    reports: Vec<Report>,
    daemons: Daemons,
    modules: Modules,
    outputs: Outputs,
    phase: Phase,
    hurried: bool,
}

impl Host {
    pub fn new(input: OwnedFd, output: OwnedFd, signals: SignalFd) -> io::Result<Self> {
        let poll = Poll::new()?;
        let registry = poll.registry();
        registry.register(&mut SourceFd(&signals.as_raw_fd()), CONTROL, Interest::READABLE)?;
        let mut outbox = Outbox::default();
        outbox.push(&protocol::greeting());
        Ok(Self {
            from_launcher: watch(registry, input, CONTROL, Interest::READABLE)?,
            to_launcher: watch(registry, output, CONTROL, Interest::WRITABLE)?,
            poll,
            signals,
            decoder: Decoder::default(),
            outbox,
            reports: Vec::new(),
            daemons: Daemons::default(),
            modules: Modules::default(),
            outputs: Outputs::new(),
            phase: Phase::Serving,
            hurried: false,
        })
    }

    /// Runs until the work is done or the launcher is gone.
    pub fn serve(&mut self) -> io::Result<()> {
        let mut events = Events::with_capacity(1024);
        loop {
            let ended = self.collect_children()?;
            // A process's last words go before the news of its end.
            self.outputs.forward(Instant::now(), &mut self.reports);
            self.reports.extend(ended);
            if !self.take_orders()? {
                return Ok(());
            }
            self.daemons.exchange(&mut self.reports);
            self.modules.start(self.poll.registry(), &mut self.outputs, &mut self.reports);
            if self.modules.input.feed() {
                self.reports.push(Report::InputWanted);
            }
            while let Some(next) = self.next_phase(Instant::now()) {
                self.phase = next;
            }
            if self.send_reports().is_err() || self.phase == Phase::Done && self.outbox.is_empty() {
                return Ok(());
            }
            match self.poll.poll(&mut events, self.timeout(Instant::now())) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => events.iter().for_each(|event| self.outputs.readable(event.token())),
            }
        }
    }

    fn collect_children(&mut self) -> io::Result<Vec<Report>> {
        let mut reports = Vec::new();
        while let Some(info) = self.signals.read_signal()? {
            let signal = Signal::try_from(info.ssi_signo.cast_signed())?;
            if signal != Signal::SIGCHLD {
                return Err(io::Error::other(format!("it received {signal}")));
            }
            while let Reaped::Child(pid, status) = sys::reap() {
                self.daemons.ended(pid, status, &mut reports);
                self.modules.ended(pid, status, &mut reports);
            }
        }
        Ok(reports)
    }

    /// Says whether the launcher is still there.
    fn take_orders(&mut self) -> io::Result<bool> {
        let mut bytes = Vec::new();
        if !receive(&self.from_launcher, &mut bytes) {
            return Ok(false);
        }
        self.decoder.feed(&bytes);
        while let Some(order) = self.decoder.message().map_err(io::Error::other)? {
            self.obey(order);
        }
        Ok(true)
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Prepare(preparation) => {
                let result = self.prepare(preparation);
                self.reports.push(result.map_or_else(Report::Refused, Report::Prepared));
            }
            Order::Start(launch) => self.modules.enqueue(launch),
            Order::Input(bytes) => self.modules.input.give(&bytes),
            Order::Credit(cost) => self.outputs.credit(cost),
            Order::Daemon(identity, order) => self.daemons.order(identity, &order),
            Order::Suspend => self.modules.suspend(true),
            Order::Resume => self.modules.suspend(false),
            Order::Terminate => self.modules.stop(Signal::SIGTERM),
            Order::Kill => {
                self.hurried = true;
                self.modules.stop(Signal::SIGKILL);
            }
            Order::KillModule(module) => self.modules.kill(module),
            Order::Finish => {
                self.daemons.finish();
                self.phase = Phase::Finishing(Instant::now() + FINISH_TIME);
            }
        }
    }

    fn prepare(&mut self, preparation: Preparation) -> Result<Vec<OsString>, Vec<String>> {
        let (soft, hard) = raise_open_files()
            .map_err(|error| vec![format!("cannot raise the limit on open files: {error}")])?;
        let home = std::env::home_dir().unwrap_or_else(|| "/".into());
        let programs = programs::check(&preparation, &home, hard)?;
        let Preparation { directory, environment, daemons, .. } = preparation;
        let open_files = Some((soft, hard));
        self.modules.surroundings = Surroundings { programs, directory, environment, open_files };
        for daemon in daemons {
            let name = daemon.kind.name();
            let started =
                self.daemons.start(daemon, &home, self.poll.registry(), &mut self.outputs);
            started.map_err(|error| vec![format!("cannot start {name}: {error}")])?;
        }
        Ok(self.modules.surroundings.programs.iter().map(Into::into).collect())
    }

    fn next_phase(&mut self, now: Instant) -> Option<Phase> {
        match self.phase {
            Phase::Finishing(_) if self.daemons.all_ended() && self.modules.all_ended() => {
                Some(Phase::Lingering(now + LINGER_TIME))
            }
            Phase::Finishing(deadline) if now >= deadline => {
                self.daemons.give_up(&mut self.reports);
                Some(Phase::Finishing(now + FINISH_TIME))
            }
            Phase::Lingering(deadline)
                if self.hurried || now >= deadline || !descendants::any_running() =>
            {
                descendants::kill_all();
                self.outputs.drain();
                Some(Phase::Draining)
            }
            Phase::Draining if self.outputs.all_ended() => {
                self.reports.push(Report::Done);
                Some(Phase::Done)
            }
            _ => None,
        }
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
            Phase::Finishing(deadline) | Phase::Lingering(deadline) => Some(deadline),
            Phase::Serving | Phase::Draining | Phase::Done => None,
        };
        let deadlines =
            [phase, self.outputs.deadline(now), self.modules.can_start().then_some(now)];
        deadlines.into_iter().flatten().min().map(|first| first.saturating_duration_since(now))
    }
}

/// Raises the soft limit to the hard one, for the daemons too, and returns the limits as they were.
fn raise_open_files() -> nix::Result<(u64, u64)> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?;
    Ok((soft, hard))
}
