//! Which pool this process has.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use sng_plan::{Entry, Origin, Pool};

use crate::machine::Machine;
use crate::{file, scheduler};

/// Where a pool is to come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// A scheduler's allocation, `~/.sng_hosts`, or else this machine.
    #[default]
    Any,
    /// This hosts file.
    File(PathBuf),
    /// A scheduler's allocation, or else this machine.
    Own,
    /// This machine alone.
    Local,
}

impl From<Option<PathBuf>> for Source {
    fn from(hosts_file: Option<PathBuf>) -> Self {
        hosts_file.map_or(Self::Any, Self::File)
    }
}

impl Source {
    /// The hosts that a run would use.
    pub fn pool(&self) -> anyhow::Result<Pool> {
        self.pool_of(|entry| entry.selected)
    }

    /// The same, with another choice among the lines of a hosts file.
    pub fn pool_of(&self, chosen: impl Fn(&Entry) -> bool) -> anyhow::Result<Pool> {
        let machine = Machine::new()?;
        let local = Pool::local(&machine.name, machine.cores);
        match self {
            Self::Local => Ok(local),
            Self::Own => Ok(scheduler::pool(&machine)?.unwrap_or(local)),
            Self::File(path) => listed(path, &machine, chosen),
            Self::Any => match (scheduler::pool(&machine)?, file::default_path()) {
                (Some(pool), _) => Ok(pool),
                (_, Some(path)) if path.symlink_metadata().is_ok() => {
                    listed(&path, &machine, chosen)
                }
                _ => Ok(local),
            },
        }
    }
}

fn listed(path: &Path, machine: &Machine, chosen: impl Fn(&Entry) -> bool) -> anyhow::Result<Pool> {
    let file = file::read(path)?;
    let selected = file.entries().filter(|entry| chosen(entry));
    let lines = selected.map(|entry| (entry.host.clone(), entry.slots));
    let pool = Pool::new(Origin::HostsFile, machine.console(), lines, |host| machine.is(host));
    let advice = "add one with `sng addhost`, or use --local";
    ensure!(!pool.lines.is_empty(), "{} selects no host; {advice}", path.display());
    Ok(pool)
}
