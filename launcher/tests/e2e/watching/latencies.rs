//! The percentiles of programs whose times are known.

use std::time::Instant;

use sng_watch::{self as watch, Control, Latency};

use super::*;
use crate::routes::Route;

pub const CSL: &str = "m: master = paced (p1 = master) -> f: tasks (type = ts)
    -> m: worker = paced (type = slave) -> f: results (type = ts) -> m: master;
    m: writer = paced (p1 = writer) -> f: line (type = pipe) -> m: reader = paced (p1 = reader);";

/// A sandbox with `paced.c` as `app`.
pub fn paced() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("watching/paced");
    sandbox.write("app.csl", format!("configuration: app; {CSL}"));
    sandbox
}

/// Waits until the runs that `look` gives have enough samples of each module, object and measure.
fn await_samples<const N: usize>(
    wanted: [[&str; 3]; N],
    mut look: impl FnMut() -> Option<Value>,
) -> [Latency; N] {
    let mut found = Vec::new();
    wait_until("each time has been sampled often", || {
        let latencies = look().map(|mut run| run["latencies"].take()).unwrap_or_default();
        let find = |key: &[&str; 3]| {
            let is_it = |it: &&Value| [&it["module"], &it["object"], &it["of"]] == key.each_ref();
            let latency = latencies.as_array()?.iter().find(is_it)?;
            Some(serde_json::from_value::<Latency>(latency.clone()).unwrap())
        };
        found = wanted.iter().filter_map(find).filter(|it| it.count >= 50).collect();
        found.len() == N
    });
    found.try_into().unwrap()
}

/// Checks the times of a run, started after `since`, whose one worker sleeps for `nap` µs. The bounds
/// hold on any machine: a sleep never ends early, and nothing lasts longer than its run.
pub fn check_times(since: Instant, nap: f64, look: impl FnMut() -> Option<Value>) {
    let wanted = [
        ["worker", "tasks", "task"],
        ["worker", "tasks", "wait"],
        ["master", "results", "wait"],
        ["reader", "line", "wait"],
        ["reader", "line", "task"],
    ];
    let all = await_samples(wanted, look);
    let [task, idle, _, for_message, reading] = &all;
    assert!(task.p50_us > nap / 2.0 && idle.p50_us == 0.0, "{all:#?}");
    assert!(for_message.max_us > 0.0 && reading.max_us > 0.0, "{all:#?}");
    assert!(all.iter().all(|it| fits(it, since)), "{all:#?}");
}

/// One thread's times do not overlap, and half of them are as long as the median.
fn fits(latency: &Latency, since: Instant) -> bool {
    let at_least = (latency.p50_us * latency.count as f64 / 2.0).max(latency.max_us);
    at_least < since.elapsed().as_secs_f64() * 1e6
}

#[test]
fn tasks_and_waits_are_timed_on_every_route() {
    let sandbox = paced();
    for route in Route::ALL {
        let since = Instant::now();
        let started = start(route.prun(&sandbox).args(["-n", "1"]).env("NAP", "10000"));
        let id = id_of(&started);
        check_times(since, 10_000.0, || runs(&sandbox, &id).pop());
        run(&mut sandbox.sng(&["pcheck", &id])).succeeds().prints("\ntask     worker  tasks  ");
        watch::control(&id, Control::Kill).unwrap();
        started.finish().exits(143);
    }
}

#[test]
fn short_tasks_are_timed_too() {
    let sandbox = paced();
    for route in Route::ALL {
        let since = Instant::now();
        let started = start(route.prun(&sandbox).args(["-n", "1"]).env("NAP", "500"));
        let id = id_of(&started);
        let [task] = await_samples([["worker", "tasks", "task"]], || runs(&sandbox, &id).pop());
        // A daemon that looks late finds one task longer and the next shorter.
        assert!(task.max_us > 250.0 && fits(&task, since), "{task:?}");
        watch::control(&id, Control::Kill).unwrap();
        started.finish().exits(143);
    }
}

fn id_of(started: &Started) -> String {
    let mut id = None;
    wait_until("the run is listed", || {
        let its = watch::list()
            .unwrap()
            .into_iter()
            .find(|it| it.pid == started.pid().as_raw().cast_unsigned());
        id = its.map(|run| run.id);
        id.is_some()
    });
    id.unwrap()
}
