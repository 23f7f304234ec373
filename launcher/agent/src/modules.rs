//! Starting and signalling the host's modules.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use mio::Registry;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgid};
use sng_wire::page::{self, Pages, Place};
use sng_wire::ticket;

use crate::binding::Binding;
use crate::groups::{Groups, Held};
use crate::input::Input;
use crate::leftovers::Signs;
use crate::limits::STARTS_PER_TURN;
use crate::output::Outputs;
use crate::protocol::{Ending, Launch, Leftover, Report, Source, Stream};
use crate::{descendants, sys};

/// What all of a host's modules start with.
#[derive(Default)]
pub struct Surroundings {
    pub programs: Vec<PathBuf>,
    pub directory: OsString,
    pub environment: Vec<(OsString, OsString)>,
    /// The user's limits, not our raised ones: `select` breaks on high descriptors.
    pub open_files: Option<(u64, u64)>,
    /// How many modules there are.
    pub count: usize,
    pub grace: Duration,
    /// The file objects that are on this host.
    pub files: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Modules {
    pub surroundings: Surroundings,
    pub binding: Binding,
    pub input: Input,
    waiting: VecDeque<Launch>,
    running: HashMap<Pid, u32>,
    groups: Groups,
    pages: Pages,
    /// By module. A replacement takes over its predecessor's.
    places: HashMap<u32, Place>,
    /// The modules whose files others wait to read.
    awaited: HashSet<u32>,
    /// The end of the grace period of the last to end.
    grace_ends: Option<Instant>,
    suspended: Option<Instant>,
    stopping: bool,
}

impl Modules {
    pub fn enqueue(&mut self, launch: Launch) {
        self.waiting.push_back(launch);
    }

    fn can_start(&self) -> bool {
        !self.waiting.is_empty() && (self.stopping || self.suspended.is_none())
    }

    pub fn all_ended(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty() && !self.groups.holds_any()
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
                    self.awaited.extend(launch.has_readers.then_some(launch.module));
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
        let page = self.page_for(launch);
        let Surroundings { programs, directory, environment, open_files, .. } = &self.surroundings;
        let program = programs.get(launch.program).ok_or(ErrorKind::InvalidInput)?;
        let stdin =
            if launch.takes_input { self.input.open(registry)?.into() } else { Stdio::null() };
        let mut output =
            |stream| outputs.open(registry, Source::Module(launch.module), stream, launch.prompts);
        let mut command = Command::new(program);
        command.args(&launch.args).current_dir(directory);
        command.env_clear().envs(environment.iter().cloned());
        command.env("PWD", directory).env(ticket::VARIABLE, &launch.ticket);
        command.env(page::VARIABLE, page.unwrap_or_default());
        command.stdin(stdin).stdout(output(Stream::Out)?).stderr(output(Stream::Err)?);
        sys::pin(&mut command, self.binding.cpu(Source::Module(launch.module)))?;
        sys::spawn(command, *open_files).map_err(|error| {
            let hint = match error.kind() {
                ErrorKind::NotFound if program.exists() => "its interpreter is missing: ",
                ErrorKind::WouldBlock => "too many processes (ulimit -u): ",
                _ => "",
            };
            io::Error::other(format!("{}: {hint}{error}", program.display()))
        })
    }

    /// The address of the module's page. It can do without one.
    fn page_for(&mut self, launch: &Launch) -> Option<String> {
        if !self.places.contains_key(&launch.module) {
            let place = self.pages.add(launch.pipe_ends, self.surroundings.count).ok()?;
            self.places.insert(launch.module, place);
        }
        self.places.get(&launch.module).map(Place::address)
    }

    /// Time that is spent suspended is not taken from the grace period.
    pub fn suspend(&mut self, suspends: bool) {
        if let Some(since) = std::mem::replace(&mut self.suspended, suspends.then(Instant::now)) {
            self.groups.postpone(since.elapsed());
            self.grace_ends = self.grace_ends.map(|end| end + since.elapsed());
        }
        self.signal(if suspends { Signal::SIGSTOP } else { Signal::SIGCONT });
    }

