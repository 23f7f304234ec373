//! What Slurm does to a job: warnings, suspension, cancellation, and nodes that fail.

use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use super::lab::{IMPATIENT, Lab};
use crate::recovery::output::{assert_master_told_all, teller};
use crate::running::fixture::{actors, await_lines, errors, script};
use crate::running::signals::count;
use crate::support::{Sandbox, wait_until};

const JOB: &str = "$(squeue -h -o %i)";

/// A batch script runs on node1.
fn lab(bench: Sandbox) -> Option<Lab> {
    let lab = Lab::up(2, &["--slurm"], bench)?;
    fs::hard_link(lab.commands("console").join("sng"), lab.commands("node1").join("sng")).unwrap();
    lab.copy(".", "node1", ".");
    Some(lab)
}

fn submit(lab: &Lab, flags: &str) {
    lab.write("node1", "log", "");
    let script =
        format!("#!/bin/sh\n#SBATCH -N2 --ntasks-per-node=2 -o log\nexec sng prun app {flags}");
    lab.write("console", "job", script);
    lab.user("console", "sbatch job");
}

fn await_log(lab: &Lab, text: &str, times: usize) -> String {
    let log = || fs::read_to_string(lab.home("node1").join("log")).unwrap();
    wait_until(&format!("the log has {text}"), || log().matches(text).count() >= times);
    log()
}

fn await_end(lab: &Lab) -> String {
    wait_until("the job has ended", || lab.user("console", "squeue -h").is_empty());
    lab.await_nothing_left();
    await_log(lab, "", 0)
}

fn let_go(lab: &Lab) {
    lab.nodes().chain(["console".into()]).for_each(|host| lab.write(&host, "go", ""));
}

fn assert_whole(lab: &Lab, host: &str) {
    let json = lab.user(host, "tail -n +2 run.profile | gunzip");
    let profile: Value = serde_json::from_str(&json).unwrap();
    let hosts = profile["hosts"].as_array().unwrap();
    assert!(hosts.len() > 1 && hosts.iter().all(|it| it["gap"].is_null()), "{profile}");
    let mut workers = profile["modules"].as_array().unwrap().iter().skip(1);
    assert!(workers.all(|it| !it["threads"].as_array().unwrap().is_empty()), "{profile}");
}

#[test]
fn a_warning_reaches_each_module_once_wherever_slurm_sends_it() {
    let Some(lab) = lab(actors("actor ready await-go", "actor heed ready await-go put")) else {
        return;
    };
    submit(&lab, "");
    await_log(&lab, "ready", 5);
    // The steps, as `sbatch --signal` does, and then the script, as its `B:` does.
    lab.user("console", &format!("scancel -s USR1 {JOB}"));
    await_log(&lab, "USR1", 4);
    lab.user("console", &format!("scancel -b -s USR2 {JOB}"));
    await_log(&lab, "USR2", 4);
    // With cgroups, Slurm signals only a step's task.
    lab.signal("node2", "sng sealed", "XCPU");
    await_log(&lab, "XCPU", 4);
    let_go(&lab);
    let log = await_end(&lab);
    assert_eq!(
        ["USR1", "USR2", "XCPU", "completed"].map(|it| log.matches(it).count()),
        [4, 4, 4, 1]
    );
}

#[test]
fn a_job_of_one_node_hears_what_is_sent_to_steps() {
    let Some(lab) = lab(actors("actor", "actor heed save")) else { return };
    lab.write("node1", "log", "");
    lab.user("console", "sbatch -w node1 -n2 -o log --wrap 'sng prun app; echo status $?'");
    await_log(&lab, "ready", 2);
    wait_until("a step listens", || lab.processes("node1").iter().any(|it| it.1 == "cat"));
    lab.user("console", &format!("scancel -s USR1 {JOB}"));
    await_log(&lab, "USR1", 2);
    lab.user("console", &format!("scancel -s TERM {JOB}"));
    let log = await_end(&lab);
    let counts = ["USR1", "saved after 1 SIGTERM", "status 143"].map(|it| log.matches(it).count());
    assert_eq!(counts, [2, 2, 1], "{log}");
}

