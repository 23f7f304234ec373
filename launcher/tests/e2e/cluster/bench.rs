//! `sng bench` between hosts.

use std::collections::HashSet;

use super::capture::Capture;
use super::lab::Lab;
use crate::bench::{BRIEF, distinct, json};
use crate::support::{Sandbox, wait_until};

#[test]
fn a_slow_link_shows_in_its_hosts_times_and_a_dead_host_is_left_out() {
    let Some(lab) = Lab::up(4, &["--decoy"], Sandbox::new()) else { return };
    lab.root("node2", "tc qdisc add dev eth0 root tbf rate 16mbit burst 4kb latency 1s");
    lab.write("node4", ".ssh/authorized_keys", "");
    let flags = "--sizes 64,256k --depths 1 --clients 1,3 --objects tcp --json";
    let finished = lab.run(&format!("sng bench {flags} --repeats 3 --duration 1ms")).succeeds();
    let result = json(&finished.says("node4 is left out").stdout);
    assert_eq!(result["left_out"], serde_json::json!(["node4"]));
    assert_eq!(distinct(&result["hosts"], "name"), "console node1 node2 node3");
    assert_eq!(distinct(&result["hosts"], "home_address"), "null 10.77.0.254");
    assert_eq!(distinct(&result["results"], "host"), "node1 null node2 node3");
    assert_eq!(distinct(&result["links"], "host"), "node1 node2 node3");
    let is_throttled = |it: &&serde_json::Value| {
        it["host"] == "node2" && it["direction"] == "up" && it["bytes"] == 256 << 10
    };
    let slow = Vec::from_iter(result["results"].as_array().unwrap().iter().filter(is_throttled));
    // What the link needs for so many bytes. A busy machine can only add to that.
    let is_slow = |it: &&serde_json::Value| it["min_us"].as_f64() > Some(120_000.0);
    assert!(!slow.is_empty() && slow.iter().all(is_slow), "{slow:?}");
    lab.await_nothing_left();
}

#[test]
fn only_the_calls_that_price_encryption_go_in_the_clear_and_two_ports_are_enough() {
    let Some(lab) = Lab::up(2, &[], Sandbox::new()) else { return };
    let Some(capture) = Capture::start(&lab) else { return };
    let flags = "--sizes 64 --depths 1 --clients 1,2 --ports 50000..50001";
    lab.run(&format!("sng bench {flags} {BRIEF}")).succeeds();
    // The names of the first client's tuple, and of the second's.
    assert_eq!(capture.finish().showing(&["client0-0", "client1-0"]), ["client0-0"]);
}

#[test]
fn of_two_hosts_the_first_is_the_home_and_one_that_fails_is_named() {
    let Some(lab) = Lab::up(2, &[], Sandbox::new()) else { return };
    let flags = "--sizes 64 --depths 1 --clients 1 --repeats 1000 --duration 50ms --json";
    let started = lab.start(&format!("sng bench {flags}"));
    let mut agents = HashSet::new();
    wait_until("a second job is under way", || {
        let probes = lab.find("node2", "sng bench");
        agents.extend(
            lab.find("node2", "sng agent").into_iter().min().filter(|_| !probes.is_empty()),
        );
        agents.len() > 1 && {
            // Looked up afresh, since on a busy machine a job is over between two commands.
            let probe = "pgrep --uid tester --ns $$ --nslist net --full 'sng bench probe$'";
            lab.root("node2", &format!("kill -KILL $({probe}) 2>/dev/null || true"));
            started.stderr().contains("node2")
        }
    });
    let result = json(&started.finish().exits(3).says("on node2").stdout);
    assert_eq!((&result["home"], &result["complete"]), (&"node1".into(), &false.into()));
    assert!(result["stopped"].as_str().unwrap().contains("on node2"), "{}", result["stopped"]);
    assert_eq!(distinct(&result["results"], "object"), "tcp tuple pipe file");
    lab.await_nothing_left();
    assert_eq!(lab.user("node1", "ls /tmp | grep sng-bench || true"), "");
}

#[test]
fn a_slurm_allocation_is_measured_without_ssh() {
    let Some(lab) = Lab::up(2, &["--slurm"], Sandbox::new()) else { return };
    lab.nodes().for_each(|node| lab.write(&node, ".ssh/authorized_keys", ""));
    let line = format!("salloc -Q -N2 sng bench --sizes 4k --between node2,node1 {BRIEF} --json");
    let result = json(&lab.run(&line).succeeds().stdout);
    assert_eq!(distinct(&result["hosts"], "name"), "node2 node1");
    assert_eq!(distinct(&result["results"], "transport"), "network");
}
