//! The hosts and slots of a Slurm allocation, from the variables that Slurm sets and its record of
//! the job.

mod lists;
mod record;

use std::time::{Duration, SystemTime};

use sng_plan::limits::HOSTS;
use sng_plan::{Allotment, Host, Origin, Pool, Slots};

use self::lists::{expand_counts, expand_hosts};
pub use self::record::ask;
use self::record::{Node, Record};

const NODES: &str = "SLURM_JOB_NODELIST";

/// Steps from this number on are Slurm's own, such as the shell that `salloc` may open on a node.
const FIRST_SPECIAL_STEP: u64 = 0xffff_fff0;

/// A variable that does not hold what Slurm would put there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the Slurm variable {variable} {fault}")]
pub struct Error {
    variable: String,
    fault: String,
}

/// The allocation that `variable` describes, or `None` outside of one. `ask` is [`ask`].
///
/// A node's slots are its allotted tasks, and its cores are its allotted CPUs.
pub fn pool(
    console: Host,
    variable: impl Fn(&str) -> Option<String>,
    ask: impl FnOnce(&str) -> Option<String>,
) -> Result<Option<Pool>, Error> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    let groups = match groups(&variable) {
        0 if variable(NODES).is_none() => return Ok(None),
        0 => vec![None],
        count => (0..count).map(Some).collect(),
    };
    let records = job_id(&variable).and_then(|id| ask(&id)).unwrap_or_default();
    let (mut lines, mut here) = (Vec::new(), None);
    for group in groups {
        let component = Component::new(group, &variable, &records);
        let nodes = component.nodes()?;
        let own = nodes.iter().find(|(node, _)| component.is_at_hand(node, &console));
        here = here.or(own.map(|(node, _)| node.clone()));
        lines.extend(nodes);
    }
    Ok(Some(Pool::new(Origin::Slurm, console, lines, |node| Some(node) == here.as_ref())))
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

/// When the job's time limit ends it, if it has one. Slurm sets the variable from 23.02 on.
pub fn end(
    variable: impl Fn(&str) -> Option<String>,
    ask: impl FnOnce(&str) -> Option<String>,
) -> Option<SystemTime> {
    let seconds = number(variable("SLURM_JOB_END_TIME")).or_else(|| {
        let id = job_id(&variable)?;
        Record::find(&ask(&id)?, &id).end
    });
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds?))
}

fn number<T: std::str::FromStr>(text: Option<String>) -> Option<T> {
    text?.parse().ok()
}

fn job_id(variable: &impl Fn(&str) -> Option<String>) -> Option<String> {
    let id = variable("SLURM_JOB_ID_HET_GROUP_0").or_else(|| variable("SLURM_JOB_ID"));
    number::<u64>(id).map(|id| id.to_string())
}

/// The components of a heterogeneous job, each with variables of its own. Other jobs have none.
fn groups(variable: &impl Fn(&str) -> Option<String>) -> usize {
    let exists = |&group: &usize| variable(&format!("{NODES}{}", suffix(group))).is_some();
    (0..HOSTS).take_while(exists).count()
}

fn suffix(group: usize) -> String {
    format!("_HET_GROUP_{group}")
}

/// A job, or one component of a heterogeneous one.
struct Component<'a> {
    group: Option<usize>,
    variable: &'a dyn Fn(&str) -> Option<String>,
    record: Record,
}

impl<'a> Component<'a> {
    fn new(
        group: Option<usize>,
        variable: &'a dyn Fn(&str) -> Option<String>,
        records: &str,
    ) -> Self {
        let mut component = Self { group, variable, record: Record::default() };
        component.record =
            Record::find(records, &component.own("SLURM_JOB_ID").unwrap_or_default());
        component
    }

    fn own_name(&self, name: &str) -> String {
        format!("{name}{}", self.group.map(suffix).unwrap_or_default())
    }

    fn own(&self, name: &str) -> Option<String> {
        (self.variable)(&self.own_name(name))
    }

    /// Whether `srun` started this process, as with `srun --pty bash`.
    fn is_in_step(&self) -> bool {
        let is_special = |id: u64| id >= FIRST_SPECIAL_STEP;
        (self.variable)("SLURM_STEP_NODELIST").is_some()
            && !number((self.variable)("SLURM_STEP_ID")).is_some_and(is_special)
    }