#[test]
fn a_job_that_ends_early_saves_its_work_and_its_profile() {
    let Some(lab) = lab(actors("actor ready pause", "actor save")) else { return };
    submit(&lab, "--profile run.profile");
    await_log(&lab, "ready", 5);
    lab.user("console", &format!("scancel {JOB}"));
    let log = await_end(&lab);
    assert_eq!(log.matches("saved after 1 SIGTERM").count(), 4, "{log}");
    assert!(log.contains("stopping on SIGTERM") && !log.contains("lost"), "{log}");
    assert_whole(&lab, "node1");

    // Under salloc only the steps are told, and with cgroups only their tasks.
    let tasks = || {
        let pids = lab.nodes().map(|node| format!(" {}", lab.find(&node, "sng sealed")[0]));
        lab.root("console", &format!("kill -TERM{}", String::from_iter(pids)));
    };
    let cancel = || drop(lab.user("console", &format!("scancel {JOB}")));
    for (end, flags) in [(&cancel as &dyn Fn(), "--ft"), (&tasks, "")] {
        let prun = format!("sng prun app --profile run.profile {flags}; echo status $?");
        let started = lab.start(&format!("salloc -Q -k -N2 --ntasks-per-node=2 sh -c '{prun}'"));
        await_lines(&started, "ready", 5);
        end();
        let finished = started.finish();
        assert_eq!(count(&finished, "saved after 1 SIGTERM"), 4, "{finished:?}");
        finished.prints("status 143").says("stopping on SIGTERM");
        assert_whole(&lab, "console");
        await_end(&lab);
    }
}

#[test]
fn a_suspension_loses_no_host_and_times_no_task_out() {
    let Some(lab) = lab(teller()) else { return };
    let flags = format!("{IMPATIENT} --ft --task-timeout 8 < numbers");
    let started = lab.start(&format!("HOLD=300 salloc -Q -k -N2 -n2 sng prun app {flags}"));
    await_lines(&started, "worker has 300", 1);
    lab.write("node1", "log", "");
    let script = format!("#!/bin/sh\n#SBATCH -k -N2 -n2 -o log\nHOLD=300 sng prun app {flags}");
    lab.write("console", "job", script);
    lab.user("console", "sbatch job");
    await_log(&lab, "worker has 300", 1);
    let jobs = lab.user("console", "squeue -h -o %i | paste -sd,");
    lab.root("console", &format!("scontrol suspend {jobs}"));
    thread::sleep(Duration::from_secs(13));
    let_go(&lab);
    lab.root("console", &format!("scontrol resume {jobs}"));
    let finished = started.finish().succeeds();
    assert_master_told_all(&finished.stdout, &finished.stderr);
    let log = await_end(&lab);
    assert_master_told_all(&log, &log);
    assert!(!(log + &errors(&finished)).contains("sng: "), "{finished:?}");
}

#[test]
fn a_failed_node_is_recovered_from_or_named() {
    let Some(lab) = lab(teller()) else { return };
    let set = |state| lab.root("console", &format!("scontrol update nodename=node2 state={state}"));
    let fail_node = |flags| {
        let started =
            lab.start(&format!("HOLD=300 salloc -Q -k -N2 -n4 sng prun app {flags} < numbers"));
        await_lines(&started, "worker has 300", 1);
        set("down reason=test");
        wait_until("the host is lost", || started.stderr().contains("lost the host node2: "));
        started
    };
    fail_node("").finish().exits(5);
    // It may have come back by itself.
    set("resume || true");
    let started = fail_node("--ft");
    let_go(&lab);
    let finished = started.finish().succeeds();
    assert_master_told_all(&finished.stdout, &finished.stderr);
    lab.await_nothing_left();
}

#[test]
fn a_node_whose_step_is_refused_is_left_out_only_by_a_run_that_recovers() {
    let Some(lab) = lab(actors("actor", "actor ready")) else { return };
    // The job gives a node back, and its variables still name it.
    script(
        &lab.bench,
        "shrunk",
        "scontrol update job=$SLURM_JOB_ID nodelist=node1 >&2; exec \"$@\"",
    );
    lab.deliver();
    let prun = "salloc -Q -k -N2 -n2 ./shrunk sng prun app";
    assert_eq!(count(&lab.run(prun).exits(4).says("cannot start on node2: srun"), "ready"), 0);
    let finished = lab.run(&format!("{prun} --ft")).succeeds().says("warning: node2 is left out");
    assert_eq!(count(&finished, "ready"), 1);
}
