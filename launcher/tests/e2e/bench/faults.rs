//! Daemons that stop or die, and users who stop.

use std::collections::HashSet;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::{bench, json};
use crate::running::fixture::{Process, assert_nothing_left, named};
use crate::support::{Sandbox, start, wait_until};

#[test]
fn an_interrupt_keeps_what_was_measured_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let flags = "--sizes 64 --depths 1 --clients 1 --repeats 1000 --duration 10ms --json r.json";
    let started = start(&mut bench(&sandbox, flags));
    let mut daemons = HashSet::new();
    wait_until("a second job has begun", || {
        daemons.extend(named(&sandbox, "fah --managed").iter().map(|it| it.pid));
        daemons.len() > 1
    });
    kill(started.pid(), Signal::SIGINT).unwrap();
    started.finish().exits(130).prints("The sweep was cut short").prints("tuple");
    let result = json(&sandbox.read("r.json"));
    assert_eq!(result["complete"], false);
    assert!(result["results"].as_array().unwrap().len() >= 6);
    assert_nothing_left(&sandbox);
}

#[test]
fn a_stopped_daemon_shows_in_the_calls_that_fell_due_meanwhile() {
    let sandbox = Sandbox::new();
    let flags = "--objects tuple --rate 1000 --repeats 1 --duration 1s --json";
    let started = start(&mut bench(&sandbox, flags));
    // It stands still for most of the time, so that no test of ours needs to know when timing starts.
    let mut daemons = Vec::new();
    let signal = |daemons: &[Process], signal| {
        daemons.iter().for_each(|it| kill(it.pid, signal).unwrap_or(()));
    };
    wait_until("the result is printed", || {
        signal(&daemons, Signal::SIGSTOP);
        // Looking takes long on a busy machine, so it is done while they stand still.
        let found = named(&sandbox, "tsh --managed");
        std::thread::sleep(Duration::from_millis(100));
        signal(&std::mem::replace(&mut daemons, found), Signal::SIGCONT);
        std::thread::sleep(Duration::from_millis(20));
        assert!(!started.stderr().contains("home"), "{}", started.stderr());
        !started.stdout().is_empty()
    });
    let result = json(&started.finish().succeeds().stdout);
    let rows = result["results"].as_array().unwrap();
    assert!(rows.iter().all(|row| row["calls"] == 1000), "{rows:?}");
    // Timed from when they were sent, one call in a hundred would be slow.
    assert!(rows.iter().any(|row| row["p90_us"].as_f64() > Some(30_000.0)), "{rows:?}");
}
