//! The allocations of LSF.

use std::time::SystemTime;

use anyhow::ensure;
use sng_plan::{Origin, Pool};

use super::listed::{Listed, Variables};
use super::query::{ask, duration};
use crate::machine::Machine;

/// A file that names a host once for each of its slots. The variables are cut off in a large job.
const FILE: &str = "LSB_DJOB_HOSTFILE";
/// `HOST SLOTS HOST SLOTS ...`
const COUNTS: &str = "LSB_MCPU_HOSTS";
/// As the file, on one line.
const NAMES: &str = "LSB_HOSTS";

pub fn pool(machine: &Machine, variable: Variables) -> anyhow::Result<Option<Pool>> {
    let in_lines = |name, text: &str, each| {
        let words = Vec::from_iter(text.split_whitespace());
        ensure!(words.len() % each == 0, "{name} does not give each host a count");
        let lines = String::from_iter(words.chunks(each).map(|line| line.join(" ") + "\n"));
        Listed::parse(name, name, lines.as_bytes())
    };
    let listed = match (variable(FILE), variable(COUNTS), variable(NAMES)) {
        (Some(path), ..) => Listed::read(FILE, &path)?,
        (_, Some(counts), _) => in_lines(COUNTS, &counts, 2)?,
        (.., Some(names)) => in_lines(NAMES, &names, 1)?,
        _ => return Ok(None),
    };
    // A job with an affinity request may have several cores for each slot.
    let cores = variable("LSB_BIND_CPU_LIST").map(|cpus| cpus.split(',').count());
    Ok(Some(listed.pool(Origin::Lsf, cores, machine, variable)))
}

/// `bjobs` answers `HOURS:MINUTES L` under a run limit, and has other letters for mere estimates.
pub fn end(variable: Variables) -> Option<SystemTime> {
    let index = variable("LSB_JOBINDEX").filter(|index| index != "0");
    let job = variable("LSB_JOBID")? + &index.map(|it| format!("[{it}]")).unwrap_or_default();
    let answer = ask("bjobs", &["-noheader", "-o", "time_left", &job])?;
    SystemTime::now().checked_add(duration(answer.trim().strip_suffix('L')?)? * 60)
}
