//! What a host's modules are to find around them: their variables, limits and shares.

use std::ffi::OsString;

use sng_agent::{Cast, Ulimits, environment};
use sng_plan::{CONSOLE, Origin};
use sng_wire::journal::Role;

use super::{Layout, number};

impl Layout {
    pub(super) fn is_worker(&self, process: usize) -> bool {
        self.roles[process] != Role::Master
    }

    pub(super) fn cast(&self, host: usize) -> Cast {
        let processes = &self.job.plan.processes;
        let mut cast = self.job.share.cast(&self.job.plan.hosts[host], self.job.bind);
        for index in (0..processes.len()).filter(|&it| processes[it].host == host) {
            let peers = if self.is_worker(index) { &mut cast.workers } else { &mut cast.masters };
            peers.push(number(index));
        }
        cast
    }

    fn is_in_slurm(&self, host: usize) -> bool {
        let origin = self.job.pool_origin();
        origin == Origin::Slurm
            && self.job.plan.hosts[host].allotment.is_some()
            && !self.is_guest(host)
    }

    pub(super) fn environment(&self, host: usize) -> Vec<(OsString, OsString)> {
        let mut variables = Vec::from_iter(environment::portable());
        if self.is_in_slurm(host) {
            let node = &self.job.plan.hosts[host];
            variables.extend(environment::of_job(node.het_group));
            // A step counts the hardware threads that the job has declined, and a script does not.
            variables
                .extend(node.cores.map(|it| ("SLURM_CPUS_ON_NODE".into(), it.to_string().into())));
        }
        variables.extend(self.job.environment.iter().cloned());
        variables
    }

    /// A login node's limits are there to keep work off it. Slurm passes on those that its site wants.
    pub(super) fn ulimits(&self, host: usize) -> Ulimits {
        let mut ulimits = self.job.ulimits.clone();
        ulimits.only_raise =
            self.is_guest(host) || self.is_in_slurm(host) && !self.is_in_slurm(CONSOLE);
        ulimits
    }
}
