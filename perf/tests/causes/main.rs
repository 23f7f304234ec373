//! What the report blames, in farms whose one weakness is known.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod farm;

use farm::{Farm, MS, US};
use sng_perf::report::Report;

#[test]
fn the_report_leads_with_what_limits_the_run() {
    let sound = Farm { workers: 4, tasks: 32, task: 50 * MS, rounds: 1, ..Farm::default() };
    for (farm, cause) in [
        (sound, "none"),
        (Farm { last: 2000 * MS, ..sound }, "straggler"),
        (Farm { tasks: 2, task: 2000 * MS, ..sound }, "straggler"),
        (Farm { per_task: 80 * MS, ..sound }, "saturated_master"),
        (Farm { per_result: 80 * MS, ..sound }, "saturated_master"),
        (Farm { head: 2000 * MS, ..sound }, "serial_part"),
        (Farm { tail: 2000 * MS, ..sound }, "serial_part"),
        (Farm { tasks: 4, last: 300 * MS, rounds: 8, ..sound }, "waiting"),
        (Farm { tasks: 3000, task: US, ..sound }, "small_chunks"),
        (Farm { task: US, looks: 1000, ..sound }, "many_calls"),
        (Farm { task: US, bytes: 4_000_000, ..sound }, "large_payloads"),
    ] {
        let report = Report::new(farm.profile());
        let finding = report.json()["findings"][0].take();
        assert_eq!(finding["cause"], cause, "{farm:?}\n{report}");
        assert!(report.to_string().starts_with(finding["headline"].as_str().unwrap()), "{report}");
    }
}
