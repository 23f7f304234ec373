//! The farm of `open.c`, which stays open for joiners until it is told to go.

use std::process::Command;

use nix::unistd::Pid;

use crate::routes::Route;
use crate::running::fixture::await_nothing_left;
use crate::support::{Finished, Sandbox, Started, start, wait_until};

pub const CSL: &str = "configuration: app; m: master = open (p1 = master) -> f: tasks (type = ts)
    -> m: worker = open (type = slave) -> f: results (type = ts) -> m: master;";

pub fn farm() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("joining/open");
    sandbox.write("app.csl", CSL);
    sandbox
}

/// What the master prints after so many tasks, with two first workers.
pub fn answer(tasks: u64) -> String {
    format!("sum {}, and 0 more\n", 3 * tasks * (tasks - 1) / 2 + 2_000_000)
}

/// `words` are flags, and settings such as `SHAPE=counted`.
pub fn prun(sandbox: &Sandbox, route: Route, words: &str) -> Command {
    let mut command = route.prun(sandbox);
    command.args(["-n", "2", "--stateless", "--join-file", "invitation", "--interface", "lo"]);
    for word in words.split_whitespace() {
        match word.split_once('=') {
            Some((name, value)) => command.env(name, value),
            None => command.arg(word),
        };
    }
    command
}

/// Starts a run whose first workers wait, and returns once it can be joined.
pub fn open(sandbox: &Sandbox, route: Route, words: &str) -> Started {
    ["go", "release", "invitation"]
        .iter()
        .for_each(|it| _ = std::fs::remove_file(sandbox.path(it)));
    let started = start(&mut prun(sandbox, route, words));
    wait_until("the join file is there", || {
        assert!(started.is_running(), "{}", started.stderr());
        sandbox.path("invitation").exists()
    });
    started
}

pub fn join(sandbox: &Sandbox, flags: &str) -> Started {
    start(sandbox.sng(&["join", "invitation"]).args(flags.split_whitespace()))
}

pub fn await_text(started: &Started, text: &str, count: usize) {
    wait_until(&format!("{text:?} has come {count} times"), || {
        let is_running = started.is_running();
        let all = started.stdout() + &started.stderr();
        assert!(is_running || all.matches(text).count() >= count, "no {text:?} in:\n{all}");
        all.matches(text).count() >= count
    });
}

/// The process of the first joiner that has stopped in a task.
pub fn await_holder(run: &Started) -> Pid {
    await_text(run, "holds a task, as process ", 1);
    let output = run.stdout();
    let line = output.split_once("as process ").unwrap().1.lines().next().unwrap();
    Pid::from_raw(line.parse().unwrap())
}

/// Lets the first workers go, and checks the answer.
#[track_caller]
pub fn conclude(sandbox: &Sandbox, run: Started, tasks: u64) -> Finished {
    ["go", "release"].iter().for_each(|it| sandbox.write(it, ""));
    let finished = run.finish().succeeds().prints(&answer(tasks));
    await_nothing_left(sandbox);
    assert!(!sandbox.path("invitation").exists());
    finished
}
