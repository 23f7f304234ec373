//! Which of a host's modules are workers, for pinning them to cores.

use sng_agent::Cast;
use sng_wire::journal::Role;

use super::{Layout, number};

impl Layout {
    pub(super) fn cast(&self, host: usize) -> Cast {
        let processes = &self.job.plan.processes;
        let mut cast = Cast::default();
        for index in (0..processes.len()).filter(|&it| processes[it].host == host) {
            let is_worker = self.roles[index] != Role::Master;
            (if is_worker { &mut cast.workers } else { &mut cast.masters }).push(number(index));
        }
        cast
    }
}
