//! The command that starts a POSIX shell on a node of a Slurm allocation.

use std::env;
use std::process::Command;

use sng_plan::Host;

use super::commands::SHELL;

/// One task that shares all that the job has on its node. Unless it is unbuffered, Slurm holds
/// output back until a newline.
const SRUN_OPTIONS: &str = "--nodes=1 --ntasks=1 --overlap --cpu-bind=none --mpi=none \
    --unbuffered --quiet --chdir=/ --job-name=sng";

/// What a login would set, since Slurm makes none. `srun` sends these to the node in the clear, with
/// its own `SLURM_*`, so the modules' variables go later, by the sealed stream.
const LOGIN_VARIABLES: &str = "HOME,USER,LOGNAME,SHELL,PATH,XDG_CACHE_HOME";

/// Prefixes of the variables through which a job shapes its own tasks, or redirects their streams.
const TASK_SETTINGS: &str = "SLURM_NTASKS SLURM_NPROCS SLURM_CPUS_PER_ SRUN_CPUS_PER_TASK \
    SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK SLURM_CPU_BIND SLURM_HINT SLURM_EXACT SLURM_EXCLUSIVE \
    SLURM_DISTRIBUTION SLURM_HOSTFILE SLURM_LABELIO SLURM_STD SLURM_BCAST SLURM_PTY_";

pub fn command(host: &Host) -> Command {
    let mut command = Command::new("srun");
    command.args(SRUN_OPTIONS.split_whitespace()).arg(format!("--export={LOGIN_VARIABLES}"));
    command.args(host.het_group.map(|group| format!("--het-group={group}")));
    command.arg(format!("--nodelist={}", host.address)).arg(SHELL);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if TASK_SETTINGS.split_whitespace().any(|prefix| text.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}
