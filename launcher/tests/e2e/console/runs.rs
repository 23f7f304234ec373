//! Runs that the console starts, and runs that it finds.

use nix::sys::signal::{Signal, kill};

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
