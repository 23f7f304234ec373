//! Starting and signalling the host's modules.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use mio::Registry;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid};
use sng_wire::ticket;

use crate::binding::Binding;
use crate::input::Input;
use crate::limits::STARTS_PER_TURN;
use crate::output::Outputs;
use crate::protocol::{Ending, Launch, Report, Source, Stream};
use crate::sys;

/// What all of a host's modules start with.
#[derive(Default)]
pub struct Surroundings {
    pub programs: Vec<PathBuf>,
    pub directory: OsString,
    pub environment: Vec<(OsString, OsString)>,
    /// The user's limits, not our raised ones: `select` breaks on high descriptors.
    pub open_files: Option<(u64, u64)>,
}

#[derive(Default)]
pub struct Modules {
    pub surroundings: Surroundings,
    pub binding: Binding,
    pub input: Input,
    waiting: VecDeque<Launch>,
    running: HashMap<Pid, u32>,
    suspended: bool,
    stopping: bool,
}

impl Modules {
    pub fn enqueue(&mut self, launch: Launch) {
        self.waiting.push_back(launch);
    }

    pub fn can_start(&self) -> bool {
        !self.waiting.is_empty() && (self.stopping || !self.suspended)
    }

    pub fn all_ended(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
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
        let Surroundings { programs, directory, environment, open_files } = &self.surroundings;
        let program = programs.get(launch.program).ok_or(ErrorKind::InvalidInput)?;
        let stdin =
            if launch.takes_input { self.input.open(registry)?.into() } else { Stdio::null() };
        let mut output =
            |stream| outputs.open(registry, Source::Module(launch.module), stream, launch.prompts);
        let mut command = Command::new(program);
        command.args(&launch.args).current_dir(directory);
        command.env_clear().envs(environment.iter().cloned());
        command.env("PWD", directory).env(ticket::VARIABLE, &launch.ticket);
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

    pub fn suspend(&mut self, suspended: bool) {
        self.suspended = suspended;
        self.signal(if suspended { Signal::SIGSTOP } else { Signal::SIGCONT });
    }

    pub fn stop(&mut self, signal: Signal) {
        self.stopping = true;
        self.signal(signal);
        // A stopped process would not act on it.
        self.suspend(false);
    }

    pub fn kill(&self, module: u32) {
        for (&pid, _) in self.running.iter().filter(|(_, running)| **running == module) {
            let _ = killpg(pid, Signal::SIGKILL);
            let _ = kill(pid, Signal::SIGKILL);
        }
    }

    fn signal(&self, signal: Signal) {
        for &pid in self.running.keys() {
            let _ = killpg(pid, signal);
            if getpgid(Some(pid)) != Ok(pid) {
                let _ = kill(pid, signal);
            }
        }
    }

    /// Takes note of a child's end, if it was a module.
    pub fn ended(&mut self, pid: Pid, status: ExitStatus, reports: &mut Vec<Report>) {
        if let Some(module) = self.running.remove(&pid) {
            reports.push(Report::Ended { module, ending: status.into(), asked: self.stopping });
        }
    }
}
