//! Starting and signalling the host's modules.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use mio::Registry;
use nix::sys::signal::{Signal, killpg};
use nix::sys::stat::fstat;
use nix::unistd::{Pid, getpgid};
use sng_shm::page;
use sng_wire::journal::marks;
use sng_wire::ticket;

use crate::endings::Endings;
use crate::input::Input;
use crate::leftovers::Signs;
use crate::limits::{SPREAD_TIME, STARTS_PER_TURN};
use crate::output::Outputs;
use crate::pinned::Pinned;
use crate::protocol::{COMMAND_VARIABLE, Ending, Launch, Report, Source, Stream};
use crate::shares::Shares;
use crate::ulimits::Limit;
use crate::{descendants, dispositions, sys};

/// What all of a host's modules start with.
#[derive(Default)]
pub struct Surroundings {
    pub programs: Vec<Pinned>,
    pub directory: OsString,
    pub environment: Vec<(OsString, OsString)>,
    /// The user's limits, where they are not ours.
    pub limits: Vec<Limit>,
    /// How many modules there are.
    pub count: usize,
    pub grace: Duration,
    /// The file objects that are on this host.
    pub files: Vec<PathBuf>,
}

impl Surroundings {
    pub fn signs(&self, input: &Input) -> Signs<'_> {
        Signs { recently: self.grace / 2, files: &self.files, input: input.inode }
    }
}

#[derive(Default)]
pub struct Modules {
    pub surroundings: Surroundings,
    pub shares: Shares,
    pub input: Input,
    pub endings: Endings,
    /// Their host has joined a running run.
    pub are_joiners: bool,
    waiting: VecDeque<Launch>,
    running: HashMap<Pid, u32>,
    /// Those that SIGTERM has killed unasked, each until a time. A scheduler that signals every process
    /// may have yet to reach the agent, and then that was no crash.
    unexplained: VecDeque<(Instant, Pid, u32, ExitStatus)>,
    suspended: Option<Instant>,
    stopping: bool,
}

impl Modules {
    pub fn enqueue(&mut self, launch: Launch) {
        self.waiting.push_back(launch);
    }

    pub fn is_prepared(&self) -> bool {
        !self.surroundings.directory.is_empty()
    }

    fn can_start(&self) -> bool {
        !self.waiting.is_empty() && (self.stopping || self.suspended.is_none())
    }

    pub fn all_ended(&self) -> bool {
        self.waiting.is_empty()
            && self.running.is_empty()
            && self.unexplained.is_empty()
            && !self.endings.holds_any()
    }

    /// The module of each process, unless some have yet to start.
    pub fn all_started(&self) -> Option<&HashMap<Pid, u32>> {
        self.waiting.is_empty().then_some(&self.running)
    }

    /// Starts a few of those that wait.
    pub fn start(&mut self, registry: &Registry, outputs: &mut Outputs, reports: &mut Vec<Report>) {
        for _ in 0..STARTS_PER_TURN {
            let can_start = self.can_start();
            let Some(launch) = self.waiting.pop_front_if(|_| can_start) else { return };
            match self.spawn(&launch, registry, outputs) {
                Ok(pid) => {
                    self.running.insert(pid, launch.module);
                    let pid = pid.as_raw().cast_unsigned();
                    reports.push(Report::Started { module: launch.module, pid });
                }
                Err(error) => {
                    let ending = Ending::NotStarted(error.to_string());
                    let (module, asked) = (launch.module, self.stopping);
                    reports.push(Report::Ended { module, ending, asked });
                }
            }
        }
    }

