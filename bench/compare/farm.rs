//! The farm of `c/farm.h`, on each system.

use std::process::Command;

use anyhow::{Context, Result, bail};
use nix::unistd::Pid;

use crate::child::{Child, Figures, run};
use crate::cluster::Way;
use crate::csl::chain;
use crate::lab::Lab;
use crate::observe;
use crate::payload::SMALL;
use crate::peers::mpi::{Installation, Transport};
use crate::peers::redis::Flavour::{self, Redis, RedisOnDisk};
use crate::peers::zeromq::{self, Processes};

/// Flags of the compiler, for the tasks in flight with each worker. Our farm has a whole wave
/// outstanding unless it is given one.
pub const SINGLY: &[&str] = &["-DIN_FLIGHT=1"];
pub const WINDOW: &[&str] = &["-DIN_FLIGHT=16"];
pub const BY_HAND: &[&str] = &["-DPER_MESSAGE=16", "-DIN_FLIGHT=2"];

#[derive(Clone, Copy)]
pub enum System {
    Synergy(&'static [&'static str]),
    RedisCalls,
    RedisPipelined(&'static [&'static str]),
    /// The same, with its append-only file.
    RedisLogged(&'static [&'static str]),
    Mpi(Installation, Transport, &'static [&'static str]),
    ZeroMq,
    /// The same tasks in one process.
    Sequential,
}

/// The arguments and macros of `c/farm.h`.
#[derive(Clone, Copy)]
pub struct Farm {
    pub mode: &'static str,
    pub workers: usize,
    pub wave: usize,
    pub milliseconds: usize,
    pub task_size: usize,
    /// Flags of the compiler, for whichever system runs it.
    pub defines: &'static [&'static str],
}

