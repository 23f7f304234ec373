//! What a scheduler has allotted to the job that this process is in. Each has a file.

mod grid_engine;
mod listed;
mod lsf;
mod pbs;
mod query;
pub mod slurm;

use std::time::SystemTime;

use sng_plan::{CONSOLE, Origin, Pool};

use self::listed::Variables;
use crate::machine::Machine;

type Find = fn(&Machine, Variables) -> anyhow::Result<Option<Pool>>;

/// Slurm is first, since its sites and users often imitate the variables of PBS.
const SCHEDULERS: [Find; 4] = [
    |machine, variable| Ok(slurm::pool(machine.console(), variable, slurm::ask)?),
    pbs::pool,
    lsf::pool,
    grid_engine::pool,
];

/// The allocation, or `None` outside of one. A job may have inherited the variables of another, so
/// one that has this machine comes before the rest.
pub(crate) fn pool(machine: &Machine) -> anyhow::Result<Option<Pool>> {
    let is_here = |pool: &Pool| pool.lines.iter().any(|line| machine.is(&pool.hosts[line.0]));
    let mut first = None;
    for found in SCHEDULERS.iter().filter_map(|find| find(machine, &variable).transpose()) {
        if found.as_ref().is_ok_and(is_here) {
            return found.map(Some);
        }
        first.get_or_insert(found);
    }
    first.transpose()
}

/// What the user should know before a run on `pool`.
pub fn warning(pool: &Pool) -> Option<String> {
    if pool.origin == Origin::Slurm {
        return slurm::rivals(variable);
    }
    // These schedulers run a job's script on one of its hosts.
    let scheduler = pool.origin.scheduler()?;
    pool.lines.iter().all(|line| line.0 != CONSOLE).then(|| {
        format!(
            "{} is not among the hosts of the {scheduler} job; if that job's variables are left \
             over, unset them, or give --hosts or --local",
            pool.hosts[CONSOLE].name
        )
    })
}

/// When the scheduler will end this process's job, if it tells. This may have to ask it, so a launch
/// does not.
pub fn end_of_job() -> Option<SystemTime> {
    let pool = Machine::new().and_then(|machine| pool(&machine)).ok().flatten();
    match pool.map(|pool| pool.origin) {
        Some(Origin::Pbs) => pbs::end(&variable),
        Some(Origin::Lsf) => lsf::end(&variable),
        Some(Origin::GridEngine) => grid_engine::end(&variable),
        _ => slurm::end(variable, slurm::ask),
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
