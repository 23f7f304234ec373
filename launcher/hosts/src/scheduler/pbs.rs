//! The allocations of OpenPBS, PBS Professional and Torque.

use std::path::Path;
use std::time::SystemTime;

use sng_plan::{Origin, Pool};

use super::listed::{Listed, Variables, written};
use super::query::{ask, duration, value};
use crate::disk::read_bounded;
use crate::machine::Machine;

/// It names a host once for each of its slots.
const NODES: &str = "PBS_NODEFILE";

pub fn pool(machine: &Machine, variable: Variables) -> anyhow::Result<Option<Pool>> {
    let Some(path) = variable(NODES) else { return Ok(None) };
    let cores = variable("NCPUS").and_then(|cores| cores.parse().ok());
    let mut pool = Listed::read(NODES, &path)?.pool(Origin::Pbs, cores, machine, variable);
    let gpus = variable("PBS_GPUFILE").and_then(|path| read_bounded(Path::new(&path)).ok());
    grant_gpus(&mut pool, &String::from_utf8_lossy(&gpus.unwrap_or_default()));
    Ok(Some(pool))
}

/// Torque lists a job's GPUs as `HOST-gpuNUMBER`.
fn grant_gpus(pool: &mut Pool, list: &str) {
    let gpus = list.split_whitespace().filter_map(|gpu| gpu.rsplit_once("-gpu"));
    for (name, number) in gpus.filter_map(|(name, number)| Some((name, number.parse().ok()?))) {
        let host = pool.hosts.iter_mut().find(|host| host.is_called(name));
        if let Some(allotment) = host.and_then(|host| host.allotment.as_mut()) {
            allotment.gpu_numbers.push(number);
            allotment.pools_gpus = false;
        }
    }
}

/// The server knows of a limit that was changed since the start. Only Torque has a variable too.
pub fn end(variable: Variables) -> Option<SystemTime> {
    let record = variable("PBS_JOBID").and_then(|job| ask("qstat", &["-f", &job]));
    let asked = record.and_then(|record| duration(value(&record, "Resource_List.walltime")?));
    let limit = asked.or_else(|| duration(&variable("PBS_WALLTIME")?))?;
    written(variable(NODES)?)?.checked_add(limit)
}
