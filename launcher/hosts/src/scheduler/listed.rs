//! The allocations of schedulers that list a job's hosts with their slots.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, ensure};
use sng_plan::{Allotment, Host, HostsFile, Origin, Pool, Slots};

use crate::disk::read_bounded;
use crate::machine::Machine;

/// Each is set where a scheduler has granted GPUs of some make.
const GPU_GRANTS: [&str; 5] = [
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "SGE_HGR_gpu",
    "SGE_HGR_GPU",
];

/// This process's variables, of which an empty one counts as unset.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Each host once, with all its slots, in the scheduler's order.
#[derive(Default)]
pub struct Listed {
    hosts: Vec<(Host, usize)>,
}

impl Listed {
    /// The hosts in the file that the variable `name` names.
    pub fn read(name: &str, path: &str) -> anyhow::Result<Self> {
        ensure!(
            Path::new(path).is_file(),
            "{name} names {path}, which is no file here. If it is left from another job, unset \
             it, or give --hosts or --local"
        );
        Self::parse(name, path, &read_bounded(Path::new(path))?)
    }

    /// `lines` are those of a hosts file, which has every scheduler's form. Errors call them `path`.
    pub fn parse(name: &str, path: &str, lines: &[u8]) -> anyhow::Result<Self> {
        let file = HostsFile::parse(path, lines).map_err(|error| anyhow::anyhow!("{error}"));
        let file = file.with_context(|| format!("{name} is not as a scheduler writes it"))?;
        let (mut hosts, mut places) = (Vec::<(Host, usize)>::new(), HashMap::new());
        for entry in file.entries().filter(|entry| entry.selected) {
            let place =
                *places.entry(entry.host.address.to_ascii_lowercase()).or_insert_with(|| {
                    hosts.push((entry.host.clone(), 0));
                    hosts.len() - 1
                });
            hosts[place].1 += if let Slots::Count(count) = entry.slots { count } else { 1 };
        }
        ensure!(!hosts.is_empty(), "{name} lists no host; unset it, or give --hosts or --local");
        Ok(Self { hosts })
    }

    /// For a job that has only this machine.
    pub fn here(machine: &Machine, slots: usize) -> Self {
        Self { hosts: vec![(Host::named(&machine.name), slots)] }
    }

    /// A slot is a core, unless `first_cores` says that the first host has more. Hosts with as many
    /// slots as that one are taken to be like it.
    pub fn pool(
        self,
        origin: Origin,
        first_cores: Option<usize>,
        machine: &Machine,
        variable: Variables,
    ) -> Pool {
        let first_slots = self.hosts.first().map(|first| first.1);
        // Without a grant, the GPUs that a host shows may be other jobs'.
        let pools_gpus = GPU_GRANTS.into_iter().all(|name| variable(name).is_none());
        let lines = self.hosts.into_iter().map(|(host, slots)| {
            let cores = first_cores.filter(|_| first_slots == Some(slots)).unwrap_or(0).max(slots);
            let allotment = Some(Allotment { pools_gpus, ..Allotment::default() });
            (Host { cores: Some(cores), allotment, ..host }, Slots::Count(slots))
        });
        Pool::new(origin, machine.console(), lines, |host| machine.is(host))
    }
}

/// When a file was written. One that a scheduler makes for a job tells its start, in no time zone.
pub fn written(path: impl AsRef<Path>) -> Option<SystemTime> {
    path.as_ref().metadata().and_then(|file| file.modified()).ok()
}
