//! What a scheduler has allotted to the job that this process is in. Each has a file.

pub mod slurm;

use std::time::SystemTime;

use sng_plan::{Origin, Pool};

use crate::machine::Machine;

/// The allocation, or `None` outside of one.
pub(crate) fn pool(machine: &Machine) -> anyhow::Result<Option<Pool>> {
    Ok(slurm::pool(machine.console(), variable, slurm::ask)?)
}

/// What the user should know before a run on `pool`.
pub fn warning(pool: &Pool) -> Option<String> {
    slurm::rivals(variable).filter(|_| pool.origin == Origin::Slurm)
}

/// When the scheduler will end this process's job, if it tells. This may have to ask it, so a launch
/// does not.
pub fn end_of_job() -> Option<SystemTime> {
    slurm::end(variable, slurm::ask)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
