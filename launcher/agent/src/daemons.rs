//! The host's daemons and their control sockets.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitStatus};

use mio::{Interest, Registry};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sng_wire::control;

use crate::binding::{Binding, Part};
use crate::channel::{Outbox, receive};
use crate::limits::{FINISH_TIME, FRAME_BYTES};
use crate::output::Outputs;
use crate::protocol::{self, Report, Source, Stream};
use crate::watch::{CONTROL, watch};
use crate::{dispositions, sys};

struct Daemon {
    identity: u32,
    name: &'static str,
    pid: Pid,
    socket: File,
    received: Vec<u8>,
    outbox: Outbox,
    /// Orders wait here until it is ready.
    held: Option<Vec<u8>>,
    /// It has said that it exits.
    leaving: bool,
}

/// The daemons that are still running.
#[derive(Default)]
pub struct Daemons(Vec<Daemon>);

impl Daemons {
    pub fn start(
        &mut self,
        daemon: protocol::Daemon,
        binding: &Binding,
        registry: &Registry,
        outputs: &mut Outputs,
    ) -> io::Result<()> {
        let (identity, name) = (daemon.setup.identity, daemon.kind.name());
        let (ours, theirs) = UnixStream::pair()?;
        let socket = watch(registry, ours, CONTROL, Interest::READABLE | Interest::WRITABLE)?;
        let log = outputs.open(registry, Source::Daemon(identity), Stream::Err, None)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args([name, "--managed"]).stdin(OwnedFd::from(theirs));
        command.stdout(log.try_clone()?).stderr(log);
        sys::pin(&mut command, binding.cpus(Part::Daemon, self.0.len()))?;
        let pid = sys::spawn(command, Vec::new(), dispositions::for_daemon())?;
        let (received, held, mut outbox) = (Vec::new(), Some(Vec::new()), Outbox::default());
        outbox.push(&control::line(&daemon.setup));
        self.0.push(Daemon { identity, name, pid, socket, received, outbox, held, leaving: false });
        Ok(())
    }

    pub fn order(&mut self, identity: u32, order: &control::Order) {
        if let Some(daemon) = self.0.iter_mut().find(|daemon| daemon.identity == identity) {
            daemon.order(order);
        }
    }

    pub fn order_all(&mut self, order: &control::Order) {
        for daemon in &mut self.0 {
            daemon.order(order);
        }
    }

    /// Kills those that have not finished in time.
    pub fn give_up(&mut self, reports: &mut Vec<Report>) {
        for daemon in &mut self.0 {
            let problem = format!("did not finish in {} s", FINISH_TIME.as_secs());
            daemon.abandon(&problem, reports);
        }
    }

    pub fn pids(&self) -> Vec<Pid> {
        self.0.iter().map(|daemon| daemon.pid).collect()
    }

    pub fn all_ended(&self) -> bool {
        self.0.is_empty()
    }

    /// Sends what waits, and passes on what the daemons said.
    pub fn exchange(&mut self, reports: &mut Vec<Report>) {
        for daemon in &mut self.0 {
            if let Err(problem) = daemon.hear(reports) {
                daemon.abandon(problem, reports);
            }
            // A broken socket means a dead daemon, which its exit status describes better.
            let _ = daemon.outbox.send(&daemon.socket);
        }
    }

    /// Takes note of a child's end, if it was a daemon.
    pub fn ended(&mut self, pid: Pid, status: ExitStatus, reports: &mut Vec<Report>) {
        for mut daemon in self.0.extract_if(.., |daemon| daemon.pid == pid) {
            while daemon.hear(reports).is_err() {}
            if !daemon.leaving {
                reports.push(Report::DaemonDied(daemon.identity, status.into()));
            }
        }
    }
}

impl Daemon {
    fn order(&mut self, order: &control::Order) {
        match &mut self.held {
            Some(held) => held.extend(control::line(order)),
            None => self.outbox.push(&control::line(order)),
        }
    }

    fn hear(&mut self, reports: &mut Vec<Report>) -> Result<(), &'static str> {
        receive(&self.socket, &mut self.received);
        while let Some(end) = self.received.iter().position(|&byte| byte == b'\n') {
            let line: Vec<u8> = self.received.drain(..=end).collect();
            let report = serde_json::from_slice(&line).map_err(|_| "sent a damaged report")?;
            match report {
                control::Report::Ready(_) => {
                    self.outbox.push(&self.held.take().unwrap_or_default())
                }
                control::Report::Failed(_) | control::Report::Finished(_) => self.leaving = true,
                _ => {}
            }
            reports.push(Report::Daemon(self.identity, report));
        }
        if self.received.len() > FRAME_BYTES {
            self.received.clear();
            return Err("sent an overlong report");
        }
        Ok(())
    }

    fn abandon(&mut self, problem: &str, reports: &mut Vec<Report>) {
        let _ = kill(self.pid, Signal::SIGKILL);
        if !std::mem::replace(&mut self.leaving, true) {
            let fault = control::Report::Fault(format!("{} {problem}", self.name));
            reports.push(Report::Daemon(self.identity, fault));
        }
    }
}
