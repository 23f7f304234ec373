//! Which processes `--ft` can replace, and where, when their host is lost.

use sng_plan::{Access, Plan, Process};

use super::Layout;

/// The number of processes on each host.
pub(super) fn loads(plan: &Plan) -> Vec<usize> {
    let mut loads = vec![0; plan.hosts.len()];
    plan.processes.iter().for_each(|process| loads[process.host] += 1);
    loads
}

impl Layout {
    /// For each process, whether it is a worker: a copy of a slave or, where there is no slave, any
    /// module but the first.
    pub fn workers(&self) -> impl Iterator<Item = bool> {
        let processes = &self.job.plan.processes;
        let has_slaves = processes.iter().any(|it| it.module.slave);
        let is_worker = move |(index, it): (usize, &Process)| match has_slaves {
            true => it.module.slave,
            false => index > 0,
        };
        processes.iter().enumerate().map(is_worker)
    }

    /// The daemons that journal a process. None do, unless it is a worker under `--ft`.
    pub fn journals_of(&self, process: usize) -> Vec<usize> {
        let is_journaled = self.attempts[process].is_some();
        self.daemons_of(process, |access| is_journaled && access == Access::Space)
    }

    pub(super) fn assign_attempts(&mut self) {
        let has_space = |process| !self.daemons_of(process, |it| it == Access::Space).is_empty();
        let first = |(process, is_worker): (usize, bool)| {
            (self.job.recovery.is_some() && is_worker && has_space(process)).then_some(0)
        };
        self.attempts = self.workers().enumerate().map(first).collect();
    }

    /// Moves a process to the host, of those that are up and ready for it, where it adds least.
    /// A host is ready if it was given a worker with the same program, and its way to the same daemons.
    pub fn move_process(&mut self, process: usize, is_up: impl Fn(usize) -> bool) -> bool {
        let (processes, daemons) = (&self.job.plan.processes, self.daemons_of(process, |_| true));
        let ours = &processes[process].module;
        let loads = loads(&self.job.plan);
        let is_ready = |&other: &usize| {
            let (host, theirs) = (processes[other].host, &processes[other].module);
            let reaches = |&daemon: &usize| {
                self.daemons[daemon].host == host || self.links.far_end(host, daemon).is_some()
            };
            is_up(host)
                && self.attempts[other].is_some()
                && (&theirs.program, theirs.directory()) == (&ours.program, ours.directory())
                && daemons.iter().all(reaches)
        };
        let growth = |&other: &usize| {
            let host = processes[other].host;
            (1024 * (loads[host] + 1)).div_ceil(self.planned_loads[host].max(1))
        };
        let Some(other) = (0..processes.len()).filter(is_ready).min_by_key(growth) else {
            return false;
        };
        self.job.plan.processes[process].host = processes[other].host;
        self.program_of[process] = self.program_of[other];
        true
    }
}
