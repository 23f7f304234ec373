//! What a run that recovers adds to its layout, and where a process goes when its host is lost.

use sng_agent::protocol::DaemonKind;
use sng_stage::digest;
use sng_wire::control;
use sng_wire::journal::{Journaling, Role};
use sng_wire::ticket;

use super::Layout;
use super::processes::loads;

impl Layout {
    pub(super) fn assign_home(&mut self) {
        let host = self.job.plan.home.filter(|_| self.job.recovery.is_some());
        self.home = host.map(|host| self.daemon_on(host, DaemonKind::Tsh));
    }

    pub(super) fn journaling(&self, daemon: usize) -> Option<Journaling> {
        let is_told = self.home? == daemon || self.daemons[daemon].kind == DaemonKind::Fah;
        let directory = self.job.journal().map(Into::into);
        is_told.then(|| Journaling { roles: self.roles.clone(), directory })
    }

    /// For the ticket of a process that has these daemons.
    pub(super) fn recovery_of(
        &self,
        process: usize,
        daemons: &[usize],
    ) -> Option<ticket::Recovery> {
        let (settings, role) = (self.job.recovery.as_ref()?, self.roles[process]);
        Some(ticket::Recovery {
            attempt: self.attempts[process],
            home: daemons.binary_search(&self.home?).ok()?,
            role: if role == Role::Joiner { Role::Stateless } else { role },
            compares_values: !settings.values_may_differ,
            is_durable: settings.journal.is_some(),
        })
    }

    /// What tells the marks in a run that recovers from anything that a program prints.
    pub fn tag(&self) -> Option<String> {
        self.home.and_then(|_| digest(&*control::line(&self.secret)).ok())
    }

    /// Moves a process to the host, of those that are up and ready for it, where it adds least.
    /// A host is ready if it was given a module with the same program, and its way to the same daemons.
    pub fn move_process(&mut self, process: usize, is_up: impl Fn(usize) -> bool) -> bool {
        let (processes, daemons) = (&self.job.plan.processes, self.daemons_used(process));
        let ours = &processes[process].module;
        let loads = loads(&self.job.plan);
        let is_ready = |&other: &usize| {
            let (host, theirs) = (processes[other].host, &processes[other].module);
            let reaches = |&daemon: &usize| {
                self.daemons[daemon].host == host || self.links.far_end(host, daemon).is_some()
            };
            // A master's host may be a login node.
            let suits = self.roles[other] != Role::Master || self.roles[process] == Role::Master;
            is_up(host)
                && suits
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
