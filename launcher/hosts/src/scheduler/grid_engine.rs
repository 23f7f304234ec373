//! The allocations of Grid Engine.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sng_plan::{Origin, Pool};

use super::listed::{Listed, Variables, written};
use super::query::{ask, duration, value};
use crate::machine::Machine;

/// A parallel job's file, with a line for each host and queue.
const HOSTS: &str = "PE_HOSTFILE";

/// The hard and the soft limit on a job's time. The signal at the soft one ends most scripts.
const LIMITS: [&str; 2] = ["h_rt", "s_rt"];

/// The job's directory on this host, which lasts as long as it runs.
fn spool(variable: Variables) -> Option<PathBuf> {
    variable("SGE_JOB_SPOOL_DIR").map(PathBuf::from).filter(|spool| spool.is_dir())
}

pub fn pool(machine: &Machine, variable: Variables) -> anyhow::Result<Option<Pool>> {
    let spool = spool(variable);
    // `qsub -V` hands a job the file of the job that has submitted it.
    let is_inherited = |path: &String| {
        let folder = Path::new(path).parent();
        path.contains("/active_jobs/") && spool.as_deref().is_some_and(|own| Some(own) != folder)
    };
    let listed = match variable(HOSTS).filter(|path| !is_inherited(path)) {
        Some(path) => Listed::read(HOSTS, &path)?,
        None if spool.is_some() => {
            let slots = variable("NSLOTS").and_then(|slots| slots.parse().ok()).unwrap_or(1);
            // On a job's other hosts, this may be the count for all of them.
            Listed::here(machine, usize::clamp(slots, 1, machine.cores))
        }
        None => return Ok(None),
    };
    Ok(Some(listed.pool(Origin::GridEngine, None, machine, variable)))
}

/// At the least of the limits that the job has asked for and that its queue sets.
pub fn end(variable: Variables) -> Option<SystemTime> {
    let start = written(spool(variable)?.join("config"))?;
    let job = ask("qstat", &["-j", &variable("JOB_ID")?]).unwrap_or_default();
    let asked = value(&job, "hard resource_list").unwrap_or_default().replace(',', "\n");
    let instance = format!("{}@{}", variable("QUEUE")?, variable("HOSTNAME")?);
    let queue = ask("qconf", &["-sq", &instance]).unwrap_or_default();
    let limits = [asked, queue].map(|list| LIMITS.map(|name| duration(value(&list, name)?)));
    start.checked_add(limits.into_iter().flatten().flatten().min()?)
}
