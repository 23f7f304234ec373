//! Workers that join from other hosts, and from Slurm jobs.

use std::fs;

use super::capture::Capture;
use super::lab::{IMPATIENT, Lab};
use crate::joining::farm::{answer, await_text, farm};
use crate::recovery::recoveries;
use crate::support::{Started, start, wait_until};

/// Starts a run on the console alone, and gives each node `sng` and the join file, and nothing else.
fn open(lab: &Lab, settings: &str, flags: &str) -> Started {
    let prun = "sng prun app --local -n 2 --stateless --join-file invitation";
    let started = lab.start(&format!("{settings} {prun} {flags}"));
    let file = lab.home("console").join("invitation");
    wait_until("the join file is there", || file.exists());
    for node in lab.nodes() {
        fs::hard_link(lab.commands("console").join("sng"), lab.commands(&node).join("sng"))
            .unwrap();
        lab.user("console", &format!("scp -qp invitation {node}:"));
    }
    started
}

fn conclude(lab: &Lab, started: Started) -> crate::support::Finished {
    ["go", "release"].iter().for_each(|it| lab.write("console", it, ""));
    started.finish().succeeds().prints(&answer(100))
}

#[test]
fn hosts_join_over_a_sealed_connection_and_one_that_is_cut_off_is_recovered() {
    let Some(lab) = Lab::up(2, &["--decoy"], farm()) else { return };
    let started = open(&lab, "HOLD=1 PRIVATE=overheard", IMPATIENT);
    let Some(capture) = Capture::start(&lab) else { return };
    let [first, second] = ["node1", "node2"]
        .map(|it| start(&mut lab.command(it, &["sng", "join", "invitation", "-n", "1"])));
    await_text(&started, "holds a task", 2);
    lab.write("node1", "release", "");
    await_text(&started, "works on node1", 1);
    assert_eq!(
        capture.finish().showing(&["sng-join ", "overheard", "holds a task"]),
        ["sng-join "]
    );
    lab.drop_packets("node2", "ip saddr != 127.0.0.1");
    await_text(&started, "warning: lost the host node2", 1);
    assert_eq!(recoveries(&conclude(&lab, started)), 1);
    first.finish().succeeds();
    second.finish().exits(5).says("node2 is out of the run");
    lab.await_nothing_left();
}

#[test]
fn a_job_array_feeds_a_run_and_a_cancelled_job_finishes_its_tasks() {
    let Some(lab) = Lab::up(2, &["--slurm"], farm()) else { return };
    let started = open(&lab, "HOLD=1", "");
    let has_jobs = || !lab.user("console", "squeue -h").is_empty();
    lab.write("console", "job", "#!/bin/sh\nexec sng join invitation\n");
    lab.user("console", "sbatch -Q -N2 -n2 -o log job");
    await_text(&started, "holds a task", 2);
    lab.user("console", "scancel --me");
    wait_until("it has heard", || lab.user("node1", "cat log").contains("leaving on SIGTERM"));
    lab.nodes().for_each(|node| lab.write(&node, "release", ""));
    wait_until("the job has ended", || !has_jobs());
    ["works on node1", "works on node2"].iter().for_each(|it| await_text(&started, it, 1));

    lab.user("console", "sbatch -Q --array=1-3 job");
    await_text(&started, "1 worker has joined from", 5);
    let finished = conclude(&lab, started);
    assert!(recoveries(&finished) == 0 && !finished.stderr.contains("warning"), "{finished:?}");
    wait_until("the jobs have ended", || !has_jobs());
    lab.await_nothing_left();
}

#[test]
fn joiners_leave_before_their_jobs_time_limit() {
    let Some(lab) = Lab::up(1, &["--slurm"], farm()) else { return };
    let started = open(&lab, "", "");
    // The shortest limit is a minute, of which this leaves a few seconds.
    let shorten = "scontrol update job=$(squeue -ho %i) endtime=now+12";
    lab.write(
        "console",
        "job",
        "#!/bin/sh\nuntil [ -e begin ]; do sleep 0.1; done\nexec sng join invitation\n",
    );
    lab.user("console", "sbatch -Q -t 5 -o log job");
    wait_until("the job runs", || lab.user("console", "squeue -ho %T") == "RUNNING\n");
    lab.root("console", shorten);
    lab.write("node1", "begin", "");
    wait_until("the job has ended", || lab.user("console", "squeue -h").is_empty());
    assert!(lab.user("node1", "cat log").contains("leaving before the job's end"));
    assert!(!conclude(&lab, started).stderr.contains("warning"));
}
