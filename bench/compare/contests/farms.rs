//! The farm: a master puts distinct 64-byte tasks, and collects the workers' results with `*`.

use std::fs;
use std::process::Command;

use anyhow::Result;
use hdrhistogram::Histogram;

use super::{OURS, start};
use crate::child::{Child, Figures};
use crate::contest::Contest;
use crate::lab::{Lab, module, run, slave};
use crate::observe;
use crate::peers::redis::Flavour::Redis;
use crate::verdict::{Target, Unit};

/// A task is put and taken, and so is its result.
const CALLS_PER_TASK: usize = 4;

pub fn against_redis() -> Contest {
    let args = |lab: &Lab| format!("{} 2", lab.size(10_000, 200));
    Contest::new("farm-2")
        .side(OURS, move |lab| run(farm(lab, 2, &args(lab))?))
        .side("Redis", move |lab| {
            let [master, worker] = ["master", "worker"].map(|role| format!("{role} {}", args(lab)));
            Redis.run(lab, &["farm", "queue_redis"], &[&master, &worker, &worker])
        })
        .row("The farm, a call at a time: tasks", "rate", Unit::PerSecond, Target::AtLeast(1.2))
}

pub fn drivers() -> Contest {
    Contest::new("farm-64")
        .side("io_uring", |lab| start::require_uring(lab).and_then(|()| timed(lab, 64, "uring")))
        .side("epoll", |lab| timed(lab, 64, "epoll"))
        .row("The farm with 64 workers: tasks", "rate", Unit::PerSecond, Target::Ahead)
        .row("The same: the daemon's CPU per call", "cpu", Unit::Seconds, Target::Ahead)
        .row("The same: p99 of a put", "put_p99", Unit::Seconds, Target::None)
        .row("The same: p99 of any call, waits included", "p99", Unit::Seconds, Target::None)
}

/// `args` are those of `c/farm.c`, after the role.
fn farm(lab: &Lab, workers: usize, args: &str) -> Result<Command> {
    let program = lab.cc(&["farm", "queue_space"])?;
    let master = module("master", &program, &format!("master {args}"));
    let worker = slave("worker", &program, &format!("worker {args}"));
    let chain = format!("{master} -> f: tasks (type = ts), results -> {worker};");
    lab.prun_workers(&chain, workers)
}

fn timed(lab: &Lab, workers: usize, driver: &str) -> Result<Figures> {
    let tasks = lab.size(10_000, 200);
    let directory = lab.path("durations");
    fs::create_dir(&directory)?;
    let mut prun = farm(lab, workers, &format!("{tasks} {workers} timed"))?;
    let mut prun = Child::start(prun.env("SNG_IO", driver))?;
    let daemon_cpu = |prun| observe::cpu_seconds(observe::daemon(prun)?);
    let before = prun.at_checkpoint(daemon_cpu)?;
    let spent = prun.at_checkpoint(daemon_cpu)? - before;
    let mut figures = prun.figures()?;

    let (mut puts, mut calls) = (Histogram::<u64>::new(3)?, Histogram::<u64>::new(3)?);
    for file in fs::read_dir(&directory)? {
        let file = file?;
        let is_put = file.file_name().as_encoded_bytes().starts_with(b"put");
        for &bytes in fs::read(file.path())?.as_chunks().0 {
            calls.record(u64::from_ne_bytes(bytes))?;
            puts.record_n(u64::from_ne_bytes(bytes), is_put.into())?;
        }
    }
    fs::remove_dir_all(directory)?;
    let expected = (CALLS_PER_TASK * tasks) as u64;
    anyhow::ensure!(calls.len() == expected, "{} of {expected} calls were timed", calls.len());

    figures.insert("cpu".into(), spent / expected as f64);
    for (name, nanoseconds) in [("put_p99", puts), ("p99", calls)] {
        figures.insert(name.into(), nanoseconds.value_at_quantile(0.99) as f64 / 1e9);
    }
    Ok(figures)
}
