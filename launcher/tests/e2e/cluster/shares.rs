//! What each worker has of its host, and finds around it, under Slurm and over ssh.

use std::collections::BTreeSet;
use std::fs;

use super::lab::{IMPATIENT, Lab};
use super::launch::answers;
use super::slurm::without_ssh;
use crate::running::fixture::{await_lines, script};
use crate::support::{Finished, Sandbox, wait_until};

/// Each node has 4 cores of 2 threads, 4 GPUs and 8,000 MiB, of which a CPU brings 100.
const GPU_NODES: &[&str] = &["--slurm", "--cpus", "8", "--threads", "2", "--gpus", "4"];

/// Workers that print `HOST.LOCAL_RANK:THREADS:GPUS`, or else run `$SAY`.
fn reporters() -> Sandbox {
    let bench = Sandbox::new();
    let share = "echo ${SNG_HOST#node}.$SNG_LOCAL_RANK:$OMP_NUM_THREADS:$CUDA_VISIBLE_DEVICES";
    script(&bench, "report", &format!("[ -n \"$SAY\" ] || {share}\neval \"$SAY\""));
    bench.write("app.csl", "configuration: app; m: report (type = slave);");
    bench
}

/// A job's script runs on its first node, so that has all that the console has.
fn gpu_nodes() -> Option<Lab> {
    let lab = without_ssh(Lab::up(2, GPU_NODES, reporters()))?;
    fs::hard_link(lab.commands("console").join("sng"), lab.commands("node1").join("sng")).unwrap();
    lab.copy(".", "node1", ".");
    Some(lab)
}

/// Runs a line in a job of this shape, by `salloc` or `sbatch`. It must not warn.
fn in_job(lab: &Lab, command: &str, shape: &str, line: &str) -> Finished {
    let finished = if command == "sbatch" {
        lab.write("console", "job", format!("#!/bin/sh\n{line} >out 2>err\necho $? >status\n"));
        lab.run(&format!("sbatch -Q {shape} job")).succeeds();
        let status = lab.home("node1").join("status");
        wait_until("the job ends", || fs::metadata(&status).is_ok_and(|it| it.len() > 0));
        let show = "cat out; cat err >&2; read status <status; rm status; exit $status";
        crate::support::run(&mut lab.command("node1", &["sh", "-c", show]))
    } else {
        lab.run(&format!("salloc -Q {shape} {line}"))
    };
    assert!(!finished.stderr.contains("warning"), "{command} {shape}: {finished:?}");
    finished
}

#[test]
fn every_worker_has_its_share_however_the_job_asks() {
    let Some(lab) = gpu_nodes() else { return };
    for (shape, flags, shares) in [
        ("-N2 -n4 --gpus=4", "", "1.0:1:0 1.1:1:1,2 2.0:1:0 2.1:1:0"),
        ("-N2 -n3 -c2 --gpus-per-task=old:1,new:1", "", "1.0:2:0,1 1.1:2:2,3 2.0:2:0,2"),
        ("-N2 -n4 --gres=gpu:2,scratch:3", "", "1.0:1:0 1.1:1:1 2.0:1:0 2.1:1:1"),
        ("-N2 -n4 --gpus-per-node=old:1,new:1", "", "1.0:1:0 1.1:1:2 2.0:1:0 2.1:1:2"),
        ("-N2 -n3 -c2 --gpus-per-task=2", "", "1.0:2:0,1 1.1:2:2,3 2.0:2:0,1"),
        ("-N2 --sockets-per-node=1 --gpus-per-socket=3 -n2 -c2", "", "1.0:2:0,1,2 2.0:2:0,1,2"),
        ("-N2 --gpus=2 --ntasks-per-gpu=2", "", "1.0:1:0 1.1:1:0 2.0:1:0 2.1:1:0"),
        (
            "-N2 -n4 --gpus-per-node=2 --gpu-bind=none",
            "",
            "1.0:1:0,1 1.1:1:0,1 2.0:1:0,1 2.1:1:0,1",
        ),
        (
            "-N2 --gpus-per-node=2 --cpus-per-gpu=3 --mem-per-gpu=300",
            "--gpus-per-worker 1",
            "1.0:3:0 1.1:3:1 2.0:3:0 2.1:3:1",
        ),
        ("-N2 --exclusive", "--cores-per-worker 4", "1.0:4:0,1 1.1:4:2,3 2.0:4:0,1 2.1:4:2,3"),
        ("-N2 -n2 --exclusive --gres=gpu:1,scratch:3 --mem=0", "", "1.0:8:0,1,2,3 2.0:8:0,1,2,3"),
        ("-N2 --ntasks-per-node=1 -c3 --threads-per-core=1", "", "1.0:3: 2.0:3:"),
        (
            "-N2 -n2 -c2 --hint=nomultithread --mem-per-cpu=10",
            "--per-host cores",
            "1.0:1: 1.1:1: 2.0:1: 2.1:1:",
        ),
        ("-N1 -n2 -c2 --gpus=2 : -w node2 -n1 -c3 --gpus=3", "", "1.0:2:0 1.1:2:1 2.0:3:0,1,2"),
    ] {
        for command in ["salloc", "sbatch"] {
            let finished = in_job(&lab, command, shape, &format!("sng prun app {flags}"));
            assert_eq!(answers(finished), shares, "{command} {shape} {flags}");
        }
    }
    lab.await_nothing_left();
}

