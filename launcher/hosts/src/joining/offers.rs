//! How many workers each host of a pool offers to a run.

use std::collections::BTreeMap;

use sng_join::Offer;
use sng_plan::{Pool, Slots};

/// By host. The workers go round the slots, as in a launch.
pub fn of(pool: &Pool, workers: Option<usize>) -> BTreeMap<usize, Offer> {
    let slots = Vec::from_iter(pool.lines.iter().flat_map(|&(host, slots)| match slots {
        Slots::Count(count) => std::iter::repeat_n(host, count),
        Slots::Cores => std::iter::repeat_n(host, pool.hosts[host].cores.unwrap_or(1)),
    }));
    let mut offers = BTreeMap::new();
    for &index in slots.iter().cycle().take(workers.unwrap_or(slots.len())) {
        let host = &pool.hosts[index];
        let offer = offers.entry(index).or_insert_with(|| Offer {
            host: host.name.clone(),
            workers: 0,
            is_chosen: workers.is_some(),
            cores: host.cores,
            allotment: host
                .allotment
                .as_ref()
                .map(|it| (it.cores_per_task, it.gpus_per_task, it.pools_gpus)),
        });
        offer.workers += 1;
    }
    offers
}
