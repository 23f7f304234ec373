//! Putters and getters that are killed, or stopped, at random instants.

use super::app::App;
use crate::support::start;
use crate::watching::{await_run, name_uniquely};

const CSL: &str = "configuration: t; m: a = kills (p1 = produce)
    -> f: tasks (type = ts), pipe (type = pipe) -> m: b = kills (p1 = consume);";

/// With values that lie in the log, and with ones that mostly have pages of their own.
fn loses_and_doubles_nothing(settings: &[&str]) {
    let App(sandbox) = App::new("kills", CSL);
    let name = name_uniquely(&sandbox);
    for (size, io) in [("200", ""), ("200000", "epoll")] {
        let mut prun = sandbox.sng(&["prun", &name, "--memory", "64M"]);
        prun.envs(settings.iter().map(|it| (it, "1"))).env("SIZE", size).env("SNG_IO", io);
        let (started, mut seen) = (start(&mut prun), 0);
        let takes = |run: &serde_json::Value| -> u64 {
            run["objects"].as_array().unwrap().iter().filter_map(|it| it["takes"].as_u64()).sum()
        };
        for _ in 0..3 {
            seen = takes(&await_run(&sandbox, &name, |run| takes(run) > seen));
        }
        sandbox.write("enough", "");
        started.finish().succeeds().prints("produce passed").prints("consume passed");
        for file in ["enough", "ledger"] {
            std::fs::remove_file(sandbox.path(file)).unwrap();
        }
    }
}

#[test]
fn a_killed_process_costs_a_space_only_its_call_in_progress() {
    loses_and_doubles_nothing(&["KILLED"]);
}

#[test]
fn a_killed_process_costs_a_pipe_only_its_call_in_progress() {
    loses_and_doubles_nothing(&["KILLED", "PIPE"]);
}

#[test]
fn a_stopped_process_only_delays_a_space() {
    loses_and_doubles_nothing(&[]);
}

#[test]
fn a_stopped_process_only_delays_a_pipe() {
    loses_and_doubles_nothing(&["PIPE"]);
}
