//! The command that starts a POSIX shell on a node of a Slurm allocation.

use std::env;
use std::process::Command;

use sng_plan::Host;

use super::commands::SHELL;

/// One task that shares all that the job has on its node. Unless it is unbuffered, Slurm holds
/// output back until a newline.
const SRUN_OPTIONS: &str = "--nodes=1 --ntasks=1 --overlap --mem=0 --cpu-bind=none --mpi=none \
    --unbuffered --quiet --chdir=/ --job-name=sng";

/// What a login would set, since Slurm makes none. `srun` sends these to the node in the clear, with
/// its own `SLURM_*`, so the modules' variables go later, by the sealed stream.
const LOGIN_VARIABLES: &str = "HOME,USER,LOGNAME,SHELL,PATH,XDG_CACHE_HOME";

/// Slurm's commands take options from variables with these prefixes.
const SLURM_PREFIXES: [&str; 5] = ["SLURM_", "SLURMD_", "SRUN_", "SCONTROL_", "PMI_"];

/// Those of them that say which job this is and how to reach its controller.
const NEEDED: &str = "SLURM_CONF SLURM_CONF_SERVER SLURM_JWT SLURM_SACK_SOCKET SLURM_CLUSTER_NAME \
    SLURM_WORKING_CLUSTER SLURM_NODE_ALIASES SLURM_JOB_ID SLURM_CONTAINER";

/// A site's plugins keep the job's options for them in variables with this prefix.
const OF_PLUGINS: &str = "SLURM_SPANK_";

/// One of Slurm's commands, which no variable gives an option.
pub fn slurm_command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_needed =
            NEEDED.split_whitespace().any(|it| it == text) || text.starts_with(OF_PLUGINS);
        if !is_needed && SLURM_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

pub fn command(host: &Host) -> Command {
    let mut command = slurm_command("srun");
    let allotment = host.allotment.clone().unwrap_or_default();
    // For the agent's account of its free memory. It is no option to `srun` in this place.
    let memory = allotment.memory_mib.map(|it| format!(",SLURM_MEM_PER_NODE={it}"));
    command.args(SRUN_OPTIONS.split_whitespace()).args(allotment.step_options);
    command.arg(format!("--export={LOGIN_VARIABLES}{}", memory.unwrap_or_default()));
    if let Some(group) = host.het_group {
        command.arg(format!("--het-group={group}"));
        command.envs(env::var_os("SLURM_JOB_ID_HET_GROUP_0").map(|first| ("SLURM_JOB_ID", first)));
    }
    command.arg(format!("--nodelist={}", host.address)).arg(SHELL);
    command
}
