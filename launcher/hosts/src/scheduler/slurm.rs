//! The hosts and slots of a Slurm allocation, from the variables that Slurm sets.

use std::time::{Duration, SystemTime};

use sng_plan::limits::{HOSTS, NAME_BYTES};
use sng_plan::{Host, Origin, Pool, Slots, quoted};

const NODES: &str = "SLURM_JOB_NODELIST";

/// A variable that does not hold what Slurm would put there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the Slurm variable {variable} {fault}")]
pub struct Error {
    variable: String,
    fault: String,
}

/// The allocation that `variable` describes, or `None` outside of one.
///
/// A node's slots are its allotted tasks, and its cores are its allotted CPUs.
pub fn pool(
    console: Host,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Pool>, Error> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    let groups = groups(&variable);
    let mut lines = if groups == 0 { nodes("", &variable)? } else { Vec::new() };
    for group in 0..groups {
        let nodes = nodes(&suffix(group), &variable)?.into_iter();
        lines.extend(nodes.map(|(host, slots)| (Host { het_group: Some(group), ..host }, slots)));
    }
    if lines.is_empty() {
        return Ok(None);
    }
    let here = variable("SLURMD_NODENAME");
    let console_as_named = console.clone();
    Ok(Some(Pool::new(Origin::Slurm, console, lines, |node| match &here {
        Some(name) => node.name == *name,
        None => console_as_named.is_called(&node.name),
    })))
}

/// A warning for one of the tasks, if `srun` has started several that each use the whole allocation.
pub fn rivals(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let tasks = variable("SLURM_STEP_NUM_TASKS")?;
    (variable("SLURM_PROCID")? == "1").then(|| {
        format!(
            "srun has started {tasks} runs, each on the whole allocation; \
             start `sng prun` without srun, or give it --local"
        )
    })
}

/// When the job's time limit ends it.
pub fn end(variable: impl Fn(&str) -> Option<String>) -> Option<SystemTime> {
    let seconds = variable("SLURM_JOB_END_TIME")?.parse().ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

/// The components of a heterogeneous job, each with variables of its own. Other jobs have none.
fn groups(variable: &impl Fn(&str) -> Option<String>) -> usize {
    let exists = |&group: &usize| variable(&format!("{NODES}{}", suffix(group))).is_some();
    (0..HOSTS).take_while(exists).count()
}

fn suffix(group: usize) -> String {
    format!("_HET_GROUP_{group}")
}

/// The nodes that the variables with this suffix describe.
fn nodes(
    suffix: &str,
    variable: &impl Fn(&str) -> Option<String>,
) -> Result<Vec<(Host, Slots)>, Error> {
    let variable = |name| variable(&format!("{name}{suffix}"));
    let error = |name, fault| Error { variable: format!("{name}{suffix}"), fault };
    let Some(list) = variable(NODES) else { return Ok(Vec::new()) };
    let names = expand_hosts(&list).map_err(|fault| error(NODES, fault))?;
    let counts = |name| {
        let counts = variable(name).map(|text| expand_counts(&text, names.len()));
        counts.transpose().map_err(|fault| error(name, fault))
    };
    let cpus = counts("SLURM_JOB_CPUS_PER_NODE")?;
    // Inside a step, such as `srun --pty bash`, the tasks are the step's and may cover fewer nodes.
    let in_step = variable("SLURM_STEP_NODELIST").is_some_and(|nodes| nodes != list);
    let tasks = if in_step { None } else { counts("SLURM_TASKS_PER_NODE")? };
    let slots = tasks.as_ref().or(cpus.as_ref());
    let lines = names.iter().enumerate().map(|(index, name)| {
        let host = Host { cores: cpus.as_ref().map(|cpus| cpus[index]), ..Host::named(name) };
        (host, Slots::Count(slots.map_or(1, |slots| slots[index])))
    });
    Ok(lines.collect())
}

/// `r2-[08-09],big` is `r2-08`, `r2-09` and `big`.
fn expand_hosts(list: &str) -> Result<Vec<String>, String> {
    let mut in_brackets = false;
    let items = list.split(|character: char| {
        in_brackets = character == '[' || (in_brackets && character != ']');
        !in_brackets && (character == ',' || character.is_whitespace())
    });
    let mut names = Vec::new();
    for item in items.filter(|item| !item.is_empty()) {
        names.extend(expand_item(item, HOSTS - names.len())?);
    }
    if names.is_empty() { Err("names no host".into()) } else { Ok(names) }
}

fn expand_item(item: &str, room: usize) -> Result<Vec<String>, String> {
    let malformed = || format!("has {}, which is no list of hosts", quoted(item));
    let too_many = || format!("names more than the limit of {HOSTS} hosts");
    let mut names = vec![String::new()];
    let mut rest = item;
    while let Some((prefix, after)) = rest.split_once('[') {
        let (ranges, after) = after.split_once(']').ok_or_else(malformed)?;
        let mut parts = Vec::new();
        for range in ranges.split(',') {
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            let width = low.len();
            let bounds = low.parse::<usize>().ok().zip(high.parse::<usize>().ok());
            let (low, high) = bounds.filter(|(low, high)| low <= high).ok_or_else(malformed)?;
            if high - low >= room / names.len() - parts.len() {
                return Err(too_many());
            }
            if names[0].len() + prefix.len() + width > NAME_BYTES {
                return Err(malformed());
            }
            parts.extend((low..=high).map(|number| format!("{prefix}{number:0width$}")));
        }
        // Slurm counts through the last brackets fastest, and then from the first onwards.
        let join = |name: &String, part: &String| format!("{name}{part}");
        names = if after.contains('[') {
            parts.iter().flat_map(|part| names.iter().map(move |name| join(name, part))).collect()
        } else {
            names.iter().flat_map(|name| parts.iter().map(move |part| join(name, part))).collect()
        };
        rest = after;
    }
    if rest.len() > NAME_BYTES || names.iter().any(|name| name.contains(']')) || rest.contains(']')
    {
        return Err(malformed());
    }
    if names.len() > room {
        return Err(too_many());
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

/// `4(x2),1` is 4, 4 and 1.
fn expand_counts(text: &str, nodes: usize) -> Result<Vec<usize>, String> {
    let mismatch =
        || format!("is {}, which is not one count for each of {nodes} nodes", quoted(text));
    let mut counts = Vec::new();
    for item in text.split(',') {
        let repeated = item.strip_suffix(')').and_then(|item| item.split_once("(x"));
        let (count, times) = repeated.unwrap_or((item, "1"));
        match (count.parse(), times.parse::<usize>()) {
            (Ok(count), Ok(times)) if times <= nodes - counts.len() => {
                counts.extend(std::iter::repeat_n::<usize>(count, times));
            }
            _ => return Err(mismatch()),
        }
    }
    if counts.len() == nodes { Ok(counts) } else { Err(mismatch()) }
}
