//! `--bind`, by the affinities that the kernel reports.

use super::fixture::{Process, cast, named, script, shell, tsh};
use crate::support::{Sandbox, skip, start, wait_until};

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

#[test]
fn bind_pins_every_process_within_the_allowed_set() {
    let ours = nix::sched::sched_getaffinity(nix::unistd::Pid::from_raw(0)).unwrap();
    let cpus: Vec<_> = (0..1024).filter(|&cpu| ours.is_set(cpu).unwrap()).collect();
    let [low, .., high] = cpus[..] else { return skip("it needs two processors") };
    let (both, low, high) = (format!("{low},{high}"), low.to_string(), high.to_string());
    let pinned = |workers: &[&String]| {
        (workers.iter().map(|&cpu| cpu.clone()).collect(), high.clone(), high.clone())
    };
    assert_eq!(affinities(&both, 1, "--bind"), pinned(&[&low]));
    assert_eq!(affinities(&both, 3, "--bind"), pinned(&[&low, &low, &high]));
    assert_eq!(affinities(&high, 2, "--bind"), pinned(&[&high, &high]));

    let (workers, master, daemon) = affinities(&both, 1, "");
    assert!([&workers[0], &master, &daemon].iter().all(|it| it.replace('-', ",") == both));
}
