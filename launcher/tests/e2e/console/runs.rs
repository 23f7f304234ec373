//! Runs that the console starts, and runs that it finds.

use nix::sys::signal::{Signal, kill};
use sng_watch as watch;

use super::*;
use crate::running::fixture::{actors, await_lines, await_nothing_left};
use crate::support::run;
use crate::watching::{launch, name_uniquely};

#[test]
fn a_run_gets_its_input_and_ends_with_the_console_however_that_ends() {
    let sandbox = actors("actor ask pause", "actor pause");
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let console = Console::start(&sandbox, &[]);
        let key = console.run("app.csl", &[("workers", "2"), ("input", "42\r\n")]);
        console.await_text(&format!("/output.txt?run={key}"), "got 42");
        kill(console.process.pid(), signal).unwrap();
        console.process.finish();
        await_nothing_left(&sandbox);
    }
}

#[test]
fn a_run_that_fails_or_cannot_start_says_why() {
    let sandbox = actors("actor exit-7", "actor pause");
    sandbox.write("-absent.csl", "configuration: absent; m: absent;");
    let console = Console::start(&sandbox, &[]);
    for (file, cause) in [("app.csl", "status 7"), ("-absent.csl", "absent")] {
        let key = console.run(file, &[]);
        console.await_text(&format!("/run?run={key}"), "state failed");
        console.get(&format!("/output.txt?run={key}")).has(200, cause);
        console.post("/run", &[("run", &key), ("action", "kill")]).has(422, "has ended");
    }
}

#[test]
fn short_runs_that_start_together_each_have_a_report() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("sub")).unwrap();
    sandbox.write("sub/app.csl", "configuration: app; m: a = \"/bin/true\";");
    let console = Console::start(&sandbox, &[]);
    let report = || {
        let key = console.run("sub/app.csl", &[("profile", "on"), ("cwd", "..")]);
        console.await_text(&format!("/run?run={key}"), ">Report<").between("file=sub%2Fapp-", "\"")
    };
    let mut files = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(report)).map(|thread| thread.join().unwrap())
    });
    files.sort();
    assert_eq!(files, ["1.profile", "2.profile", "3.profile", "4.profile"]);
}

#[test]
fn a_long_run_keeps_its_output_though_a_hundred_short_ones_ended_before_it() {
    let sandbox = actors("actor ready await-go", "actor");
    sandbox.write("short.csl", "configuration: short; m: actor (p1 = ready);");
    let console = Console::start(&sandbox, &[]);
    let await_end = |key: &str| console.await_text(&format!("/run?run={key}"), "state completed");
    let output = |key: &str| console.get(&format!("/output.txt?run={key}"));
    let long = console.run("app.csl", &[("workers", "1")]);
    let first = console.run("short.csl", &[]);
    await_end(&first);
    let others = Vec::from_iter((1..100).map(|_| console.run("short.csl", &[])));
    others.iter().for_each(|key| drop(await_end(key)));
    output(&first).has(200, "ready");

    sandbox.write("go", "");
    console.await_text(&format!("/output.txt?run={first}"), "does not know this run");
    for key in others.iter().chain([&long]) {
        output(key).has(200, "ready");
    }
}

#[test]
fn watching_a_stopped_run_does_not_fill_its_queue() {
    let sandbox = actors("actor ready pause", "actor pause");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 1);
    await_lines(&started, "ready", 1);
    let id = watch::list().unwrap().into_iter().find(|it| it.application == name).unwrap().id;
    kill(started.pid(), Signal::SIGSTOP).unwrap();
    // More than the kernel queues.
    (0..5000).for_each(|_| drop(watch::inspect(&id)));
    let console = Console::start(&sandbox, &[]);
    console.await_text(&format!("/run?run={id}"), "state stopped");
    console.post("/run", &[("run", &id), ("action", "kill")]).has(200, "");
    started.finish().exits(143);
}

#[test]
fn a_shells_run_is_listed_and_outlives_the_console() {
    let sandbox = actors("actor ready await-go", "actor await-go");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 1);
    await_lines(&started, "ready", 1);
    Console::start(&sandbox, &[]).get("/").has(200, &format!(">{name}</a>"));
    run(&mut sandbox.sng(&["pcheck", &name])).succeeds().prints("running");
    sandbox.write("go", "");
    started.finish().succeeds();
}
