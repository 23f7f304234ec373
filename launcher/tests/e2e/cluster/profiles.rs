//! Recording across hosts.

use serde_json::Value;

use super::lab::Lab;
use crate::profiles::known;

#[test]
fn a_slow_host_is_named_though_its_clock_is_a_day_ahead() {
    let Some(lab) = Lab::up(2, &[], known()) else { return };
    lab.wrap_logins("node2", "unshare --map-current-user --time --monotonic 86400 --fork");
    let line = "TASKS=80 TASK=50000 SLOW_HOST=node2 sng prun app -n 4 --profile run.profile >&2 &&
        sng report run.profile --json";
    let report: Value = serde_json::from_str(&lab.run(line).succeeds().stdout).unwrap();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().any(|it| it["headline"] == "Host node2 is slow."), "{findings:#?}");
    assert_eq!(report["tasks"]["count"], 80);
    assert!(report["wall_s"].as_f64().unwrap() < 600.0);
    let hosts = report["hosts"].as_array().unwrap();
    let speed = |name| hosts.iter().find(|it| it["name"] == name).unwrap()["speed"].as_f64();
    let ratio = speed("node1").unwrap() / speed("node2").unwrap();
    assert!((2.0..4.0).contains(&ratio), "{ratio}");
}
