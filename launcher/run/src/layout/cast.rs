//! Which of a host's modules are workers, for pinning them to cores.

use sng_agent::Cast;

use super::{Layout, number};

impl Layout {
    pub(super) fn cast(&self, host: usize) -> Cast {
        let processes = &self.job.plan.processes;
        let mut cast = Cast::default();
        for (index, is_worker) in
            self.workers().enumerate().filter(|it| processes[it.0].host == host)
        {
            (if is_worker { &mut cast.workers } else { &mut cast.masters }).push(number(index));
        }
        cast
    }
}
