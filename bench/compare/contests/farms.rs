//! The farm of empty tasks, on one host.

use std::fs;

use anyhow::Result;
use hdrhistogram::Histogram;

use super::{OURS, start};
use crate::child::Figures;
use crate::contest::Contest;
use crate::farm::System::{Mpi, RedisCalls, RedisPipelined, Synergy};
use crate::farm::{self, BATCH_TCP, BY_HAND, Farm, PLAIN, SINGLY, System, TCP, WINDOW};
use crate::lab::Lab;
use crate::peers::mpi::Transport::Tcp;
use crate::verdict::Target::{self, AtLeast};
use crate::verdict::Unit;

/// A task is put and taken, and so is its result.
const CALLS_PER_TASK: usize = 4;

pub fn against_peers() -> Vec<Contest> {
    let redis = ("Redis, a call at a time", RedisCalls);
    vec![
        duel("farm-plain", PLAIN, redis, AtLeast(15.0)),
        duel("farm-tcp", TCP, redis, AtLeast(1.2)),
        duel(
            "farm-batch-redis",
            BATCH_TCP,
            ("Redis, pipelined", RedisPipelined(SINGLY)),
            AtLeast(10.0),
        ),
        duel(
            "farm-batch-mpi",
            BATCH_TCP,
            ("MPI, TCP, 16 in flight", Mpi(Tcp, WINDOW)),
            AtLeast(2.0),
        ),
        drivers(),
    ]
}

/// Peers whose programs do by hand what `--batch` does for ours.
pub fn hardest() -> Vec<Contest> {
    let duel = |name, flags, peer| duel(name, flags, peer, Target::Ahead);
    vec![
        duel("hardest-redis", BATCH_TCP, ("Redis, 16 tasks a message", RedisPipelined(BY_HAND))),
        duel("hardest-mpi-tcp", BATCH_TCP, ("MPI, TCP, 16 tasks a message", Mpi(Tcp, BY_HAND))),
    ]
}

/// Flags as a table shows them.
pub fn describe(flags: &[&str]) -> String {
    if flags.is_empty() { "No flag".into() } else { format!("`{}`", flags.join(" ")) }
}

fn duel(
    name: &'static str,
    flags: &'static [&'static str],
    (peer, system): (&str, System),
    target: Target,
) -> Contest {
    Contest::new(name).side(OURS, rate(2, Synergy(flags))).side(peer, rate(2, system)).row(
        &describe(flags),
        "rate",
        Unit::PerSecond,
        target,
    )
}

fn rate(workers: usize, system: System) -> impl Fn(&Lab) -> Result<Figures> {
    move |lab| Farm::new(lab, "rate", workers).run(lab, system)
}

fn drivers() -> Contest {
    Contest::new("farm-drivers")
        .side("io_uring", |lab| start::require_uring(lab).and_then(|()| timed(lab, "uring")))
        .side("epoll", |lab| timed(lab, "epoll"))
        .row("`--transport tcp` with 64 workers", "rate", Unit::PerSecond, Target::Ahead)
        .row("The same: the daemon's CPU per call", "cpu", Unit::Seconds, Target::Ahead)
        .row("The same: p99 of a put", "put_p99", Unit::Seconds, Target::None)
        .row("The same: p99 of any call, waits included", "p99", Unit::Seconds, Target::None)
}

fn timed(lab: &Lab, driver: &str) -> Result<Figures> {
    let farm = Farm { milliseconds: 0, ..Farm::new(lab, "timed", 64) };
    let directory = lab.path("durations");
    fs::create_dir(&directory)?;
    let mut prun = farm.prun(lab, TCP)?;
    let mut figures = farm::watch(prun.env("SNG_IO", driver), |_| Ok(Figures::new()))?;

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
    let expected = (CALLS_PER_TASK * farm.wave) as u64;
    anyhow::ensure!(calls.len() == expected, "{} of {expected} calls were timed", calls.len());

    figures.entry("cpu".into()).and_modify(|cpu| *cpu /= CALLS_PER_TASK as f64);
    for (name, nanoseconds) in [("put_p99", puts), ("p99", calls)] {
        figures.insert(name.into(), nanoseconds.value_at_quantile(0.99) as f64 / 1e9);
    }
    Ok(figures)
}
