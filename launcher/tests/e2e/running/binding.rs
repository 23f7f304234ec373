//! Workers' shares of this machine, and `--bind` by the affinities that the kernel reports.

use super::fixture::{Process, cast, named, script, shell, tsh};
use crate::support::{Sandbox, run, skip, start, wait_until};

fn allowed(process: &Process) -> String {
    process.status("Cpus_allowed_list")
}

/// What the workers, the master and the daemon may run on, in a run confined to `cpus`.
fn affinities(cpus: &str, workers: usize, flag: &str) -> (Vec<String>, String, String) {
    let sandbox = Sandbox::new();
    script(&sandbox, "idle", "exec sleep $1");
    cast(&sandbox, "idle 601", "idle 602");
    let line = format!("exec taskset -c {cpus} \"$0\" prun app -n {workers} {flag}");
    let _run = start(&mut shell(&sandbox, &line));
    let (masters, slaves) = (|| named(&sandbox, "sleep 601"), || named(&sandbox, "sleep 602"));
    wait_until("every module runs", || masters().len() == 1 && slaves().len() == workers);
    let mut workers: Vec<_> = slaves().iter().map(allowed).collect();
    workers.sort_by_key(|cpu| cpu.parse::<usize>().ok());
    (workers, allowed(&masters()[0]), allowed(&tsh(&sandbox)))
}

fn two_processors() -> Option<[usize; 2]> {
    let ours = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    let cpus: Vec<_> = (0..1024).filter(|&cpu| ours.is_set(cpu).unwrap()).collect();
    let [low, .., high] = cpus[..] else {
        skip("it needs two processors");
        return None;
    };
    Some([low, high])
}

#[test]
fn bind_pins_every_process_within_the_allowed_set() {
    let Some([low, high]) = two_processors() else { return };
    let (both, low, high) = (format!("{low},{high}"), low.to_string(), high.to_string());
    let pinned = |workers: &[&String]| {
        (workers.iter().map(|&cpu| cpu.clone()).collect(), high.clone(), high.clone())
    };
    assert_eq!(affinities(&both, 1, "--bind"), pinned(&[&low]));
    assert_eq!(affinities(&both, 3, "--bind"), pinned(&[&low, &low, &high]));
    assert_eq!(affinities(&high, 2, "--bind"), pinned(&[&high, &high]));
    let (workers, master, _) = affinities(&both, 1, "--bind --cores-per-worker 2");
    assert_eq!((workers[0].replace('-', ","), master), (both.clone(), high.clone()));

    let (workers, master, daemon) = affinities(&both, 1, "");
    assert!([&workers[0], &master, &daemon].iter().all(|it| it.replace('-', ",") == both));
}

#[test]
fn workers_are_told_their_shares_and_the_users_settings_win() {
    let Some([low, high]) = two_processors() else { return };
    let sandbox = Sandbox::new();
    let threads = "$OMP_NUM_THREADS/$OPENBLAS_NUM_THREADS/$MKL_NUM_THREADS/$RAYON_NUM_THREADS";
    let told = format!("echo $1$SNG_RANK.$SNG_LOCAL_RANK:{threads}:$CUDA_VISIBLE_DEVICES");
    script(&sandbox, "tell", &format!("[ $SNG_HOST = $(hostname) ] && {told}"));
    cast(&sandbox, "tell m", "tell w");
    let prun = |settings: &str, flags: &str| {
        let clean = format!("env -i PATH=$PATH CUDA_VISIBLE_DEVICES=3,5 {settings}");
        run(&mut shell(
            &sandbox,
            &format!("{clean} taskset -c {low},{high} \"$0\" prun app {flags}"),
        ))
    };
    for (settings, flags, told) in [
        ("", "", "m0.0:///:3,5 w0.0:1/1/1/1:3,5 w1.1:1/1/1/1:3,5"),
        ("", "-n 1", "m0.0:///:3,5 w0.0:2/2/2/2:3,5"),
        ("", "-n 1 --bind", "m0.0:///:3,5 w0.0:1/1/1/1:3,5"),
        ("", "--cores-per-worker 2 --gpus-per-worker all", "m0.0:///:3,5 w0.0:2/2/2/2:3,5"),
        ("", "--gpus-per-worker 1", "m0.0:///:3,5 w0.0:1/1/1/1:3 w1.1:1/1/1/1:5"),
        ("OMP_NUM_THREADS=7", "--gpus-per-worker 2", "m0.0:7///:3,5 w0.0:7///2:3,5"),
        ("MKL_NUM_THREADS=7 OMP_NUM_THREADS=", "-n 1", "m0.0://7/:3,5 w0.0:2/2/7/2:3,5"),
    ] {
        let stdout = prun(settings, flags).succeeds().stdout;
        let mut lines = Vec::from_iter(stdout.lines().filter(|line| !line.starts_with("==")));
        lines.sort_unstable();
        assert_eq!(lines.join(" "), told, "{settings} {flags}");
    }
    prun("", "--cores-per-worker 3")
        .exits(4)
        .says("each takes 3 cores, and the most on a host is 2");
    prun("", "--gpus-per-worker 1 -n 3").exits(4).says("room for 2 workers, and the run needs 3");
    prun("", "--gpus-per-worker 0").exits(2).says("or `all`");
    sandbox.write("app.csl", "configuration: app; m: a = tell; m: b = tell; m: c = tell;");
    prun("", "--gpus-per-worker 2").exits(4).says("its workers take 4 GPUs, and it has 2");
}
