//! `sng conf` and the host commands.

mod allocations;
mod conf;
mod hosts;

use serde_json::Value;

use crate::support::{Sandbox, run};

const FARM: &str = "configuration: farm;
m: master (factor = 20) -> f: tasks (type = ts) -> m: worker = crunch (type = slave)
   -> f: results (type = ts) -> m: master;
";

fn sandbox_with_farm() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("farm.csl", FARM);
    sandbox
}

fn conf_json(sandbox: &Sandbox, args: &[&str]) -> Value {
    let finished = run(sandbox.sng(&["conf", "--json"]).args(args)).succeeds();
    serde_json::from_str(&finished.stdout).unwrap()
}

/// The host of each process but the first.
fn worker_hosts(plan: &Value) -> Vec<&str> {
    let processes = plan["processes"].as_array().unwrap().iter().skip(1);
    processes.map(|process| process["host"].as_str().unwrap()).collect()
}
