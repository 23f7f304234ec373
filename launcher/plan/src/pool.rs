//! The hosts that a run may use.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use crate::diagnostic::quoted;
use crate::limits::MODULES;

/// The index of the console, the host where `prun` runs, in a pool and in a plan.
pub const CONSOLE: usize = 0;

/// Where a port belongs.
pub(crate) const PORT_ADVICE: &str = "ssh takes a host's port from `Port` in ~/.ssh/config";

/// One machine. The launcher fills in the last four fields as it learns them, and plans again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Host {
    /// What messages call it.
    pub name: String,
    /// What to connect to: an IP address, or a name for ssh or Slurm to resolve.
    pub address: String,
    /// The user to log in as, if not the default.
    pub login: Option<String>,
    /// A tag shared by hosts that see the same files.
    pub filesystem: Option<String>,
    /// The component of a heterogeneous Slurm job that has it. `srun` must be told.
    pub het_group: Option<usize>,
    /// Set if a scheduler has allotted it.
    pub allotment: Option<Allotment>,
    /// Its cores. Until they are known, [`Slots::Cores`] counts as one slot.
    pub cores: Option<usize>,
    /// How many workers it has the cores and GPUs for, if the user has said what each takes.
    pub shares: Option<usize>,
    /// The most slave copies that it may get.
    pub max_workers: Option<usize>,
    /// Whether to leave it out.
    pub down: bool,
}

/// What a job has on one of its hosts, besides cores. By default, workers divide all of it evenly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allotment {
    /// The cores that the job has asked for with each task.
    pub cores_per_task: Option<usize>,
    /// The same for GPUs.
    pub gpus_per_task: Option<usize>,
    /// Whether it has asked that every task see all the host's GPUs.
    pub pools_gpus: bool,
    /// The numbers of its GPUs there, from a scheduler that lists them.
    pub gpu_numbers: Vec<u32>,
    /// Its memory there.
    pub memory_mib: Option<u64>,
    /// What `srun` must be told, to give a step all the job's GPUs there.
    pub step_options: Vec<String>,
}

impl Host {
    /// A host that is reached by its name.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), address: name.into(), ..Self::default() }
    }

    /// Whether `name` is its address, its name or its short name, in any letter case.
    pub fn is_called(&self, name: &str) -> bool {
        [&self.address, &self.name, short_name(&self.name)]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// How many slots a host offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slots {
    /// This many.
    Count(usize),
    /// One for each core.
    Cores,
}

impl FromStr for Slots {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(count @ 1..=MODULES) => Ok(Self::Count(count)),
            _ if text.eq_ignore_ascii_case("cores") => Ok(Self::Cores),
            _ => Err(format!(
                "expected a number from 1 to {MODULES} or `cores`, found {}",
                quoted(text)
            )),
        }
    }
}

impl fmt::Display for Slots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Cores => f.write_str("cores"),
        }
    }
}

/// Where a pool came from, which decides how its hosts are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// This machine alone.
    Local,
    /// A hosts file.
    HostsFile,
    /// A Slurm allocation.
    Slurm,
    /// One of OpenPBS, PBS Professional or Torque.
    Pbs,
    /// One of LSF.
    Lsf,
    /// One of Grid Engine.
    GridEngine,
}

impl Origin {
    /// The name of the scheduler, if the pool is an allocation.
    pub fn scheduler(self) -> Option<&'static str> {
        self.names().map(|names| names.0)
    }

    /// That scheduler's command for starting a task on another of the job's hosts.
    pub fn remote_command(self) -> Option<&'static str> {
        self.names().map(|names| names.1)
    }

    fn names(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Local | Self::HostsFile => None,
            Self::Slurm => Some(("Slurm", "srun")),
            Self::Pbs => Some(("PBS", "pbs_tmrsh")),
            Self::Lsf => Some(("LSF", "blaunch")),
            Self::GridEngine => Some(("Grid Engine", "qrsh")),
        }
    }
}

/// Hosts and their slots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    /// Where it came from.
    pub origin: Origin,
    /// Each distinct host. The first is the console, even if that offers no slot.
    pub hosts: Vec<Host>,
    /// An index into `hosts` and its slots, for each line in order.
    pub lines: Vec<(usize, Slots)>,
}

impl Pool {
    /// This machine, with a slot for each core.
    pub fn local(hostname: &str, cores: usize) -> Self {
        Self {
            origin: Origin::Local,
            hosts: vec![Self::console(hostname, cores)],
            lines: vec![(CONSOLE, Slots::Cores)],
        }
    }

    /// This machine as a host, for when no line names it.
    pub fn console(hostname: &str, cores: usize) -> Host {
        Host { address: "localhost".into(), cores: Some(cores), ..Host::named(hostname) }
    }

    /// Lines with one address, login and component are one host.
    /// The first host for which `is_console` holds takes the place of `console`.
    pub fn new(
        origin: Origin,
        console: Host,
        lines: impl IntoIterator<Item = (Host, Slots)>,
        mut is_console: impl FnMut(&Host) -> bool,
    ) -> Self {
        let mut pool = Self { origin, hosts: vec![console], lines: Vec::new() };
        let mut known = HashMap::new();
        let mut console_found = false;
        for (host, slots) in lines {
            let key = (host.address.to_ascii_lowercase(), host.login.clone(), host.het_group);
            let index = *known.entry(key).or_insert_with(|| {
                if console_found || !is_console(&host) {
                    pool.hosts.push(host);
                    return pool.hosts.len() - 1;
                }
                console_found = true;
                pool.hosts[CONSOLE] =
                    Host { cores: host.cores.or(pool.hosts[CONSOLE].cores), ..host };
                CONSOLE
            });
            pool.lines.push((index, slots));
        }
        pool
    }

    /// A warning of the first line whose count is far above its host's cores, as in `node1:2222`.
    pub fn likely_port(&self) -> Option<String> {
        /// ssh's own, and the least count that is taken for one.
        const PORT: usize = 22;
        let mut lines = self.lines.iter().filter(|_| self.origin == Origin::HostsFile);
        lines.find_map(|&(host, slots)| {
            let (host, Slots::Count(count)) = (&self.hosts[host], slots) else { return None };
            let is_likely = match host.cores {
                Some(cores) if count == PORT => count > cores,
                Some(cores) => count > PORT.max(4 * cores),
                None => count > 1000,
            };
            let has = host
                .cores
                .map(|cores| format!(", and it has cores for {cores}"))
                .unwrap_or_default();
            let name = quoted(&host.name);
            is_likely.then(|| {
                format!("a line gives {name} {count} slots{has}. Is {count} a port? {PORT_ADVICE}")
            })
        })
    }
}

/// A name less its domain. An address has no shorter form.
pub(crate) fn short_name(name: &str) -> &str {
    match name.split_once('.') {
        Some((short, _)) if name.parse::<std::net::IpAddr>().is_err() => short,
        _ => name,
    }
}
