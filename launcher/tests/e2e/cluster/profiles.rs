//! Recording across hosts.

use serde_json::Value;

use super::lab::Lab;
use crate::profiles::known;

#[test]
fn each_host_has_its_own_task_times_though_one_clock_is_a_day_ahead() {
    let Some(lab) = Lab::up(2, &[], known()) else { return };
    lab.wrap_logins("node2", "unshare --map-current-user --time --monotonic 86400 --fork");
    let line = "TASKS=40 TASK=50000 SLOW_HOST=node2 MUSTER=1 \
        sng prun app -n 4 --profile run.profile >&2 && sng report run.profile --json";
    let report: Value = serde_json::from_str(&lab.run(line).succeeds().stdout).unwrap();
    assert_eq!(report["tasks"]["count"], 40);
    let number = |of: &Value, key: &str| of[key].as_f64().unwrap();
    assert!(number(&report, "wall_s") < 3600.0, "{report}");
    // A sleep never ends early.
    for (host, task_s) in [("node1", 0.05), ("node2", 0.15)] {
        let workers = report["workers"].as_array().unwrap().iter();
        let workers = Vec::from_iter(workers.filter(|it| it["host"] == host));
        assert_eq!(workers.len(), 2, "{report}");
        for worker in workers {
            let tasks = number(worker, "tasks");
            assert!(tasks > 0.0 && number(worker, "computing_s") >= tasks * task_s, "{worker}");
        }
    }
}

#[test]
fn names_that_defeat_dealing_are_recorded_and_reported() {
    let Some(lab) = Lab::up(2, &[], known()) else { return };
    let line = "TASKS=25000 MOTLEY=1 MUSTER=1 sng prun app -n 2 --batch --profile run.profile >&2 \
        && sng report run.profile --json";
    let finished = lab.run(line).succeeds().says("--batch deals few of the tuples in \"tasks\"");
    let report: Value = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(report["run"]["undealt"], serde_json::json!(["tasks"]));
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().any(|it| it["cause"] == "undealt"), "{findings:?}");
}
