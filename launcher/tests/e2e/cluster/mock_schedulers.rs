//! Runs under the variables of PBS and LSF, with scripts in place of their commands.

use std::fs;

use super::lab::{IMPATIENT, Lab};
use super::launch::{answers, roll_call};
use crate::running::fixture::script;

fn mock(lab: &Lab, host: &str, name: &str, body: &str) {
    script(&lab.bench, name, body);
    fs::rename(lab.bench.path(name), lab.commands(host).join(name)).unwrap();
}

/// Its workers print their host and their GPUs.
fn lab() -> Option<Lab> {
    let bench = roll_call();
    script(&bench, "where", "echo $(hostname):$CUDA_VISIBLE_DEVICES$PRIVATE$LSF_PM_TASKID");
    Lab::up(2, &[], bench)
}

#[test]
fn blaunch_is_used_and_sealed_if_it_carries_every_byte_and_otherwise_ssh_is() {
    let Some(lab) = lab() else { return };
    let job = "export LSB_JOBID=7 LSB_MCPU_HOSTS='console.example 1 node1 2';";
    let task = r#"ssh "$1" env CUDA_VISIBLE_DEVICES=2,3 LSF_PM_TASKID=1 "$2""#;
    mock(&lab, "console", "blaunch", &format!("tee -a sent | {task} | tee -a received"));
    let prun = "SNG_SSH=false CUDA_VISIBLE_DEVICES=5 PRIVATE=-marker sng prun app";
    let seen = answers(lab.run(&format!("{job} {prun}")));
    assert_eq!(seen, "console:5-marker node1:2-marker node1:3-marker");
    lab.user("console", "grep -q sng-start received; ! grep -q marker sent received");

    mock(&lab, "console", "blaunch", &format!("exec {task}"));
    mock(&lab, "console", "bjobs", r#"[ "$4" = 7 ] && echo '1:31 L'"#);
    lab.root("console", "mkdir /tmp/lsf; mv /usr/local/bin/b* /tmp/lsf");
    lab.run(&format!("{job} LSF_BINDIR=/tmp/lsf sng doctor"))
        .prints("through blaunch")
        .prints("LSF job ends in 9");
    lab.run(&format!("{job} sng sds")).exits(1).says("under LSF use no agents");

    for (blaunch, cause) in [
        (format!("{task} </dev/null"), "it carries no input"),
        (format!("{task} | stdbuf -o0 tr '\\r' '\\n'"), "it changes the bytes"),
        ("echo 'no such job' >&2; exit 1".into(), "no such job"),
    ] {
        mock(&lab, "console", "blaunch", &blaunch);
        assert_eq!(answers(lab.run(&format!("{job} sng prun app"))), "console: node1: node1:");
        lab.run(&format!("{job} SNG_SSH=false sng cds")).prints(&format!("(and blaunch: {cause}"));
    }
    // Whole lines only.
    mock(&lab, "console", "blaunch", &format!("{task} | sed -u ''"));
    let seen = answers(lab.run(&format!("{job} sng prun app {IMPATIENT}")));
    assert_eq!(seen, "console: node1: node1:");
    lab.await_nothing_left();
}

#[test]
fn under_pbs_a_login_is_attached_to_the_job_and_gets_its_gpus() {
    let Some(lab) = lab() else { return };
    let job = "export PBS_JOBID='7[1].head' PBS_NODEFILE=/tmp/nodes PBS_GPUFILE=/tmp/gpus;";
    lab.user("console", r"printf '%s\n' console node1 node1 node2 >/tmp/nodes");
    let prun = |before: &str| answers(lab.run(&format!("{job} {before} sng prun app")));
    assert_eq!(prun(""), "console: node1: node1: node2:");

    mock(&lab, "console", "pbs_tmrsh", r#"exec ssh -n "$@""#);
    mock(&lab, "node1", "pbs_attach", r#"echo "$1 $2 $3 $(ps -o comm= -p "$4")" >attached"#);
    mock(&lab, "node2", "pbs_attach", "cat; echo refused; exit 1");
    lab.user("node1", "echo CUDA_VISIBLE_DEVICES=GPU-a,GPU-b >/tmp/nodes.env");
    assert_eq!(prun("CUDA_VISIBLE_DEVICES=0"), "console:0 node1:GPU-a node1:GPU-b node2:");
    assert_eq!(lab.user("node1", "cat attached"), "-j 7[1].head -p sh\n");

    lab.user("console", r"printf '%s\n' node1-gpu3 node1-gpu1 node2-gpu2 >/tmp/gpus");
    assert_eq!(prun(""), "console: node1:1 node1:3 node2:2");

    let doctor = || lab.run(&format!("{job} PBS_WALLTIME=54000 sng doctor")).succeeds();
    lab.user("console", "touch -d '-295 minutes' /tmp/nodes");
    doctor().prints("through ssh").prints("the PBS job ends in 60");
    mock(&lab, "console", "qstat", "printf 'Job Id: 7\\n    Resource_List.walltime = 10:00:00\\n'");
    doctor().prints("the PBS job ends in 30");
    lab.await_nothing_left();
}
