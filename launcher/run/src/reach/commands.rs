//! The commands that start a POSIX shell on another host.
//!
//! The shell reads its script from standard input. So the user's login shell, which may be csh or
//! fish, sees no word that needs quoting.

use std::path::Path;
use std::process::Command;
use std::{env, io};

use sng_plan::{Host, slurm};

const SHELL: &str = "/bin/sh";

/// No prompt, and none of the settings that a user may have made for interactive logins.
/// A shared connection is used but never offered: others' sessions would end with this run.
/// At this log level ssh gives the cause of a failure, and no banner or trace around it.
const SSH_OPTIONS: &str = "-T -x -oBatchMode=yes -oClearAllForwardings=yes -oRemoteCommand=none \
    -oControlMaster=no -oLogLevel=ERROR";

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

pub fn ssh(host: &Host) -> io::Result<Command> {
    let setting = env::var_os("SNG_SSH").unwrap_or_default();
    let words = setting.to_str().and_then(shlex::split);
    let words = words.ok_or_else(|| io::Error::other("SNG_SSH is not a valid command line"))?;
    let (program, options) = words.split_first().map_or(("ssh", &[][..]), |it| (it.0, it.1));
    if host.address.starts_with('-') {
        return Err(io::Error::other("an address cannot start with `-`"));
    }
    let mut command = Command::new(program);
    // ssh keeps the first value that it gets for a setting, so the user's options win.
    command.args(options).env("SSH_ASKPASS_REQUIRE", "never");
    if Path::new(program).ends_with("ssh") {
        command.args(SSH_OPTIONS.split_whitespace());
    }
    command.args(host.login.iter().flat_map(|login| ["-l", login]));
    command.arg(&host.address).arg(format!("exec {SHELL}"));
    Ok(command)
}

/// Whether ssh's complaint is only that a server hung up before the login. sshd does that to those
/// beyond `MaxStartups`, 10 by default, and a jump host gets all of a run's connections at once.
pub fn was_turned_away(complaint: &str) -> bool {
    let signs = ["_exchange_identification: ", "Connection closed by ", "Connection reset by "];
    complaint.split("; ").all(|line| signs.iter().any(|sign| line.contains(sign)))
}

/// Whether a host key, an identity or a port that ssh keeps under the host's name could mend this.
pub fn may_depend_on_name(complaint: &str) -> bool {
    let signs = ["Host key verification failed", "Permission denied", "Connection refused"];
    signs.iter().any(|sign| complaint.contains(sign))
}

pub fn srun(host: &Host) -> Command {
    let mut command = Command::new("srun");
    command.args(SRUN_OPTIONS.split_whitespace()).arg(format!("--export={LOGIN_VARIABLES}"));
    let group = slurm::group_of(&host.address, |name| env::var(name).ok());
    command.args(group.map(|group| format!("--het-group={group}")));
    command.arg(format!("--nodelist={}", host.address)).arg(SHELL);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if TASK_SETTINGS.split_whitespace().any(|prefix| text.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}