#[test]
fn a_step_around_prun_or_a_variable_for_srun_takes_nothing_from_the_workers() {
    let Some(lab) = gpu_nodes() else { return };
    let (shape, shares) = ("-N2 -n4 -c2 --gpus-per-task=1", "1.0:2:0 1.1:2:1 1.2:2:2 2.0:2:0");
    let first_task = "sh -c '[ $SLURM_PROCID != 0 ] || exec sng prun app'";
    for line in ["srun -Q -N1 -n1 -c2 sng prun app", &format!("srun -Q {first_task}")] {
        assert_eq!(answers(in_job(&lab, "salloc", shape, line)), shares, "{line}");
    }
    assert_eq!(answers(lab.run(&format!("srun -Q {shape} {first_task}"))), shares);
    let typed_on_a_node =
        lab.user("node1", &format!("salloc -Q {shape} sng prun app --quiet | sort | xargs"));
    assert_eq!(typed_on_a_node.trim(), shares);
    let shell_on_a_node = "srun -Q --interactive --preserve-env sng prun app";
    assert_eq!(answers(in_job(&lab, "salloc", shape, shell_on_a_node)), shares);
    // A step that has all of its node needs no other there.
    let steps = "SAY='squeue -hs -o %j' srun -Q -c1 --threads-per-core=1 -J own sng prun app";
    assert_eq!(answers(lab.run(steps)), "own");

    let settings = "SLURM_DEBUG=1 SLURMD_DEBUG=1 SLURM_DEBUG_FLAGS=Steps SLURM_LABELIO=1 \
        SLURM_STDOUTMODE=/dev/null SLURM_STDINMODE=none SLURM_STEP_GRES=none SLURM_GRES=gpu:9 \
        SRUN_CPUS_PER_TASK=99 SLURM_MEM_PER_NODE=99999 SLURM_HINT=nomultithread SLURM_EXCLUSIVE=1 \
        SLURM_TASK_PROLOG=/bin/false SLURM_CLUSTERS=other SRUN_EXPORT_ENV=NONE SLURM_BCAST=/tmp/x \
        SLURM_TIMELIMIT=x SLURM_THREADS_PER_CORE=9 SLURM_CPU_FREQ_REQ=x SRUN_CONTAINER=/none";
    let line = format!("env {settings} sng prun app");
    assert_eq!(answers(in_job(&lab, "salloc", shape, &line)), shares);

    for (shape, most) in [("--mem-per-gpu=30 --gpus-per-node=2", 60), ("-c4 --mem-per-cpu=20", 80)]
    {
        let line = "sng prun app --mem-per-worker 1G";
        in_job(&lab, "sbatch", &format!("-N2 {shape}"), line)
            .exits(4)
            .says(&format!("is {most} MiB"));
    }
    in_job(&lab, "salloc", "-N2", "sng prun app --gpus-per-worker 1")
        .exits(4)
        .says("each takes 1 GPU, and no host has any");
    lab.await_nothing_left();
}

