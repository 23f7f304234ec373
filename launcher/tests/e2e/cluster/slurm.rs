//! Runs inside Slurm allocations. The nodes refuse ssh, so only `srun` can reach them.

use std::fs;

use super::faults::{check_output, stubborn, under_way};
use super::lab::Lab;
use super::launch::{answers, check_awkward_bytes, roll_call};
use crate::running::fixture::{SUM, actors, farm};

const SLURM: &[&str] = &["--slurm", "--decoy"];

pub fn without_ssh(lab: Option<Lab>) -> Option<Lab> {
    lab.inspect(|lab| lab.nodes().for_each(|node| lab.write(&node, ".ssh/authorized_keys", "")))
}

#[test]
fn sbatch_of_a_script_that_holds_only_prun_works() {
    let Some(lab) = without_ssh(Lab::bare(2, SLURM, farm())) else { return };
    // The script runs on the first node, so only that one is given anything.
    fs::hard_link(lab.commands("console").join("sng"), lab.commands("node1").join("sng")).unwrap();
    lab.copy(".", "node1", ".");
    lab.write("console", "job", "#!/bin/sh\nsng prun app\n");
    lab.run("sbatch --wait -N2 --ntasks-per-node=3 -o log job").succeeds();
    assert!(lab.user("node1", "cat log").contains(&format!("P=6 threshold=1 {SUM}")));
    lab.user("node2", "test -x .cache/sng/*/squarer");
    let warnings = |flags| {
        let finished = lab.run(&format!("srun -Q -w node1 -N1 -n3 sng prun app {flags}"));
        finished.succeeds().stderr.matches("srun has started 3 runs").count()
    };
    assert_eq!([warnings(""), warnings("--local")], [1, 0]);
    lab.await_nothing_left();
}

#[test]
fn each_node_gets_its_allotted_workers_and_exact_bytes() {
    let Some(lab) = without_ssh(Lab::up(2, SLURM, roll_call())) else { return };
    let hosts = |line: &str| answers(lab.run(&format!("SLURM_LABELIO=1 salloc -Q -N2 {line}")));
    assert_eq!(hosts("-n5 sng prun app"), "node1 node1 node1 node1 node2");
    assert_eq!(hosts("-n2 -c2 sng prun app"), "node1 node2");
    assert_eq!(hosts("-n2 -c2 sng prun app --per-host cores"), "node1 node1 node2 node2");
    assert_eq!(
        hosts("-n2 --exclusive sh -c 'sng prun app 2>&1' | grep -c 'hint: .* 2 of 8 cores'"),
        "1"
    );
    check_awkward_bytes(&lab, "salloc -Q -N2");
}

#[test]
fn all_parts_of_a_heterogeneous_job_are_used_and_allotted_memory_counts() {
    let Some(lab) = without_ssh(Lab::up(2, SLURM, roll_call())) else { return };
    let hosts = answers(lab.run("salloc -Q -N1 -n2 : -N1 -n1 sng prun app"));
    assert_eq!(hosts, "node1 node1 node2");
    lab.run("salloc -Q -N2 --mem=1 sng prun app --mem-per-worker 2M")
        .exits(4)
        .says("the most free memory is 1 MiB");
}

#[test]
fn every_line_arrives_through_srun() {
    let Some(lab) = without_ssh(Lab::up(2, SLURM, actors("actor", "actor"))) else { return };
    check_output(&lab, "salloc -Q -N2 sng prun app -n 16");
}

#[test]
fn the_last_words_of_a_node_come_through_the_sealed_stream() {
    let Some(lab) = without_ssh(stubborn(SLURM)) else { return };
    let started = under_way(&lab, "salloc -Q -N2 sng prun app");
    lab.signal("node2", "sng agent", "KILL");
    started.finish().exits(5).says("node2: the agent stopped: its guard process was killed");
    lab.await_nothing_left();
    let started = under_way(&lab, "salloc -Q -N2 sng prun app");
    lab.signal("node2", "sng sealed", "KILL");
    started.finish().exits(5).says("lost the host node2: ");
    lab.await_nothing_left();
}

#[test]
fn a_cancelled_step_or_a_killed_prun_leaves_nothing() {
    let Some(lab) = without_ssh(stubborn(SLURM)) else { return };
    let prun = "salloc -Q -N2 sh -c 'sng prun app; echo status $?'";
    let started = under_way(&lab, prun);
    lab.user("console", "scancel $(squeue -hs -o '%i %N' | grep node2 | cut -d' ' -f1)");
    started.finish().prints("status 5").says("lost the host node2: ").says("CANCELLED");
    lab.await_nothing_left();
    let started =
        under_way(&lab, &prun.replace("echo status $?", "until [ -e end ]; do sleep .1; done"));
    lab.signal("console", "sng prun", "KILL");
    for node in lab.nodes() {
        crate::support::wait_until("the step ends", || lab.leftovers(&node).is_empty());
    }
    lab.write("console", "end", "");
    started.finish();
    lab.await_nothing_left();
}