    pub fn stop(&mut self, signal: Signal) {
        self.stopping = true;
        self.signal(signal);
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
        self.groups.alive().iter().for_each(|&group| _ = killpg(group, signal));
    }

    /// In a run that is stopping, asks those of `orphans` to end that have left their module's group.
    pub fn stop_strays(&self, orphans: &[Pid]) {
        let is_asked = |pid| getpgid(Some(pid)).is_ok_and(|it| self.groups.alive().contains(&it));
        for &pid in orphans.iter().filter(|&&pid| self.stopping && !is_asked(pid)) {
            descendants::signal(pid, Signal::SIGTERM);
        }
    }

    /// Takes note of a child's end, if it was a module.
    pub fn ended(&mut self, pid: Pid, status: ExitStatus, reports: &mut Vec<Report>) {
        let Some(module) = self.running.remove(&pid) else { return };
        let (ending, deadline) = (Ending::from(status), Instant::now() + self.surroundings.grace);
        self.grace_ends = Some(deadline);
        let lives_on = self.groups.adopt(pid);
        match status.code().filter(|_| lives_on && ending.is_success()) {
            Some(status) => self.groups.hold(Held { group: pid, module, status, deadline }),
            None => self.report_end(module, ending, reports),
        }
    }

    /// Reports the ends that have waited long enough for the modules' other processes.
    pub fn release(&mut self, now: Instant, reports: &mut Vec<Report>) {
        let (stopping, is_suspended) = (self.stopping, self.suspended.is_some());
        let is_due = |held: &Held| stopping || !is_suspended && held.deadline <= now;
        let released = self.groups.release(is_due);
        if !stopping {
            reports.extend(self.work_in_hand(&released));
        }
        for Held { module, status, .. } in released {
            self.report_end(module, Ending::Exited(status), reports);
        }
    }

    /// A loss for each process of these modules that is at work as their readers are about to start.
    fn work_in_hand(&self, ended: &[Held]) -> Vec<Report> {
        let awaited = ended.iter().filter(|it| self.awaited.contains(&it.module));
        let awaited = HashMap::<_, _>::from_iter(awaited.map(|it| (it.group, it.module)));
        let module_of = |pid| awaited.get(&getpgid(Some(pid)).ok()?).copied();
        let mut members = if awaited.is_empty() { Vec::new() } else { descendants::children() };
        members.retain(|&pid| module_of(pid).is_some());
        let loss = |(pid, Leftover { command, unfinished })| {
            let text = format!(
                "left {command:?} behind, which {} at the end of the grace period; `--grace` gives \
                 it longer",
                unfinished?
            );
            Some(Report::Lost(module_of(pid)?, text))
        };
        self.signs().describe(members).into_iter().filter_map(loss).collect()
    }

    /// A loss must keep a module's readers from starting, but not take the blame for its crash.
    fn report_end(&self, module: u32, ending: Ending, reports: &mut Vec<Report>) {
        let at = reports.len() + usize::from(!ending.is_success());
        reports.push(Report::Ended { module, ending, asked: self.stopping });
        if let Some(text) = self.places.get(&module).and_then(Place::take_loss) {
            reports.insert(at, Report::Lost(module, text));
        }
    }

    /// The losses that processes have noted after their module's end.
    pub fn late_losses(&self) -> impl Iterator<Item = Report> {
        let loss =
            |(&module, place): (&u32, &Place)| Some(Report::Lost(module, place.take_loss()?));
        self.places.iter().filter_map(loss)
    }

    pub fn signs(&self) -> Signs<'_> {
        let Surroundings { grace, files, .. } = &self.surroundings;
        Signs { recently: *grace / 2, files, input: self.input.inode }
    }

    /// When what the modules have left behind is to be killed. It is `None` while they are suspended.
    pub fn grace_ends(&self, now: Instant) -> Option<Instant> {
        self.suspended.is_none().then(|| self.grace_ends.unwrap_or(now))
    }

    /// When [`Self::start`] or [`Self::release`] next has work that no event will announce.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        match self.can_start() || self.stopping && self.groups.holds_any() {
            true => Some(now),
            false => self.groups.next_look(now).filter(|_| self.suspended.is_none()),
        }
    }
}
