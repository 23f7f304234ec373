//! What one who awaits a run's end is told.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::thread::{self, JoinHandle};

use nix::sys::signal::{Signal, kill};
use sng_watch::{self as watch, Control, RunState, Snapshot};

use super::*;
use crate::running::fixture::{actors, await_nothing_left};

/// The id of the run, once its two processes have started, and a thread that awaits its end.
fn awaited(sandbox: &Sandbox, name: &str) -> (String, JoinHandle<io::Result<Snapshot>>) {
    let run = await_run(sandbox, name, |run| run["running"] == 2);
    let id = run["id"].as_str().unwrap().to_owned();
    let theirs = id.clone();
    let waiter = thread::spawn(move || watch::await_end(&theirs));
    let sockets = || fs::read_to_string("/proc/net/unix").unwrap().matches(&id).count();
    wait_until("the waiter has connected", || sockets() > 1);
    watch::inspect(&id).unwrap();
    (id, waiter)
}

#[test]
fn the_last_snapshot_has_the_counts_the_recoveries_and_a_whole_profile() {
    let sandbox = actors("actor await-go put", "actor await-go");
    let name = name_uniquely(&sandbox);
    let started = start(&mut sandbox.sng(&["prun", &name, "-n", "1", "--ft", "--profile", "p"]));
    let (id, waiter) = awaited(&sandbox, &name);
    watch::control(&id, Control::KillProcess("worker".into())).unwrap();
    await_run(&sandbox, &id, |run| run["recovery_count"] == 1);
    run(&mut sandbox.sng(&["pcheck", &id])).prints("RECOVERIES: 1\n").prints("by a replacement\n");
    sandbox.write("go", "");

    let last = waiter.join().unwrap().unwrap();
    let path = last.summary.profile.unwrap();
    assert_eq!(sng_record::Profile::read(File::open(path).unwrap()).unwrap().run.application, name);
    let ending = last.summary.ending.unwrap();
    assert_eq!((last.summary.state, ending.status), (RunState::Ended, 0));
    assert_eq!((&*ending.text, last.objects[0].puts), ("completed", 1));
    assert_eq!(last.recoveries[0].process, "worker");
    assert_eq!(watch::await_end(&id).unwrap_err().kind(), ErrorKind::NotFound);
    started.finish().succeeds().says(&format!("sng: {}\n", last.recoveries[0].text));
}

#[test]
fn a_failed_run_says_why() {
    let sandbox = actors("actor await-go exit-7", "actor pause");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 1);
    let (_, waiter) = awaited(&sandbox, &name);
    sandbox.write("go", "");
    let ending = waiter.join().unwrap().unwrap().summary.ending.unwrap();
    assert!(ending.text.starts_with("master ") && ending.text.ends_with("status 7"), "{ending:?}");
    started.finish().exits(ending.status.into());
}

#[test]
fn a_run_that_is_killed_outright_is_not_awaited_for_ever() {
    let sandbox = actors("actor pause", "actor pause");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 1);
    let (_, waiter) = awaited(&sandbox, &name);
    kill(started.pid(), Signal::SIGKILL).unwrap();
    assert_eq!(waiter.join().unwrap().unwrap_err().kind(), ErrorKind::NotFound);
    started.finish();
    await_nothing_left(&sandbox);
}
