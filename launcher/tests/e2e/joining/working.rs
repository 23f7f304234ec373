//! What joiners do, and what they leave to the first workers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::{Signal, kill};

use super::farm::{CSL, answer, await_holder, await_text, conclude, farm, join, open, prun};
use crate::recovery::journal::await_checkpoint;
use crate::routes::Route;
use crate::running::fixture::{await_nothing_left, script};
use crate::support::{Sandbox, run, wait_until};

/// The tasks in the files that the workers of these ranks never flush.
fn logged(sandbox: &Sandbox, ranks: std::ops::Range<u32>) -> usize {
    ranks.map(|rank| sandbox.read(&format!("log{rank}")).lines().count()).sum()
}

#[test]
fn joiners_do_tasks_and_nothing_else_on_every_route() {
    let sandbox = farm();
    for (route, shape) in
        [(Route::Shared, "passed"), (Route::Tcp, "counted"), (Route::Batch, "passed")]
    {
        let started = open(&sandbox, route, &format!("SHAPE={shape} PAUSE=1000"));
        let mode = fs::metadata(sandbox.path("invitation")).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
        let joiner = join(&sandbox, "-n 1");
        await_text(&started, "2 of 2 works on ", 1);
        let finished = conclude(&sandbox, started, 100).says("1 worker has joined from ");
        assert!(!finished.stderr.contains("warning"), "{route:?}: {}", finished.stderr);
        assert_eq!(joiner.finish().succeeds().stderr, "");
        assert_eq!(logged(&sandbox, 0..3), 100, "{route:?}");
    }
}

#[test]
fn a_joiner_gets_the_program_as_it_was_at_the_start() {
    let sandbox = farm();
    sandbox.write("input", "a line of input\n");
    script(&sandbox, "wrapper", "echo rank $SNG_RANK.$SNG_LOCAL_RANK; exec ./open");
    sandbox.write(
        "app.csl",
        CSL.replace("worker = open", "worker = wrapper") + "f: input -> m: worker;",
    );
    let started = open(&sandbox, Route::Shared, "--output logs --profile profile");
    await_text(&started, "rank ", 2);
    script(&sandbox, "wrapper", "exit 1");
    let joiner = join(&sandbox, "-n 2");
    await_text(&started, " of 2 works on ", 1);
    await_text(&started, "rank ", 4);
    conclude(&sandbox, started, 100).prints("rank 3.1\n");
    joiner.finish().succeeds();
    assert!(sandbox.read("logs/worker2.log").starts_with("rank 2.0\n"));
    run(&mut sandbox.sng(&["report", "profile"]))
        .succeeds()
        .prints("100 tasks")
        .prints("worker3")
        .prints("Workers joined this run");
    run(&mut sandbox.sng(&["model", "profile"])).exits(1).says("a run that workers joined");
}

#[test]
fn programs_that_are_unfit_for_joining_get_a_warning_and_the_right_answer() {
    let sandbox = farm();
    for (shape, warning) in [
        ("summing", "has put nothing"),
        ("counter", "by its exact name"),
        ("licensed", "by a second wildcard"),
        ("watching", "waits for more than tasks"),
    ] {
        let started = open(&sandbox, Route::Shared, &format!("SHAPE={shape}"));
        join(&sandbox, "-n 2").finish().succeeds();
        let finished = conclude(&sandbox, started, 100);
        assert_eq!(finished.stderr.matches(warning).count(), 1, "{}", finished.stderr);
    }
}

#[test]
fn a_joiner_that_its_tasks_names_keep_idle_says_so() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "SHAPE=words");
    let joiner = join(&sandbox, "-n 1");
    await_text(&started, "joiners get few of the tuples in \"tasks\"", 1);
    conclude(&sandbox, started, 100);
    joiner.finish().succeeds();
}

#[test]
fn a_joiners_last_message_fails_the_run() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "SHAPE=flagged");
    join(&sandbox, "-n 1").finish().succeeds();
    started.finish().exits(3).says("ended by itself with what may be a last message");
}

#[test]
fn a_joiner_can_end_its_own_children() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "SHAPE=forking TASKS=8");
    let joiner = join(&sandbox, "-n 1");
    await_text(&started, " of 2 works on ", 1);
    conclude(&sandbox, started, 8);
    joiner.finish().succeeds();
}

#[test]
fn a_joiners_task_that_waits_for_ever_is_a_deadlock() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "STUCK=1");
    let joiner = join(&sandbox, "-n 1");
    await_holder(&started);
    sandbox.write("go", "");
    started
        .finish()
        .exits(6)
        .says("worker2: to get \"never\"")
        .says("worker, worker1: to get \"t*\"");
    joiner.finish().succeeds();
    await_nothing_left(&sandbox);
}

#[test]
fn a_run_that_is_killed_goes_on_without_its_joiners_and_keeps_their_output() {
    let sandbox = farm();
    for parts in [0, 1] {
        let words = format!("--journal journal{parts} HOLD={parts}");
        let started = open(&sandbox, Route::Shared, &words);
        let joiner = join(&sandbox, "-n 1");
        await_holder(&started);
        await_checkpoint(&sandbox.path(&format!("journal{parts}")), "holds a task");
        kill(started.pid(), Signal::SIGKILL).unwrap();
        joiner.finish().exits(5).says("is out of the run");
        await_nothing_left(&sandbox);
        join(&sandbox, "").finish().exits(1).says("invitation: its run has ended");

        ["go", "release"].iter().for_each(|it| sandbox.write(it, ""));
        for text in ["resuming from the journal", "is finished"] {
            let again = run(&mut prun(&sandbox, Route::Shared, &words)).succeeds().says(text);
            again.prints("2 holds a task").prints(&answer(100));
        }
    }
}

#[test]
fn sixty_four_join_at_once() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "HOLD=0");
    let joiners = Vec::from_iter((0..64).map(|_| join(&sandbox, "-n 1")));
    await_text(&started, "holds a task", 64);
    sandbox.write("release", "");
    wait_until("each has answered", || started.stdout().matches(" works on ").count() == 64);
    conclude(&sandbox, started, 100);
    joiners.into_iter().for_each(|it| _ = it.finish().succeeds());
    assert_eq!(logged(&sandbox, 0..66), 100);
}
