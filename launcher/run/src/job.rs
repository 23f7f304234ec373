//! What to run, and how.

use std::ffi::OsString;
use std::io;
use std::ops::RangeInclusive;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use sng_agent::Ulimits;
use sng_plan::{Origin, Plan};
use sng_wire::control::Io;

use crate::limits::{CACHE_BYTES, CRASHES, GRACE_TIME};
use crate::{Network, Planning, Share};

/// A plan and its settings. All paths but the staged ones are absolute.
#[derive(Clone, Debug)]
pub struct Job {
    /// The processes and objects.
    pub plan: Plan,
    /// With this, the run plans again once its hosts have answered, and shows that plan's warnings.
    /// Without, a host that is down fails the run.
    pub planning: Option<Planning>,
    /// Decides how other hosts are reached when there is no planning.
    pub origin: Origin,
    /// Where programs are looked for first: beside the CSL file.
    pub program_directory: PathBuf,
    /// Where file objects are, unless the CSL file says otherwise.
    pub file_directory: PathBuf,
    /// Where modules start.
    pub working_directory: PathBuf,
    /// Whether another host that lacks it fails the run. If not, its modules start at home.
    pub working_directory_is_required: bool,
    /// Files and folders that modules must find at these paths from their directory.
    pub staged: Vec<PathBuf>,
    /// Where those paths start on this machine.
    pub staged_directory: PathBuf,
    /// A program that slaves start themselves. It goes to their hosts as their own does, and they find
    /// it by [a variable](sng_agent::protocol::COMMAND_VARIABLE).
    pub command: Option<PathBuf>,
    /// Whether hosts may be added while it runs. It then keeps a copy of all that they are sent.
    pub takes_late_hosts: bool,
    /// Variables that modules get on top of this process's.
    pub environment: Vec<(OsString, OsString)>,
    /// How modules reach the daemons.
    pub transport: Transport,
    /// Whether the spaces of other hosts have branches, so that most calls need no answer.
    pub batch: bool,
    /// Whether links are encrypted. Their two ends prove the secret in any case.
    pub encrypts: bool,
    /// Whether the run is recorded, for [`Outcome::profile`](crate::Outcome::profile).
    pub record: bool,
    /// With this, a module that dies is replaced, which takes a plan with a [home](Plan::home).
    pub recovery: Option<Recovery>,
    /// Whether the plan's objects are spare spaces with one home, which get their names as they are opened.
    pub spare_spaces: bool,
    /// Whether each daemon and module is pinned to its cores.
    pub bind: bool,
    /// What each worker has of its host.
    pub share: Share,
    /// The mask and limits that modules get.
    pub ulimits: Ulimits,
    /// The most bytes that a daemon may hold. `None` is half of what its host or cgroup allows.
    pub memory_limit: Option<u64>,
    /// The I/O driver that daemons must use. `None` prefers io_uring and falls back.
    pub io: Option<Io>,
    /// The `sng` that serves as agent and daemons.
    pub sng: PathBuf,
    /// The TCP ports that daemons may listen on. `0..=0` is any.
    pub ports: RangeInclusive<u16>,
    /// The network between the hosts. `None` takes the first that works.
    pub network: Option<Network>,
    /// How long another host may be silent before it counts as down or lost, if not the defaults.
    pub host_timeout: Option<Duration>,
    /// How long a module that is asked to end, or a process that one leaves behind, has to finish.
    pub grace: Duration,
    /// The size that each other host's cache of programs is kept to.
    pub cache_bytes: u64,
    /// Starts only the objects, for modules that are started by hand. It takes a plan for this
    /// machine alone, and the automatic transport.
    pub debug: bool,
}

