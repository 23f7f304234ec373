//! `pcheck` on a run that spans hosts.

use std::time::Instant;

use serde_json::Value;

use super::lab::Lab;
use crate::watching::latencies::{CSL, check_times, paced};

#[test]
fn the_times_of_modules_and_objects_on_other_hosts_are_shown() {
    let Some(lab) = Lab::up(2, &[], paced()) else { return };
    lab.csl(&CSL.replace("tasks (type = ts)", "tasks (type = ts exec_loc = node2::/)"));
    for flags in ["", "--batch"] {
        let since = Instant::now();
        let started = lab.start(&format!("NAP=10000 sng prun app -n 1 {flags}"));
        check_times(since, 10_000.0, || {
            let listed = lab.run("sng pcheck app --json").succeeds().stdout;
            serde_json::from_str::<Value>(&listed).unwrap()["runs"].get(0).cloned()
        });
        lab.run("sng pcheck app --kill").succeeds();
        started.finish().exits(143);
    }
}