    fn spawn(
        &mut self,
        launch: &Launch,
        registry: &Registry,
        outputs: &mut Outputs,
    ) -> io::Result<Pid> {
        if self.stopping {
            return Err(io::Error::other("the run is stopping"));
        }
        let page = self.endings.expect(launch, self.surroundings.count);
        let Surroundings { programs, directory, environment, limits, .. } = &mut self.surroundings;
        let mut variables = Vec::new();
        if let Some(index) = launch.command {
            let pinned = programs.get_mut(index).ok_or(ErrorKind::InvalidInput)?;
            variables.push((COMMAND_VARIABLE.into(), pinned.file()?.into()));
            variables.extend(pinned.variable.clone());
        }
        let pinned = programs.get_mut(launch.program).ok_or(ErrorKind::InvalidInput)?;
        let program = pinned.file()?;
        let stdin = if launch.takes_input {
            self.input.open(launch.module, registry)?.into()
        } else {
            Stdio::null()
        };
        let mut output =
            |stream| outputs.open(registry, Source::Module(launch.module), stream, Some(launch));
        let (out, err) = (output(Stream::Out)?, output(Stream::Err)?);
        let mut command = Command::new(&program);
        command.arg0(&pinned.path).args(&launch.args).current_dir(&*directory);
        command.env_clear().envs(environment.iter().chain(&pinned.variable).cloned());
        command.envs(variables);
        command.env("PWD", directory).env(ticket::VARIABLE, &launch.ticket);
        command.env(page::VARIABLE, page.unwrap_or_default());
        match &launch.tag {
            Some(tag) => {
                let (out, err) = (fstat(&out)?.st_ino, fstat(&err)?.st_ino);
                command.env(marks::VARIABLE, format!("{tag} {out} {err}"))
            }
            None => command.env_remove(marks::VARIABLE),
        };
        command.stdin(stdin).stdout(out).stderr(err);
        self.shares.give(launch, &mut command)?;
        match self.are_joiners {
            true => command.env(ticket::GUEST_VARIABLE, "1"),
            false => command.env_remove(ticket::GUEST_VARIABLE),
        };
        let ignored = dispositions::for_module(&program, limits);
        let pid = sys::spawn(command, limits.clone(), ignored).map_err(|error| {
            let hint = match error.kind() {
                ErrorKind::NotFound if program.exists() => "its interpreter is missing: ",
                ErrorKind::WouldBlock => "too many processes (ulimit -u): ",
                _ => "",
            };
            io::Error::other(format!("{}: {hint}{error}", program.display()))
        })?;
        pinned.confirm(&program).inspect_err(|_| _ = descendants::signal(pid, Signal::SIGKILL))?;
        Ok(pid)
    }

    /// Time that is spent suspended is not taken from the grace period.
    pub fn suspend(&mut self, suspends: bool) {
        if let Some(since) = std::mem::replace(&mut self.suspended, suspends.then(Instant::now)) {
            self.endings.postpone(since.elapsed());
        }
        self.signal(if suspends { Signal::SIGSTOP } else { Signal::SIGCONT });
    }

    /// Starts no more of them, and takes every end for one that was asked for.
    pub fn stop(&mut self, signal: Option<Signal>) {
        self.stopping = true;
        self.explain(Instant::now() + SPREAD_TIME);
        signal.into_iter().for_each(|signal| self.signal(signal));
        // A stopped process would not act on it.
        self.suspend(false);
    }

    pub fn kill(&self, module: u32) {
        for (&pid, _) in self.running.iter().filter(|(_, running)| **running == module) {
            descendants::signal(pid, Signal::SIGKILL);
        }
    }

    fn signal(&self, signal: Signal) {
        self.running.keys().for_each(|&pid| _ = descendants::signal(pid, signal));
        self.endings.groups().iter().for_each(|&group| _ = killpg(group, signal));
    }

    /// In a run that is stopping, asks those of `orphans` to end that have left their module's group.
    pub fn stop_strays(&self, orphans: &[Pid]) {
        let is_asked = |pid| getpgid(Some(pid)).is_ok_and(|it| self.endings.groups().contains(&it));
        for &pid in orphans.iter().filter(|&&pid| self.stopping && !is_asked(pid)) {
            descendants::signal(pid, Signal::SIGTERM);
        }
    }

    /// Takes note of a child's end, if it was a module.
    pub fn ended(&mut self, pid: Pid, status: ExitStatus) {
        let Some(module) = self.running.remove(&pid) else { return };
        if status.signal() == Some(Signal::SIGTERM as i32) && !self.stopping {
            self.unexplained.push_back((Instant::now() + SPREAD_TIME, pid, module, status));
        } else {
            self.endings.exited(pid, module, status, self.surroundings.grace, self.stopping);
        }
    }

    fn explain(&mut self, until: Instant) {
        while let Some((_, pid, module, status)) = self.unexplained.pop_front_if(|it| it.0 <= until)
        {
            self.endings.exited(pid, module, status, self.surroundings.grace, self.stopping);
        }
    }

    /// Reports the ends that are due. The clock stands still while the modules are suspended.
    pub fn report_ends(&mut self, now: Instant, outputs: &mut Outputs, reports: &mut Vec<Report>) {
        self.explain(now);
        let (signs, mut ends) = (self.surroundings.signs(&self.input), Vec::new());
        let clock = self.suspended.unwrap_or(now);
        for dead in self.endings.release(clock, self.stopping, &signs, &mut ends) {
            outputs.close(dead, now, reports);
            if self.input.module == Some(dead) {
                self.input.close();
            }
        }
        reports.extend(ends);
    }

    /// When what the modules have left behind is to be killed. It is `None` while they are suspended.
    pub fn grace_ends(&self, now: Instant) -> Option<Instant> {
        self.suspended.is_none().then(|| self.endings.grace_ends().unwrap_or(now))
    }

    /// When there is next work that no event will announce.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let next_look = self.endings.next_look(now).filter(|_| self.suspended.is_none());
        let explained = self.unexplained.front().map(|it| it.0);
        [self.can_start().then_some(now), next_look, explained].into_iter().flatten().min()
    }
}