#[test]
fn modules_find_the_same_on_every_node_and_nothing_of_a_step() {
    let Some(lab) = gpu_nodes() else { return };
    let line =
        "umask 027; ulimit -Ss 20000; export SAY='env; umask; ulimit -s' PMI_RANK=0; sng prun app";
    let shape = "-N2 -n2 -c2 --threads-per-core=1 --gpus=2 --mem=50";
    let stdout = in_job(&lab, "sbatch", shape, line).succeeds().stdout;
    let is_once = |line: &&str| stdout.lines().filter(|it| it == line).count() == 1;
    let names = stdout.lines().filter(is_once).filter_map(|line| line.split('=').next());
    // The host's name is a setting of the batch script's alone.
    let differing = "HOSTNAME SLURMD_NODENAME SLURM_TOPOLOGY_ADDR SNG_HOST SNG_RANK";
    let is_internal = |name: &&str| ["", "SNG_TICKET", sng_shm::page::VARIABLE].contains(name);
    let names = BTreeSet::from_iter(names.filter(|it| !is_internal(it)));
    assert_eq!(Vec::from_iter(names).join(" "), differing);
    for line in
        ["SLURM_CPUS_PER_TASK=2", "SLURM_JOB_NUM_NODES=2", "ZE_AFFINITY_MASK=0", "0027", "20000"]
    {
        assert!(stdout.lines().any(|it| it == line), "{line}: {stdout}");
    }
    for prefix in ["SLURM_STEP", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS=", "PMI"] {
        assert!(!stdout.lines().any(|it| it.starts_with(prefix)), "{prefix}: {stdout}");
    }

    let line = "env SAY='unset OMP_NUM_THREADS; nproc' sng prun app --bind";
    let pinned = lab.user("console", "nproc").trim().parse::<usize>().unwrap().min(2);
    assert_eq!(answers(in_job(&lab, "salloc", "-N2 -n2 -c2", line)), format!("{pinned} {pinned}"));

    let line = "env SAY='echo $SNG_HOST/$SLURM_CPUS_PER_TASK/$ZE_AFFINITY_MASK' sng prun app";
    let finished = in_job(&lab, "sbatch", "-n1 -c2 --gpus=2 : -w node2 -n1", line);
    assert_eq!(answers(finished), "node1/2/0,1 node2//");
}

#[test]
fn shares_and_limits_hold_over_ssh_and_for_replacements() {
    let Some(lab) = Lab::up(2, &[], reporters()) else { return };
    lab.wrap_logins("node1", "env CUDA_VISIBLE_DEVICES=4,5,6 prlimit --stack=8388608:16777216");
    lab.wrap_logins("node2", "env CUDA_VISIBLE_DEVICES=7,8");
    let limits = "umask 077; ulimit -Ss 65536 -Sn 200; SAY='echo $SNG_HOST/$(umask)/$(ulimit -s)/$(ulimit -n)'";
    let finished = lab.run(&format!("{limits} sng prun app"));
    assert_eq!(answers(finished), "node1/0077/16384/200 node2/0077/65536/200");

    let prun = "OMP_NUM_THREADS=9 CUDA_VISIBLE_DEVICES=0 sng prun app";
    assert_eq!(answers(lab.run(prun)), "1.0:9:4,5,6 2.0:9:7,8");
    let shares = answers(lab.run(&format!("{prun} --gpus-per-worker 1 -n 5")));
    assert_eq!(shares, "1.0:9:4 1.1:9:5 1.2:9:6 2.0:9:7 2.1:9:8");
    lab.run(&format!("{prun} --gpus-per-worker 2 -n 3"))
        .exits(4)
        .says("room for 2 workers, and the run needs 3: each takes 2 GPUs");

    // Worker 2 dies once on node1, and worker 1 has to leave node2.
    let say = "echo $SNG_RANK $SNG_HOST $CUDA_VISIBLE_DEVICES >>lives; echo up; \
        [ $SNG_RANK != 2 ] || ! mkdir died || kill -9 $$; until [ -e go ]; do sleep .05; done";
    lab.csl("m: report (type = slave) -> f: tasks (type = ts exec_loc = console::/);");
    let started =
        lab.start(&format!("SAY='{say}' {prun} --gpus-per-worker 1 -n 3 --ft {IMPATIENT}"));
    await_lines(&started, "up", 3);
    lab.signal("node2", "sng agent", "KILL");
    let lives = || lab.user("node1", "sort lives");
    wait_until("both are replaced", || lives().lines().count() == 4);
    lab.write("node1", "go", "");
    started.finish().succeeds();
    assert_eq!(lives(), "0 node1 4\n1 node1 6\n2 node1 5\n2 node1 5\n");
}
