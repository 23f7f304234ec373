//! `pcheck`, debug runs and `doctor`.
//!
//! Other tests' runs belong to the same user, so each test acts only on a name of its own.

mod debug_runs;
mod endings;
pub mod latencies;
mod live_view;
mod pcheck;

use serde_json::Value;

use crate::support::{Sandbox, Started, run, start, wait_until};

/// Copies the sandbox's `app.csl` to a name that no other test has, and returns that name.
pub fn name_uniquely(sandbox: &Sandbox) -> String {
    let name = format!("app{}", fastrand::u64(..));
    sandbox.write(&format!("{name}.csl"), sandbox.read("app.csl"));
    name
}

pub fn launch(sandbox: &Sandbox, name: &str, workers: usize) -> Started {
    start(&mut sandbox.sng(&["prun", name, "-n", &workers.to_string()]))
}

fn runs(sandbox: &Sandbox, wanted: &str) -> Vec<Value> {
    let printed = run(&mut sandbox.sng(&["pcheck", wanted, "--json"])).succeeds().stdout;
    serde_json::from_str::<Value>(&printed).unwrap()["runs"].as_array().unwrap().clone()
}

/// The first run of that name, once `condition` holds for it.
pub fn await_run(sandbox: &Sandbox, wanted: &str, condition: impl Fn(&Value) -> bool) -> Value {
    let mut found = None;
    wait_until("pcheck shows the run as expected", || {
        found = runs(sandbox, wanted).into_iter().next().filter(&condition);
        found.is_some()
    });
    found.unwrap()
}

/// The states of a run's processes, joined by blanks.
pub fn states(run: &Value) -> String {
    let processes = run["processes"].as_array().unwrap().iter();
    Vec::from_iter(processes.map(|process| process["state"].as_str().unwrap())).join(" ")
}