/// What a row calls some tasks, and their farm.
pub type Tasks = (&'static str, fn(&Lab) -> Farm);

/// The two farms on which the cost of looking on is measured.
pub const EMPTY: Tasks = ("Empty tasks", |lab| Farm::new(lab, "rate", 2));
pub const SHORT: Tasks = ("Steps of work, in tasks of 100 µs", |lab| Farm::steady(lab, 2));

impl Farm {
    pub fn new(lab: &Lab, mode: &'static str, workers: usize) -> Self {
        let (wave, milliseconds) = (lab.size(10_000, 100), lab.size(200, 0));
        Self { mode, workers, wave, milliseconds, task_size: SMALL, defines: &[] }
    }

    /// Tasks of 100 µs, in waves that are long beside the wait for their last task.
    pub fn steady(lab: &Lab, workers: usize) -> Self {
        Self { wave: workers * lab.size(2000, 10), ..Self::new(lab, "steady", workers) }
    }

    /// Calls `build` with all the flags of the compiler: the farm's, and those of its system.
    fn compile<T>(self, defines: &[&str], build: impl FnOnce(&[&str]) -> T) -> T {
        let size = format!("-DTASK_SIZE={}", self.task_size);
        build(&[&[size.as_str()], self.defines, defines].concat())
    }

    pub fn args(self, role: &str) -> String {
        let Self { mode, workers, wave, milliseconds, .. } = self;
        format!("{role} {mode} {workers} {wave} {milliseconds}e-3")
    }

    /// Our program's name, and the chain of CSL that runs it.
    pub fn application(self, lab: &Lab) -> Result<(String, String)> {
        let program = self.compile(&[], |flags| lab.cc_with(&["farm", "queue_space"], flags))?;
        let chain = chain(&program, |role| self.args(role));
        Ok((program, chain))
    }

    pub fn prun(self, lab: &Lab, flags: &[&str]) -> Result<Command> {
        let mut command = lab.prun_with(&self.application(lab)?.1, flags)?;
        command.args(["-n", &self.workers.to_string()]);
        Ok(command)
    }

    /// The command that spreads our workers evenly over `hosts` other hosts. `variables` are for
    /// its environment.
    pub fn prun_across(
        self,
        lab: &Lab,
        hosts: usize,
        flags: &[&str],
        variables: &[&str],
    ) -> Result<Command> {
        let (application, places) = (self.application(lab)?, (hosts, self.workers / hosts));
        let mut command =
            lab.cluster(hosts)?.prun_with(lab, &application, places, Way::Ssh, variables)?;
        command.args(flags).args(["-n", &self.workers.to_string()]);
        Ok(command)
    }

    /// Runs it on this machine.
    pub fn run(self, lab: &Lab, system: System) -> Result<Figures> {
        let redis = |flavour: Flavour, sources, defines| {
            let (master, worker) = (self.args("master"), self.args("worker"));
            let mut clients = vec![master.as_str()];
            clients.resize(1 + self.workers, &worker);
            flavour.run_with(lab, sources, defines, &clients)
        };
        match system {
            System::Synergy(flags) => run(self.prun(lab, flags)?),
            System::RedisCalls => redis(Redis, &["farm", "queue_redis"], &[]),
            System::RedisPipelined(defines) => redis(Redis, &["farm_redis"], defines),
            System::RedisLogged(defines) => redis(RedisOnDisk, &["farm_redis"], defines),
            System::Mpi(mpi, transport, defines) => self.on_mpi(lab, mpi, defines, |program| {
                mpi.here(lab, program, 1 + self.workers, transport)
            }),
            System::ZeroMq => self.on_zeromq(lab, |processes| processes.here(lab)),
            System::Sequential => {
                let build = |flags: &[&str]| lab.build(lab.command("cc"), &["farm_alone"], flags);
                run(lab.program(&self.compile(&[], build)?, &self.args("master")))
            }
        }
    }

    /// Runs it with the master on the console, and the workers spread over `hosts` other hosts.
    pub fn run_across(self, lab: &Lab, system: System, hosts: usize) -> Result<Figures> {
        let cluster = lab.cluster(hosts)?;
        match system {
            System::Synergy(flags) => run(self.prun_across(lab, hosts, flags, &[])?),
            System::Mpi(mpi, Transport::Tcp, defines) => {
                self.on_mpi(lab, mpi, defines, |program| {
                    mpi.across(lab, &cluster, program, (hosts, self.workers / hosts))
                })
            }
            System::ZeroMq => {
                self.on_zeromq(lab, |processes| processes.across(lab, &cluster, hosts))
            }
            _ => bail!("this farm runs on one host only"),
        }
    }

    fn on_mpi(
        self,
        lab: &Lab,
        mpi: Installation,
        defines: &[&str],
        mpirun: impl FnOnce(&str) -> Result<Command>,
    ) -> Result<Figures> {
        let mut command =
            mpirun(&self.compile(defines, |flags| mpi.build(lab, "farm_mpi", flags))?)?;
        command.args(self.args("any").split(' '));
        run(command)
    }

    fn on_zeromq(
        self,
        lab: &Lab,
        run: impl FnOnce(Processes) -> Result<Figures>,
    ) -> Result<Figures> {
        let program = &self.compile(&[], |flags| zeromq::build(lab, flags))?;
        let (master, worker) = (&self.args("master"), &self.args("worker"));
        run(Processes { program, master, worker, workers: self.workers })
    }
}

/// Follows a farm that has checkpoints. It adds the figure `cpu`, what the home daemon spent on
/// each task, and those of `idle`, which runs while every worker waits.
pub fn watch(prun: &mut Command, idle: impl FnOnce(Pid) -> Result<Figures>) -> Result<Figures> {
    let mut prun = Child::start(prun)?;
    let daemon_cpu = |prun| observe::cpu_seconds(observe::daemon(prun)?);
    let (mut figures, before) = prun.at_checkpoint(|prun| Ok((idle(prun)?, daemon_cpu(prun)?)))?;
    let spent = prun.at_checkpoint(daemon_cpu)? - before;
    figures.extend(prun.figures()?);
    figures.insert("cpu".into(), spent / figures.get("tasks").context("no tasks were counted")?);
    Ok(figures)
}
