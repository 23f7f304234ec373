//! Giving each module of this host its local rank, and the share that goes with it.

use std::ffi::OsString;
use std::io;
use std::process::Command;

use crate::binding::{Binding, Part};
use crate::gpus::{self, Gpus};
use crate::protocol::{Launch, Preparation};
use crate::share::{Cast, Portion};
use crate::{environment, facts, sys};

/// Each library's variable for its number of threads, and after it those that it would read instead.
/// If the user has set any of a row, ours would override theirs.
const THREAD_COUNTS: [&[&str]; 4] = [
    &["OMP_NUM_THREADS"],
    &[
        "OPENBLAS_NUM_THREADS",
        "OPENBLAS_DEFAULT_NUM_THREADS",
        "GOTO_NUM_THREADS",
        "OMP_NUM_THREADS",
    ],
    &["MKL_NUM_THREADS", "MKL_DOMAIN_NUM_THREADS", "OMP_NUM_THREADS"],
    &["RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS"],
];

#[derive(Default)]
pub(crate) struct Shares {
    /// Modules that come later, as from a lost host, are added to its lists.
    cast: Cast,
    /// The workers that the host was prepared for.
    planned: usize,
    thread_counts: Vec<(OsString, OsString)>,
    gpus: Gpus,
    pub binding: Binding,
}

impl Shares {
    /// Refuses workers that the host has no room for.
    pub fn new(preparation: &Preparation) -> Result<Self, String> {
        let (cast, planned) = (preparation.cast.clone(), preparation.cast.workers.len());
        let cores = cast.host_cores.unwrap_or_else(facts::cores);
        let gpus = if cast.gpus == Portion::Whole { Gpus::default() } else { Gpus::find() };
        for (portion, total, unit) in
            [(cast.cores, cores, "core"), (cast.gpus, gpus.count(), "GPU")]
        {
            if portion.room(total).is_some_and(|room| room < planned) {
                let needed = portion.each(total, planned).saturating_mul(planned);
                let plural = if needed == 1 { "" } else { "s" };
                return Err(format!(
                    "its workers take {needed} {unit}{plural}, and it has {total}"
                ));
            }
        }
        let cores_each = cast.cores.each(cores, planned);
        let is_set = |name: &&str| environment::value(&preparation.environment, name).is_some();
        let unset = THREAD_COUNTS.iter().filter(|names| !names.iter().any(is_set));
        let thread_counts = unset.map(|it| (it[0].into(), cores_each.to_string().into())).collect();
        let binding = match cast.binds {
            true => Binding::new(planned, cores_each, preparation.daemons.len())?,
            false => Binding::default(),
        };
        Ok(Self { cast, planned, thread_counts, gpus, binding })
    }

    /// Sets up the command of a module, whose environment is otherwise complete. A replacement has
    /// its predecessor's number, and so its share.
    pub fn give(&mut self, launch: &Launch, command: &mut Command) -> io::Result<()> {
        let peers = if launch.is_worker { &mut self.cast.workers } else { &mut self.cast.masters };
        let rank = peers.iter().position(|&it| it == launch.module).unwrap_or_else(|| {
            peers.push(launch.module);
            peers.len() - 1
        });
        command.env("SNG_RANK", launch.rank.to_string()).env("SNG_LOCAL_RANK", rank.to_string());
        command.env("SNG_HOST", &self.cast.host);
        if !launch.is_worker {
            return sys::pin(command, self.binding.cpus(Part::Master, rank));
        }
        command.envs(self.thread_counts.iter().cloned());
        if self.gpus.count() > 0 {
            gpus::VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
            let part = self.cast.gpus.part(self.gpus.count(), self.planned, rank);
            command.envs(self.gpus.narrowed(part));
        }
        sys::pin(command, self.binding.cpus(Part::Worker, rank))
    }
}
