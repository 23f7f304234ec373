//! Runs with `--ft` that lose a host.

use super::lab::{IMPATIENT, Lab};
use crate::recovery::{CSL, recoveries, shapes};
use crate::running::fixture::await_lines;
use crate::support::{Started, wait_until};

/// The tasks are on the console, and the results on node1.
fn two_homes() -> Option<Lab> {
    let lab = Lab::up(2, &[], shapes())?;
    lab.csl(&CSL.replace("results (type = ts)", "results (type = ts exec_loc = node1::/)"));
    Some(lab)
}

fn holding(lab: &Lab, flags: &str) -> Started {
    let line = format!("SHAPE=counter COUNT=200 HOLD=1 sng prun app --ft -n 4 {IMPATIENT} {flags}");
    let started = lab.start(&line);
    await_lines(&started, "holding", 4);
    started
}

#[test]
fn the_tasks_of_a_silent_host_run_elsewhere_and_its_late_results_are_refused() {
    let Some(lab) = two_homes() else { return };
    let runs = ["", "--batch"].map(|flags| holding(&lab, flags));
    // The workers of node2 finish their tasks, and their puts wait in the network.
    lab.drop_packets("node2", "");
    ["console", "node1"].into_iter().for_each(|host| lab.drop_packets(host, "ip saddr 10.77.0.2"));
    lab.write("node2", "go", "");
    wait_until("both runs have recovered", || {
        lab.run("sng pcheck").succeeds();
        runs.iter()
            .all(|it| it.stderr().matches("recovered by a replacement on node1").count() == 2)
    });
    ["console", "node1", "node2"].into_iter().for_each(|it| _ = lab.root(it, "nft flush ruleset"));
    wait_until("node2 has ended its processes", || lab.leftovers("node2").is_empty());
    lab.write("node1", "go", "");
    for started in runs {
        let finished = started.finish().succeeds().prints("correct").says("lost the host node2");
        assert_eq!(recoveries(&finished), 2);
    }
    lab.await_nothing_left();
}

#[test]
fn workers_die_between_two_homes_and_a_lost_home_stops_the_run() {
    let Some(lab) = two_homes() else { return };
    for (shape, flags) in [("counter", ""), ("tree", "--batch"), ("several", "--batch")] {
        let line =
            format!("SHAPE={shape} COUNT=300 ODDS=80 sng prun app --ft -n 4 --max-crashes 99");
        assert!(recoveries(&lab.run(&format!("{line} {flags}")).succeeds().prints("correct")) > 0);
    }
    let started = holding(&lab, "");
    lab.signal("node1", "sng agent", "KILL");
    started.finish().exits(5).says("lost the host node1").says("it was the home of results");
    lab.await_nothing_left();
}
