//! Small applications, and a view of the processes that a run has.

use std::fs;
use std::process::Command;

use nix::unistd::Pid;

use crate::support::{Finished, SNG, Sandbox, Started, run, wait_until};

/// What the farm prints for the squares of 1 to 100.
pub const SUM: &str = "sum=338350\n";

/// A sandbox with `app.csl`: a master and workers that square numbers.
pub fn farm() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("running/farmer");
    sandbox.compile("running/squarer");
    sandbox.write(
        "app.csl",
        "configuration: app; m: farmer (factor = 100) -> f: tasks (type = ts)
         -> m: squarer (type = slave) -> f: results (type = ts) -> m: farmer;",
    );
    sandbox
}

/// A sandbox with `actor.c` built, and cast as `app.csl`'s master and workers.
pub fn actors(master: &str, workers: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("running/actor");
    cast(&sandbox, master, workers);
    sandbox
}

/// Each part is a program and its arguments, separated by blanks.
pub fn cast(sandbox: &Sandbox, master: &str, workers: &str) {
    let part = |words: &str| {
        let (program, args) = words.split_once(' ').unwrap_or((words, ""));
        let args = args.split_whitespace().enumerate();
        let args: String = args.map(|(index, arg)| format!(" p{} = {arg}", index + 1)).collect();
        format!("{program} ({args}")
    };
    let (master, workers) = (part(master), part(workers));
    sandbox.write(
        "app.csl",
        format!(
            "configuration: app; m: master = {master}) -> f: tasks (type = ts)
             -> m: worker = {workers} type = slave);"
        ),
    );
}

/// Another process writes the file: one that this one had open could be busy when it is run.
pub fn script(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write("script.txt", format!("#!/bin/sh\n{body}\n"));
    run(sandbox.command("install").args(["-D", "script.txt", name])).succeeds();
}

pub fn prun(sandbox: &Sandbox, workers: usize) -> Command {
    sandbox.sng(&["prun", "app", "-n", &workers.to_string()])
}

/// A shell command in which `"$0"` is `sng`.
pub fn shell(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.command("bash");
    command.args(["-o", "pipefail", "-c", line, SNG]);
    command
}

/// Standard error, less the line that comes on a machine without io_uring.
pub fn errors(finished: &Finished) -> String {
    let lines = finished.stderr.split_inclusive('\n');
    lines.filter(|line| !line.starts_with("sng: using epoll")).collect()
}

pub fn await_lines(started: &Started, line: &str, count: usize) {
    let printed = || started.stdout().lines().filter(|&it| it == line).count();
    wait_until(&format!("{count} modules print {line}"), || printed() >= count);
}

#[derive(Debug)]
pub struct Process {
    pub pid: Pid,
    /// Its arguments, joined by blanks.
    pub command: String,
}

impl Process {
    /// The value of a field of its `status` file.
    pub fn status(&self, field: &str) -> String {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap_or_default();
        let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.and_then(|value| value.split_whitespace().next()).unwrap_or_default().into()
    }

    /// What its descriptors lead to.
    pub fn descriptors(&self) -> Vec<String> {
        let entries = fs::read_dir(format!("/proc/{}/fd", self.pid)).unwrap().flatten();
        let targets = entries.filter_map(|entry| fs::read_link(entry.path()).ok());
        targets.map(|target| target.to_string_lossy().into()).collect()
    }
}

/// The live processes that work in the sandbox, all of which the test has caused to start.
pub fn processes(sandbox: &Sandbox) -> Vec<Process> {
    let home = sandbox.dir().canonicalize().unwrap();
    let process = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        fs::read_link(entry.path().join("cwd")).ok().filter(|cwd| cwd.starts_with(&home))?;
        let command = fs::read(entry.path().join("cmdline")).ok()?;
        let command = String::from_utf8_lossy(&command).replace('\0', " ").trim_end().into();
        Some(Process { pid, command })
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(process).collect()
}

/// The processes whose command lines end with `suffix`.
pub fn named(sandbox: &Sandbox, suffix: &str) -> Vec<Process> {
    processes(sandbox).into_iter().filter(|process| process.command.ends_with(suffix)).collect()
}

/// The home of the objects, which starts before any relay.
pub fn tsh(sandbox: &Sandbox) -> Process {
    named(sandbox, "tsh --managed").into_iter().min_by_key(|process| process.pid).unwrap()
}

#[track_caller]
pub fn assert_nothing_left(sandbox: &Sandbox) {
    let left = processes(sandbox);
    assert!(left.is_empty(), "still running: {left:?}");
}

pub fn await_nothing_left(sandbox: &Sandbox) {
    wait_until("no process is left", || processes(sandbox).is_empty());
}