/// The settings of `--ft`.
#[derive(Clone, Debug)]
pub struct Recovery {
    /// The run fails when a module has died this many times in a row at one point.
    pub crashes: usize,
    /// A task that computes for longer counts as a crash.
    pub task_time: Option<Duration>,
    /// Whether every worker is declared to keep nothing from one task to the next.
    pub is_stateless: bool,
    /// Whether a worker's status 0 is a crash, as where it calls code that may `exit` by itself.
    pub workers_must_term: bool,
    /// Whether any replacement may put other bytes than its predecessor did.
    pub values_may_differ: bool,
    /// The directory of the run's [`Journal`](crate::Journal). The home must then be the console.
    pub journal: Option<PathBuf>,
}

impl Default for Recovery {
    fn default() -> Self {
        let (task_time, is_stateless, values_may_differ, journal) = Default::default();
        Self {
            crashes: CRASHES.into(),
            workers_must_term: false,
            task_time,
            is_stateless,
            values_may_differ,
            journal,
        }
    }
}

/// How modules reach a daemon on their own host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    /// The fastest way.
    #[default]
    Auto,
    /// As if it were on another host.
    Tcp,
}

impl Job {
    /// A job with the defaults of `sng prun`, for a plan made from the file `csl`.
    pub fn new(plan: Plan, csl: &Path) -> io::Result<Self> {
        let here = std::env::current_dir().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot find the current directory: {error}"))
        })?;
        Ok(Self {
            recovery: plan.home.map(|_| Recovery::default()),
            plan,
            planning: None,
            origin: Origin::HostsFile,
            program_directory: path::absolute(csl)?.parent().unwrap_or(&here).into(),
            file_directory: here.clone(),
            staged: Vec::new(),
            staged_directory: here.clone(),
            command: None,
            takes_late_hosts: false,
            working_directory: here,
            working_directory_is_required: false,
            environment: Vec::new(),
            transport: Transport::Auto,
            batch: false,
            encrypts: true,
            record: false,
            spare_spaces: false,
            bind: false,
            share: Share::default(),
            ulimits: Ulimits::current(),
            memory_limit: None,
            io: Io::from_environment().map_err(io::Error::other)?,
            sng: std::env::current_exe()?,
            ports: 0..=0,
            network: None,
            host_timeout: None,
            grace: GRACE_TIME,
            debug: false,
            cache_bytes: cache_bytes().map_err(io::Error::other)?,
        })
    }

    /// Has these files and folders, named from the current directory, sent with the programs.
    pub fn stage(&mut self, paths: &[PathBuf]) -> io::Result<()> {
        self.staged = sng_stage::staged_paths(&self.staged_directory, paths)?;
        Ok(())
    }

    /// Readies it for workers that join, or says why it cannot have any.
    pub fn allow_joining(&mut self) -> Result<(), String> {
        let worker = self.plan.joinable_worker()?;
        let is_stateless = |it: &Recovery| it.is_stateless || worker.module.stateless;
        if !self.recovery.as_ref().is_some_and(is_stateless) {
            return Err(
                "it needs --stateless, which declares that workers keep nothing from task to task"
                    .into(),
            );
        }
        self.takes_late_hosts = true;
        Ok(())
    }

    pub(crate) fn journal(&self) -> Option<&Path> {
        self.recovery.as_ref()?.journal.as_deref()
    }

    /// Where its hosts come from.
    pub(crate) fn pool_origin(&self) -> Origin {
        self.planning.as_ref().map_or(self.origin, |it| it.pool.origin)
    }
}

fn cache_bytes() -> Result<u64, String> {
    let setting = std::env::var("SNG_CACHE_SIZE").ok().filter(|text| !text.is_empty());
    let size = setting.map_or(Ok(CACHE_BYTES), |text| parse_size(&text));
    size.map_err(|problem| format!("SNG_CACHE_SIZE: {problem}"))
}

/// Reads an amount of memory such as `512M` or `1.5GiB`. Units are powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text.trim());
    size.ok().filter(|&size| size > 0).ok_or_else(|| "expected a size such as 512M or 8G".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["1572864", "1536k", "1.5M", "1.5 MB", "1.5mib"] {
            assert_eq!(parse_size(text), Ok(3 << 19), "{text}");
        }
        for text in ["", "0", "-1G", "lots", "99999999999T"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
