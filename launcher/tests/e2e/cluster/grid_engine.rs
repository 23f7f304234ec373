//! Runs inside the jobs of a real Grid Engine.

use std::time::Duration;
use std::{fs, thread};

use super::capture::Capture;
use super::faults::stubborn;
use super::lab::{IMPATIENT, Lab};
use super::slurm::without_ssh;
use crate::running::fixture::{SUM, actors, farm, script};
use crate::running::output::count_lines;
use crate::support::{Started, repository, skip, wait_until};

const GRID_ENGINE: &[&str] = &["--grid-engine", "--decoy"];

fn is_unpacked() -> bool {
    let is_unpacked = repository().join("target/gridengine").is_dir();
    if !is_unpacked {
        skip("launcher/tests/grid_engine.sh has not unpacked Grid Engine");
    }
    is_unpacked
}

/// Submits a script, which runs on node1. Only that node is given anything.
fn submit(lab: &Lab, request: &str, lines: &str) -> Started {
    let _ = fs::hard_link(lab.commands("console").join("sng"), lab.commands("node1").join("sng"));
    lab.copy(".", "node1", ".");
    lab.write("node1", "log", "");
    lab.write("console", "job", lines);
    let first = if request.contains("-pe") { "-masterq" } else { "-q" };
    lab.start(&format!("qsub -sync y -j y -o log {first} all.q@node1 {request} job"))
}

fn log(lab: &Lab) -> String {
    fs::read_to_string(lab.home("node1").join("log")).unwrap()
}

#[track_caller]
fn output(lab: &Lab, request: &str, lines: &str) -> String {
    let finished = submit(lab, request, &format!("set -e; {lines}")).finish();
    assert!(finished.status.success(), "{finished:?}\n{}", log(lab));
    log(lab)
}

#[track_caller]
fn assert_has(log: &str, text: &str) {
    assert!(log.contains(text), "no {text:?} in:\n{log}");
}

#[test]
fn a_job_is_the_pool_and_its_hosts_are_reached_by_qrsh_or_else_by_ssh() {
    let Some(lab) = is_unpacked().then(|| Lab::bare(2, GRID_ENGINE, farm())).flatten() else {
        return;
    };
    let no_ssh = "export SNG_SSH=false;";
    // With one slot there, each command needs the one before it to have left node2.
    let lines = format!("{no_ssh} sng prun app; sng prun app; sng doctor; sng cds");
    let log = output(&lab, "-pe tight 3 -l h_rt=0:10:30", &lines);
    assert_eq!(log.matches(&format!("P=3 threshold=1 {SUM}")).count(), 2, "{log}");
    assert_has(&log, "through qrsh");
    assert_has(&log, "Hosts on which runs work: 2 of 2.");
    assert_has(&log, "(node2) ready.");
    let minutes = log.split("the Grid Engine job ends in ").nth(1).unwrap().split(' ').next();
    assert!(matches!(minutes, Some("8" | "9" | "10")), "{log}");
    lab.user("node2", "test -x .cache/sng/*/squarer");

    lab.root("console", "qconf -mattr queue s_rt 2:0:30 all.q");
    let log = output(&lab, "-pe loose 4", &format!("sng prun app; sng doctor; {no_ssh} sng cds"));
    assert_has(&log, &format!("P=4 threshold=1 {SUM}"));
    assert_has(&log, "through ssh");
    assert_has(&log, "the Grid Engine job ends in 1");
    assert_has(&log, "didn't accept task");

    // The second job is a serial one, whatever it has inherited.
    let nested = "echo sng prun app | qsub -V -sync y -j y -o log -q all.q@node1 >/dev/null";
    assert_has(&output(&lab, "-pe tight 2", nested), &format!("P=1 threshold=1 {SUM}"));
    lab.await_nothing_left();
}

