//! What a profile holds.

use std::fs;

use nix::sys::signal::{Signal, kill};
use sng_record::{Calls, Histogram, Operation, Profile, Tasks};

use super::{known, profile, record};
use crate::running::fixture::await_lines;
use crate::support::{Sandbox, run, start};
use crate::toolkit::names_in;

fn tasks(profile: &Profile) -> impl Iterator<Item = &Tasks> {
    profile.modules.iter().flat_map(|it| &it.threads).flat_map(|it| &it.tasks)
}

fn task_count(profile: &Profile) -> u64 {
    tasks(profile).map(|tasks| tasks.count).sum()
}

fn calls<'a>(profile: &'a Profile, operation: Operation, object: &str) -> &'a Calls {
    let object = profile.objects.iter().position(|it| it.name == object);
    profile.calls.iter().find(|it| (it.operation, it.object) == (operation, object)).unwrap()
}

#[test]
fn counts_are_exact_on_every_path() {
    let sandbox = known();
    for (words, count, bytes) in [
        ("", 3000, 8),
        ("--batch", 30_000, 100),
        ("--transport tcp SNG_IO=epoll", 500, 8),
        ("--transport tcp --batch", 10_000, 8),
        ("IN_PLACE=1", 10, 2 << 20),
    ] {
        run(&mut record(&sandbox, &format!("-n 3 TASKS={count} BYTES={bytes} {words}"))).succeeds();
        let profile = profile(&sandbox);
        assert_eq!(task_count(&profile), count, "{words}");
        for operation in [Operation::Put, Operation::Get] {
            let calls = calls(&profile, operation, "results");
            assert_eq!((calls.count, calls.bytes), (count, count * bytes), "{words}");
        }
        assert_eq!((profile.run.batch, &profile.run.failure), (words.contains("batch"), &None));
        assert_eq!((profile.modules[0].factor, &profile.hosts[0].gap), (7, &None));
        let driver = if words.contains("epoll") { "tsh on epoll" } else { "tsh on " };
        assert!(profile.hosts[0].drivers[0].starts_with(driver), "{:?}", profile.hosts);
    }
}

#[test]
fn task_times_lie_between_the_two_that_the_workers_measured() {
    let sandbox = known();
    run(&mut record(&sandbox, "-n 4 TASKS=60 TASK=20000 TOOK=1")).succeeds();
    let [mut inner, mut ours, mut outer] = [(); 3].map(|()| Histogram::default());
    tasks(&profile(&sandbox)).for_each(|tasks| tasks.times.add_to(&mut ours));
    for name in names_in(sandbox.path("")).iter().filter(|it| it.starts_with("took.")) {
        for line in sandbox.read(name).lines() {
            let (without_gets, with_gets) = line.split_once(' ').unwrap();
            inner.record(without_gets.parse().unwrap(), 1);
            outer.record(with_gets.parse().unwrap(), 1);
        }
    }
    assert_eq!((ours.len(), inner.len()), (60, 60));
    for percent in [0.0, 25.0, 50.0, 75.0, 100.0] {
        let times = [&inner, &ours, &outer].map(|times| times.percentile(percent));
        assert!(times.is_sorted(), "{times:?} at {percent}%");
    }
}

#[test]
fn a_wait_is_no_transfer() {
    let sandbox = known();
    run(&mut record(&sandbox, "-n 1 TASKS=3 TASK=200000 AWAITED=1")).succeeds();
    let profile = profile(&sandbox);
    let gets = calls(&profile, Operation::Get, "results");
    let [latency, transfer] = [&gets.latency, &gets.transfer].map(|it| it.to_histogram().mean());
    // Each get is held for a whole task, which a busy machine can only make longer.
    assert!(latency - transfer > 1e8, "{latency} and {transfer}");
}

#[test]
fn a_failed_or_interrupted_run_leaves_its_profile() {
    let sandbox = known();
    run(&mut record(&sandbox, "-n 1 ABORT_AT=41")).exits(3);
    let failed = profile(&sandbox);
    assert_eq!((task_count(&failed), failed.run.failure.unwrap()), (40, "a module failed".into()));

    let prun = start(&mut record(&sandbox, "-n 1 HANG=1"));
    await_lines(&prun, "collected", 1);
    kill(prun.pid(), Signal::SIGINT).unwrap();
    prun.finish().exits(130);
    let interrupted = profile(&sandbox);
    assert_eq!(calls(&interrupted, Operation::Get, "results").count, 100);
    assert_eq!(interrupted.run.failure.unwrap(), "it was interrupted");

    fs::remove_file(sandbox.path("known")).unwrap();
    run(&mut record(&sandbox, "")).exits(4);
    assert_eq!(profile(&sandbox).run.failure.unwrap(), "something could not start");
}

#[test]
fn a_file_that_cannot_take_the_profile_is_named() {
    let sandbox = known();
    let to = |path| run(&mut sandbox.sng(&["prun", "app", "--profile", path]));
    assert_eq!(to("no/such").exits(1).says("cannot write no/such").stdout, "");
    to("app.csl").exits(1).says("app.csl is not a profile, so it is not replaced");
    to("/dev/full").exits(5).prints("collected").says("cannot write /dev/full: No space");
}

#[test]
fn threads_children_signals_exit_handlers_and_pipes_work_while_recorded() {
    let sandbox = Sandbox::new();
    sandbox.compile("library/guests");
    for case in ["threads", "children", "killed_waiter", "signals", "exit_handler"] {
        let module = format!("m: main = guests (p1 = {case} factor = 70000)");
        sandbox.write(
            "app.csl",
            format!("configuration: t; {module} -> f: first (type = ts), second;"),
        );
        run(&mut record(&sandbox, "")).succeeds().prints(&format!("{case} passed"));
        assert!(case != "threads" || profile(&sandbox).modules[0].threads.len() > 1);
    }
    sandbox.compile("library/pipes");
    sandbox.write(
        "app.csl",
        "configuration: t; m: writer = pipes (p1 = write_many_and_vanish)
         -> f: pipe (type = pipe), space (type = ts) -> m: reader = pipes (p1 = read_many);",
    );
    run(&mut record(&sandbox, "")).succeeds().prints("read_many passed");
    let profile = profile(&sandbox);
    let [sent, received] =
        [Operation::Send, Operation::Receive].map(|it| calls(&profile, it, "pipe"));
    assert!(sent.count > 1 && (sent.count, sent.bytes) == (received.count, received.bytes));
}
