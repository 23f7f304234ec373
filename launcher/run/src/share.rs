//! What the user asks for each worker, and what that comes to on a host.

use sng_agent::{Cast, Portion};
use sng_plan::Host;

/// Each worker's share of its host. `None` leaves a resource to the host's allotment, if it has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    /// Its cores. They are divided evenly by default.
    pub cores: Option<Portion>,
    /// Its GPUs. By default only those that a scheduler has allotted are divided.
    pub gpus: Option<Portion>,
}

impl Share {
    /// How many workers fit in so many cores and GPUs, if this limits them.
    pub fn room(&self, cores: usize, gpus: usize) -> Option<usize> {
        let resources = [(self.cores, cores), (self.gpus, gpus)];
        resources.into_iter().filter_map(|(portion, total)| portion?.room(total)).min()
    }

    /// For [`Preparation::cast`](sng_agent::protocol::Preparation::cast), as yet with no modules.
    pub fn cast(&self, host: &Host, binds: bool) -> Cast {
        let allotment = host.allotment.as_ref();
        let task_cores = allotment.and_then(|it| it.cores_per_task);
        let dealt = allotment.filter(|it| !it.pools_gpus);
        let task_gpus = dealt.map_or(Portion::Whole, |it| Portion::Even(it.gpus_per_task));
        Cast {
            host: host.name.clone(),
            host_cores: host.cores,
            cores: self.cores.unwrap_or(Portion::Even(task_cores.or(binds.then_some(1)))),
            gpus: self.gpus.unwrap_or(task_gpus),
            binds,
            ..Cast::default()
        }
    }
}
