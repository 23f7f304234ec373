//! The percentiles of programs whose times are known.

use sng_run::watch::{self, Control};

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

/// Waits until the runs that `look` gives show the times of one worker that sleeps for `nap` µs. A
/// busy machine can only make it sleep longer, so the bounds are closer below than above.
pub fn await_times(nap: f64, mut look: impl FnMut() -> Option<Value>) {
    let naps = nap / 2.0..nap * 20.0;
    let expected = [
        ("worker", "tasks", "task", naps.clone()),
        ("worker", "tasks", "wait", 0.0..0.001),
        ("master", "results", "wait", naps.clone()),
        ("reader", "line", "wait", naps),
        ("reader", "line", "task", 0.001..nap / 2.0),
    ];
    wait_until("the medians are those of the program", || {
        let latencies = look().map(|mut run| run["latencies"].take()).unwrap_or_default();
        println!("{latencies}");
        expected.iter().all(|(module, object, of, range)| {
            latencies.as_array().into_iter().flatten().any(|it| {
                [&it["module"], &it["object"], &it["of"]] == [module, object, of]
                    && it["count"].as_u64() >= Some(20)
                    && range.contains(&it["p50_us"].as_f64().unwrap())
            })
        })
    });
}

#[test]
fn tasks_and_waits_are_timed_on_every_route() {
    let sandbox = paced();
    for route in Route::ALL {
        let started = start(route.prun(&sandbox).args(["-n", "1"]).env("NAP", "10000"));
        let id = id_of(&started);
        await_times(10_000.0, || runs(&sandbox, &id).pop());
        run(&mut sandbox.sng(&["pcheck", &id])).succeeds().prints("\ntask     worker  tasks  ");
        watch::control(&id, Control::Kill).unwrap();
        started.finish().exits(143);
    }
}

#[test]
fn tasks_that_are_read_ahead_are_timed_too() {
    let sandbox = paced();
    for route in Route::BATCHED {
        let started = start(route.prun(&sandbox).args(["-n", "1"]).env("NAP", "500"));
        let id = id_of(&started);
        await_run(&sandbox, &id, |run| {
            let mut latencies = run["latencies"].as_array().unwrap().iter();
            latencies.find(|it| it["module"] == "worker" && it["of"] == "task").is_some_and(|it| {
                it["count"].as_u64() >= Some(100)
                    && (250.0..10_000.0).contains(&it["p50_us"].as_f64().unwrap())
            })
        });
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
