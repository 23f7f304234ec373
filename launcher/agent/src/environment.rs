//! Which variables travel with a run, which stay with their host, and which no module gets.

use std::ffi::{OsStr, OsString};

type Variable = (OsString, OsString);

/// In these lists, a `*` at the end stands for any rest.
const OF_A_HOST: &str = "HOME USER LOGNAME SHELL MAIL HOST HOSTNAME HOSTTYPE MACHTYPE OSTYPE \
    TMPDIR TMP TEMP DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS KRB5CCNAME \
    SSH_* XDG_* CUDA_MPS_ACTIVE_THREAD_PERCENTAGE SLURMD_NODENAME SLURM_CONF SLURM_CPUS_ON_NODE \
    SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE SLURM_TOPOLOGY_* SLURM_TMPDIR PBS_NODEFILE PBS_GPUFILE \
    LSB_BIND_* PE_HOSTFILE SGE_JOB_SPOOL_DIR SGE_BINDING SGE_HGR_*";

/// What a scheduler tells one of its tasks. A module is no such task, and a library that took it for
/// one would wait for the others, or give every worker the first GPU.
const OF_A_TASK: &str = "SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_GTIDS SLURM_TASK_PID \
    SLURM_NTASKS SLURM_NPROCS SLURM_STEP* SLURM_JOB_GPUS SLURM_SRUN_* SLURM_LAUNCH_NODE_IPADDR \
    SLURM_CPU_BIND* SLURM_MEM_BIND* SLURM_PTY_* SLURM_PMI* SLURM_MPI_TYPE SLURMD_* PMI_* PMIX_* \
    PBS_TASKNUM PBS_NODENUM PBS_VNODENUM LSF_PM_TASKID QRSH_PORT QRSH_COMMAND";

/// The user's own settings, among the above.
const OF_NO_TASK: &str = "PMIX_MCA_*";

/// What each component of a heterogeneous job asks for by itself.
const OF_A_COMPONENT: &str = "SLURM_CPUS_PER_* SLURM_GPUS SLURM_GPUS_PER_* SLURM_MEM_PER_* \
    SLURM_NTASKS_PER_* SLURM_THREADS_PER_CORE SLURM_TRES_PER_TASK";

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Run,
    /// The nodes of one Slurm job.
    Job,
    Host,
    Task,
}

fn is_among(patterns: &str, name: &OsStr) -> bool {
    patterns.split_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => name == pattern,
    })
}

fn scope(name: &OsStr) -> Scope {
    if is_among(OF_A_HOST, name) || crate::gpus::VARIABLES.iter().any(|it| name == *it) {
        Scope::Host
    } else if is_among(OF_A_TASK, name) && !is_among(OF_NO_TASK, name) {
        Scope::Task
    } else if is_among("SLURM_*", name) {
        Scope::Job
    } else {
        Scope::Run
    }
}

fn own(wanted: Scope) -> impl Iterator<Item = Variable> {
    std::env::vars_os().filter(move |(name, _)| scope(name) == wanted)
}

/// This process's variables that hold on any host.
pub fn portable() -> impl Iterator<Item = Variable> {
    own(Scope::Run)
}

/// Those that hold on the nodes of its Slurm job, or of this component of it.
pub fn of_job(het_group: Option<usize>) -> Vec<Variable> {
    let mut variables = Vec::from_iter(own(Scope::Job));
    let Some(group) = het_group else { return variables };
    let suffix = format!("_HET_GROUP_{group}");
    let plain = |(name, value): &Variable| {
        Some((OsString::from(name.to_str()?.strip_suffix(&suffix)?), value.clone()))
    };
    let is_request = |(name, _): &Variable| {
        is_among(OF_A_COMPONENT, name) && !name.to_string_lossy().contains("_GROUP_")
    };
    let requests = Vec::from_iter(variables.iter().filter_map(plain).filter(is_request));
    variables.retain(|it| !is_request(it));
    variables.extend(requests);
    variables
}

/// Adds what describes this host to the launcher's variables.
///
/// If those describe no job, this process's own job does. If they do, this process may be in a step
/// of ours, whose view of the job is that of one task on one node.
pub(crate) fn complete(given: &mut Vec<Variable>) {
    let has_job = given.iter().any(|(name, _)| is_among("SLURM_JOB_NODELIST*", name));
    given.splice(..0, own(Scope::Host).chain(own(Scope::Job).filter(|_| !has_job)));
}

/// The value that a module would see, unless that is none or empty.
pub(crate) fn value<'a>(variables: &'a [Variable], name: &str) -> Option<&'a OsStr> {
    let found = variables.iter().rfind(|it| it.0 == name);
    found.map(|it| it.1.as_os_str()).filter(|it| !it.is_empty())
}
