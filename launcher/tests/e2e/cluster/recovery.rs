//! Runs with `--ft` that lose a host.

use super::lab::{IMPATIENT, Lab};
use crate::recovery::journal::await_checkpoint;
use crate::recovery::output::{assert_master_told_all, assert_undisturbed, build_cubes, teller};
use crate::recovery::{CSL, recoveries, shapes};
use crate::running::fixture::await_lines;
use crate::support::{Started, wait_until};

/// The spaces are on node1, and the master on the console.
fn far_home() -> Option<Lab> {
    let lab = Lab::up(2, &[], shapes())?;
    lab.csl(&CSL.replace("tasks (type = ts)", "tasks (type = ts exec_loc = node1::/)"));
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
    let Some(lab) = far_home() else { return };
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
fn workers_die_far_from_their_home_and_a_lost_home_stops_the_run() {
    let Some(lab) = far_home() else { return };
    for (shape, flags) in [("counter", ""), ("tree", "--batch"), ("several", "--batch")] {
        let line = format!(
            "SHAPE={shape} COUNT=300 ODDS=80 sng prun app --stateless -n 4 --max-crashes 99"
        );
        assert!(recoveries(&lab.run(&format!("{line} {flags}")).succeeds().prints("correct")) > 0);
    }
    let started = holding(&lab, "");
    lab.signal("node1", "sng agent", "KILL");
    started.finish().exits(5).says("lost the host node1").says("it was the home of tasks");
    lab.await_nothing_left();
}

#[test]
fn the_workers_of_a_host_whose_tsh_is_killed_move_and_run_the_first_program() {
    let Some(lab) = Lab::up(2, &[], teller()) else { return };
    // As on a shared disk.
    lab.copy("teller", "node1", "teller");
    build_cubes(&lab.bench, "cubes");
    let started = lab.start("HOLD=300 sng prun app --ft -n 4 < numbers");
    await_lines(&started, "worker has 300", 1);
    lab.copy("cubes", "node1", "teller");
    lab.signal("node2", "sng tsh", "KILL");
    lab.write("node1", "go", "");
    let finished = started.finish().succeeds().says("lost the host node2");
    assert_eq!(recoveries(&finished), 2);
    assert_undisturbed(&finished, 4);
    lab.await_nothing_left();
}

#[test]
fn a_journal_goes_on_with_the_same_workers_on_other_hosts() {
    let Some(lab) = Lab::up(2, &[], teller()) else { return };
    let prun = "COMMITS=7 sng prun app --stateless --journal j < numbers";
    let started = lab.start(&format!("HOLD=300 {prun} --per-host 2"));
    await_checkpoint(&lab.home("console").join("j"), "worker has 300");
    lab.signal("console", "sng prun", "KILL");
    started.finish();
    lab.await_nothing_left();
    lab.user("console", "sed -i /node1/d .sng_hosts");
    let finished = lab.run(prun).succeeds().says("resuming from the journal");
    assert_master_told_all(&finished.stdout, &finished.stderr);
    assert_eq!(finished.stdout.matches("worker starts").count(), 4);
}
