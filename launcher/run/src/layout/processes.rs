//! What a plan implies for its processes: the part of each, and their number on each host.

use sng_plan::{Plan, Process};
use sng_wire::journal::Role;

use crate::Job;

/// The number of processes on each host.
pub(super) fn loads(plan: &Plan) -> Vec<usize> {
    let mut loads = vec![0; plan.hosts.len()];
    plan.processes.iter().for_each(|process| loads[process.host] += 1);
    loads
}

/// For each process, its part. A worker is a copy of a slave or, where there is no slave, any
/// module but the first.
pub fn roles(job: &Job) -> Vec<Role> {
    let has_slaves = job.plan.processes.iter().any(|it| it.module.slave);
    let are_stateless = job.recovery.as_ref().is_some_and(|it| it.is_stateless);
    let role = |(index, Process { module, .. }): (usize, &Process)| {
        let is_worker = if has_slaves { module.slave } else { index > 0 };
        match (is_worker, are_stateless || module.stateless) {
            (false, _) => Role::Master,
            (true, false) => Role::Worker,
            (true, true) => Role::Stateless,
        }
    };
    job.plan.processes.iter().enumerate().map(role).collect()
}
