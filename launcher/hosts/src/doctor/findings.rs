//! What `doctor` makes of what it saw, and each remedy. No I/O happens here.

use std::io;
use std::time::Duration;

use sng_agent::examination::{Attempt, Description};
use sng_agent::limits::SPARE_DESCRIPTORS;
use sng_agent::standing::Absence;
use sng_plan::{Host, Origin};
use sng_run::reach::Failure;
use sng_wire::control::{Io, Ready};

use super::trial::Trial;
use super::{Check, Health};
use crate::fleet::Way;
use crate::limits::AMPLE_LIMIT;

fn ok(name: &'static str, finding: impl Into<String>) -> Check {
    Check { name, health: Health::Ok, finding: finding.into(), remedy: None }
}

impl Check {
    fn warns(self, remedy: impl Into<String>) -> Self {
        Self { health: Health::Warning, remedy: Some(remedy.into()), ..self }
    }

    fn fails(self, remedy: impl Into<String>) -> Self {
        Self { health: Health::Failed, ..self.warns(remedy) }
    }
}

pub fn bad_key(error: &io::Error) -> Check {
    ok("key", error.to_string()).warns("mend or delete that file; until then, runs use ssh")
}

pub fn job(scheduler: &str, left: Option<Duration>) -> Check {
    match left.map(|left| left.as_secs() / 60) {
        Some(minutes) => ok("job", format!("the {scheduler} job ends in {minutes} min")),
        None => ok("job", format!("the {scheduler} job has no known end")),
    }
}

pub fn login(way: Way, origin: Origin, absence: Option<Absence>) -> Check {
    match (way, absence) {
        (Way::Agent, _) => ok("login", "through its standing agent"),
        (Way::Slurm | Way::Task, _) => {
            ok("login", format!("through {}", origin.remote_command().unwrap_or_default()))
        }
        (_, Some(absence @ Absence::Silent(_))) => ok("login", format!("through ssh; {absence}"))
            .warns("each run waits for that port: open it, or delete ~/.sng_key to do without agents"),
        (_, Some(absence @ Absence::Foreign(_))) => ok("login", format!("through ssh; {absence}"))
            .warns("for a standing agent here, run `sng kds`, write another port into ~/.sng_key and run `sng sds`"),
        (_, Some(absence @ (Absence::OtherRelease | Absence::OtherAddress { .. }))) => {
            ok("login", "through ssh").warns(absence.to_string())
        }
        _ => ok("login", "through ssh"),
    }
}

pub fn no_login(host: &Host, way: Way, failure: &Failure) -> Check {
    let said = failure.to_string();
    let target =
        host.login.iter().map(|login| format!("{login}@")).collect::<String>() + &host.address;
    let remedy = match (way, failure) {
        (_, Failure::Unfit(_)) => "do as that says, or deselect the host with `sng delhost`".into(),
        (Way::Slurm, _) => {
            "see whether the node is up (`sinfo -N`) and the job still runs (`squeue`)".into()
        }
        (Way::Agent, _) => {
            "start its agent anew: `sng kds`, then `sng sds` or `sng cid` there".into()
        }
        _ if said.contains("Permission denied") => {
            format!("ssh must get in without a password: run `ssh-copy-id {target}`, or `ssh-add`")
        }
        _ if said.contains("Host key verification") => {
            format!("run `ssh {target}` once, and check the key that it shows")
        }
        _ if said.contains("resolve hostname") => {
            "correct the name in the hosts file, or give an address".into()
        }
        _ => format!(
            "see that it is up and that `ssh {target}` works; without ssh, run `sng cid --key FILE` there, with a key from `sng cid --key-for`"
        ),
    };
    ok("login", said).fails(remedy)
}

pub fn no_version(problem: String) -> Check {
    ok("version", problem).fails("the host cannot run this sng; build this release on it, or on an older system for all hosts")
}

pub fn version(host: &Description) -> Check {
    let check = ok("version", format!("sng {} on {}", host.version, host.facts.architecture));
    match env!("CARGO_PKG_VERSION") {
        ours if ours == host.version => check,
        ours => check.warns(format!("install sng {ours} there too")),
    }
}

pub fn limits(host: &Description) -> Check {
    let shown = |limit: Option<u64>| limit.map_or("unlimited".into(), |limit| limit.to_string());
    let (files, processes) = (shown(host.open_files), shown(host.processes));
    let memory = host.facts.free_memory >> 20;
    let check =
        ok("limits", format!("{files} open files, {processes} processes, {memory} MiB free"));
    let is_low = |limit: &u64| *limit < AMPLE_LIMIT;
    match (host.open_files.filter(is_low), host.processes.filter(is_low)) {
        (Some(files), _) => check.warns(format!(
            "that allows {} workers; raise `nofile` in /etc/security/limits.conf",
            files.saturating_sub(SPARE_DESCRIPTORS) / 2
        )),
        (_, Some(_)) => {
            check.warns("raise it with `ulimit -u`, or `nproc` in /etc/security/limits.conf")
        }
        (None, None) => check,
    }
}

pub fn no_daemon(problem: String) -> Check {
    ok("space", format!("tsh cannot start: {problem}"))
        .fails("unset SNG_IO if it is set, and give --ports a range with free ports")
}

pub fn no_interface(host: &Host, problem: &str) -> Check {
    ok("inbound", format!("on {}, {problem}", host.name))
        .fails("give --interface a name or a network that every host has")
}

pub fn io_uring(ready: &Ready) -> Check {
    match (&ready.fallback, ready.io) {
        (Some(reason), io) => ok("io_uring", format!("refused, so daemons use {io}: {reason}")).warns(
            "runs work without it; to have it, set the sysctl kernel.io_uring_disabled to 0, allow \
             it in the container's seccomp profile, or raise `ulimit -l`",
        ),
        (None, Io::Uring) => ok("io_uring", "in use"),
        (None, Io::Epoll) => ok("io_uring", "not tried, since SNG_IO chooses epoll"),
    }
}

/// The attempts on a daemon of the host called `listener`.
pub fn addresses(name: &'static str, listener: &str, tried: Result<Vec<Attempt>, String>) -> Check {
    let describe = |(address, result): &Attempt| match result {
        Ok(()) => format!("{} connects", address.ip()),
        Err(problem) => format!("{address} does not ({problem})"),
    };
    let works = tried.iter().flatten().any(|attempt| attempt.1.is_ok());
    let finding =
        tried.map_or_else(|it| it, |all| Vec::from_iter(all.iter().map(describe)).join(", "));
    let check = ok(name, format!("to {listener}: {finding}"));
    if works {
        return check;
    }
    check.fails(format!(
        "open some TCP ports in the firewall of {listener}, and name them with --ports LOW..HIGH"
    ))
}

/// The kinds that worked, up to the first that did not.
pub fn trial(trial: &Trial) -> Vec<Check> {
    let kinds = [
        ("space", "a tuple went there and back"),
        ("pipe", "a message went there and back"),
        ("file", "written, read back and found on its disk"),
    ];
    let mut checks = Vec::new();
    for (kind, finding) in kinds {
        // A run can still fail after its last step.
        let is_in_doubt = kind == "file" && trial.failure.is_some();
        if is_in_doubt || !trial.passed.iter().any(|passed| passed == kind) {
            let remedy = match kind {
                "file" => "see that /tmp there has room, and that you may write to it",
                _ => "mend that cause; `sng prun` would stop at it too",
            };
            let finding = trial.failure.as_deref().unwrap_or("the trial did not try it");
            checks.push(ok(kind, finding).fails(remedy));
            break;
        }
        checks.push(ok(kind, finding));
    }
    checks
}
