//! Which of a host's modules are workers, for pinning them to cores.

use sng_agent::Cast;

use super::{Layout, number};

impl Layout {
    /// A worker is a copy of a slave or, where there is no slave, any module but the first.
    pub(super) fn cast(&self, host: usize) -> Cast {
        let processes = &self.job.plan.processes;
        let has_slaves = processes.iter().any(|it| it.module.slave);
        let mut cast = Cast::default();
        for (index, process) in processes.iter().enumerate().filter(|(_, it)| it.host == host) {
            let is_worker = if has_slaves { process.module.slave } else { index > 0 };
            (if is_worker { &mut cast.workers } else { &mut cast.masters }).push(number(index));
        }
        cast
    }
}