    /// A step's variables give its own tasks, which may be fewer than the job's.
    fn are_tasks_known(&self) -> bool {
        let tasks = number::<usize>((self.variable)("SLURM_STEP_NUM_TASKS"));
        let is_whole_job = (self.variable)("SLURM_STEP_NODELIST") == self.own(NODES)
            && self.record.tasks.is_none_or(|all| tasks >= Some(all));
        !self.is_in_step() || is_whole_job
    }

    /// Whether this process is on that node, and has all that the job has there. If it has less, the
    /// node's workers need a step of their own, like those of any other.
    fn is_at_hand(&self, node: &Host, console: &Host) -> bool {
        let allotted = self.record.nodes.get(&node.name).map_or(0, Node::gpu_count);
        let Some(name) = (self.variable)("SLURMD_NODENAME") else {
            // `salloc` was typed on the node, so nothing has told this process which GPUs are its own.
            return console.is_called(&node.name) && allotted == 0;
        };
        let cpus = number((self.variable)("SLURM_CPUS_ON_NODE")).into_iter().chain(console.cores);
        // Unlike the step's count, this list is narrowed to the task.
        let gpus = (self.variable)("SLURM_STEP_GPUS").map_or(0, |list| list.split(',').count());
        name == node.name && !(self.is_in_step() && (cpus.min() < node.cores || gpus < allotted))
    }

    fn nodes(&self) -> Result<Vec<(Host, Slots)>, Error> {
        let error = |name, fault| Error { variable: self.own_name(name), fault };
        let list = self.own(NODES).unwrap_or_default();
        let names = expand_hosts(&list).map_err(|fault| error(NODES, fault))?;
        // A step would inherit such a request, and be refused or get one task's GPUs.
        let spread = ["SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU"];
        let needs_step = names.len() > 1 || (self.variable)("SLURMD_NODENAME").is_none();
        if let Some(name) = spread.into_iter().find(|name| self.own(name).is_some())
            && needs_step
            && self.record.nodes.is_empty()
        {
            let fault = "is set, and `scontrol --details show job` has not said where the GPUs are";
            return Err(error(name, fault.into()));
        }
        let counts = |name| {
            let counts = self.own(name).map(|text| expand_counts(&text, names.len()));
            counts.transpose().map_err(|fault| error(name, fault))
        };
        let cpus = counts("SLURM_JOB_CPUS_PER_NODE")?;
        let tasks = if self.are_tasks_known() { counts("SLURM_TASKS_PER_NODE")? } else { None };
        let line = |(index, name): (usize, &String)| {
            let cores = cpus.as_ref().map(|cpus| cpus[index]);
            let allotment = self.allotment(name, cores);
            let slots = (tasks.as_ref().map(|tasks| tasks[index]))
                .or_else(|| number(self.own("SLURM_NTASKS_PER_NODE")))
                .or_else(|| Some((cores? / allotment.cores_per_task.unwrap_or(1)).max(1)));
            let (allotment, het_group) = (Some(allotment), self.group);
            let host = Host { cores, allotment, het_group, ..Host::named(name) };
            (host, Slots::Count(slots.unwrap_or(1)))
        };
        Ok(names.iter().enumerate().map(line).collect())
    }

    fn allotment(&self, node: &str, cores: Option<usize>) -> Allotment {
        let has_no_gpu = self.record.nodes.get(node).is_some_and(|it| it.gpu_count() == 0);
        let node = self.record.nodes.get(node).cloned().unwrap_or_default();
        // A cluster that does not count memory records none, whatever the job has asked for.
        let asked = || {
            let by_cpu =
                || number::<u64>(self.own("SLURM_MEM_PER_CPU"))?.checked_mul(cores? as u64);
            number(self.own("SLURM_MEM_PER_NODE")).or_else(by_cpu)
        };
        let cores_per_task = self.record.cpus_per_task.filter(|&it| it > 1);
        let cores_per_task = cores_per_task.or_else(|| number(self.own("SLURM_CPUS_PER_TASK")));
        Allotment {
            gpu_numbers: Vec::new(),
            cores_per_task: cores_per_task.filter(|&it| it > 0),
            gpus_per_task: self.record.gpus_per_task,
            pools_gpus: has_no_gpu
                || self.own("SLURM_GPU_BIND").is_some_and(|it| it.ends_with("none")),
            memory_mib: node.memory.or_else(asked).filter(|&it| it > 0),
            step_options: self.record.step_options(&node),
        }
    }
}