#[test]
fn modules_see_the_job_and_not_our_task_and_nobody_sees_their_output() {
    let Some(lab) = without_ssh(is_unpacked().then(|| Lab::up(2, GRID_ENGINE, farm())).flatten())
    else {
        return;
    };
    let seen = "$JOB_NAME $NSLOTS $NHOSTS ${QRSH_PORT-none} $OMP_NUM_THREADS $PRIVATE";
    let files = "for f in $PE_HOSTFILE $SGE_JOB_SPOOL_DIR $TMPDIR; do test -e $f || exit; done";
    script(&lab.bench, "tell", &format!("{files}; echo $(hostname) {seen}"));
    lab.bench.write("app.csl", "configuration: app; m: tell (type = slave);");
    let Some(capture) = Capture::start(&lab) else { return };
    let log = output(&lab, "-pe tight 4", "PRIVATE=marker_$((6 * 7)) sng prun app --per-host 1");
    assert_has(&log, "node1 job 4 2 none 2 marker_42\n");
    assert_has(&log, "node2 job 4 2 none 2 marker_42\n");
    // The script that starts `sng` shows that the capture sees what qrsh carries.
    assert_eq!(capture.finish().showing(&["marker_42", "sng-start"]), ["sng-start"]);
}

#[test]
fn every_line_arrives_through_qrsh() {
    let bench = actors("actor half", "actor chatter");
    let Some(lab) = without_ssh(is_unpacked().then(|| Lab::up(2, GRID_ENGINE, bench)).flatten())
    else {
        return;
    };
    let prun = "sng prun app -n 8 --factor 10000 2>/dev/null | dd bs=256 status=none";
    let log = output(&lab, "-pe tight 2", prun);
    assert_eq!(count_lines(log.lines().filter(|it| it.starts_with("out")), "out"), [10_000; 8]);
}

#[test]
fn qdel_or_a_killed_prun_leaves_nothing() {
    let Some(lab) = is_unpacked().then(|| stubborn(GRID_ENGINE)).flatten() else { return };
    let under_way = |request| {
        let job = submit(
            &lab,
            request,
            "sng prun app --grace 1; echo status $?; until [ -e end ]; do sleep .1; done",
        );
        wait_until("both workers run", || log(&lab).matches("escaped").count() == 2);
        job
    };
    for request in ["-pe tight 2", "-pe loose 2"] {
        let job = under_way(request);
        lab.user("console", "qdel job");
        job.finish();
        lab.await_nothing_left();
    }
    // Grid Engine would end a job whose task was killed, so the script must go on after these.
    for (host, victim, signal, status) in [
        ("node1", "sng prun", "KILL", 137),
        ("node1", "sng prun", "TERM", 143),
        ("node2", "sng agent", "KILL", 5),
    ] {
        let job = under_way("-pe tight 2");
        lab.signal(host, victim, signal);
        wait_until("the run ends", || log(&lab).contains(&format!("status {status}")));
        wait_until("the task ends", || lab.leftovers("node2").is_empty());
        lab.write("node1", "end", "");
        job.finish().succeeds();
        lab.user("node1", "rm end");
    }
    lab.root("console", "! grep 'killing job' /run/cluster/sge/qmaster/messages");
    lab.await_nothing_left();
}

#[test]
fn a_job_is_warned_of_its_suspension_and_loses_no_host_in_it() {
    let bench = actors("actor", "actor heed ready await-go");
    let Some(lab) = is_unpacked().then(|| Lab::up(2, GRID_ENGINE, bench)).flatten() else { return };
    let job = submit(&lab, "-notify -pe tight 2", &format!("exec sng prun app {IMPATIENT}"));
    wait_until("both workers run", || log(&lab).matches("ready").count() == 2);
    lab.user("console", "qmod -sj job");
    let is_stopped = || lab.root("node1", "pgrep --count --runstates T sng || true") != "0\n";
    wait_until("prun is stopped", is_stopped);
    thread::sleep(Duration::from_secs(9));
    lab.user("console", "qmod -usj job");
    lab.nodes().for_each(|node| lab.write(&node, "go", ""));
    assert!(job.finish().status.success(), "{}", log(&lab));
    assert_eq!(log(&lab).matches("USR1").count(), 2, "{}", log(&lab));
    lab.await_nothing_left();
}
