//! Runs that recover inside Slurm allocations.

use std::fs;

use super::lab::Lab;
use crate::recovery::journal::await_checkpoint;
use crate::recovery::output::{assert_master_told_all, teller};
use crate::running::fixture::await_lines;
use crate::support::wait_until;

const WARNING: &str = "unless it was submitted with --no-kill";

#[test]
fn the_workers_of_a_step_that_gets_sigterm_move() {
    let Some(lab) = Lab::up(2, &["--slurm"], teller()) else { return };
    let started = lab.start("HOLD=300 salloc -Q -k -N2 -n4 sng prun app --ft < numbers");
    await_lines(&started, "worker has 300", 1);
    // It may complain that the step has gone.
    lab.run("scancel -s TERM $(squeue -hs -o '%i %N' | grep node2 | cut -d' ' -f1)");
    lab.write("node1", "go", "");
    let finished = started.finish().succeeds().says("lost the host node2");
    assert_master_told_all(&finished.stdout, &finished.stderr);
    assert!(!finished.stderr.contains(WARNING));
    lab.run("salloc -Q -N2 sng prun app --ft").succeeds().says(WARNING);
    lab.await_nothing_left();
}

#[test]
fn a_requeued_job_goes_on_and_its_output_file_is_whole() {
    let Some(lab) = Lab::up(2, &["--slurm"], teller()) else { return };
    // The script runs on the first node.
    fs::hard_link(lab.commands("console").join("sng"), lab.commands("node1").join("sng")).unwrap();
    lab.copy(".", "node1", ".");
    let prun = "HOLD=300 COMMITS=7 sng prun app --stateless --journal j < numbers";
    lab.write("console", "job", format!("#!/bin/sh\n#SBATCH -N2 --no-kill -o log\n{prun}\n"));
    let job = lab.user("console", "sbatch --parsable job").trim().to_owned();
    await_checkpoint(&lab.home("node1").join("j"), "worker has 300");
    lab.user("console", &format!("scontrol requeue {job}"));
    let state = || lab.user("console", "squeue -h -o %T");
    wait_until("the job waits again", || state() == "PENDING\n");
    lab.nodes().for_each(|node| lab.write(&node, "go", ""));
    // Slurm would let it wait for two minutes. One second is needed: a node refuses a job that
    // starts again in the second in which its credential was revoked.
    lab.root("console", &format!("sleep 1; scontrol update job={job} starttime=now"));
    wait_until("the job has ended", || state().is_empty());
    let log = lab.user("node1", "cat log");
    assert!(log.contains("resuming from the journal") && !log.contains(WARNING), "{log}");
    assert_master_told_all(&log, &log);
    lab.await_nothing_left();
}
