//! Farms of several shapes in shared memory, with no flag.

use std::thread;

use crate::contest::{Contest, OURS};
use crate::csl::PLAIN;
use crate::farm::System::{Mpi, Sequential, Synergy};
use crate::farm::{Farm, SINGLY, WINDOW};
use crate::lab::Lab;
use crate::peers::mpi::Transport::Memory;
use crate::verdict::Target::AtLeast;
use crate::verdict::Unit;

pub fn all() -> Vec<Contest> {
    let in_flight = |count: usize| format!("MPI, shared memory, {count} in flight");
    let against_mpi = |name, work, workers, (ours, theirs), peer: String| {
        let farm = move |lab: &Lab| Farm::new(lab, "rate", workers);
        Contest::new(name)
            .side(OURS, move |lab| Farm { defines: ours, ..farm(lab) }.run(lab, Synergy(PLAIN)))
            .mpi_side(&peer, |mpi| move |lab| farm(lab).run(lab, Mpi(mpi, Memory, theirs)))
            .row(work, "rate", Unit::PerSecond, AtLeast(1.0))
    };
    vec![
        against_mpi("shm-two", "2 workers", 2, (&[], WINDOW), in_flight(16)),
        against_mpi("shm-sixteen", "16 workers", 16, (&[], WINDOW), in_flight(16)),
        against_mpi("shm-single", "One task for each worker", 2, (SINGLY, SINGLY), in_flight(1)),
        against_usual("shm-crowd", "64 workers", |_, usual| Farm { workers: 64, ..usual }),
        against_usual("shm-million", "A million tasks put first", |lab, usual| Farm {
            wave: lab.size(1_000_000, 1000),
            ..usual
        }),
        against_usual("shm-prefix", "`task*` beside an old tuple that stays", |_, usual| Farm {
            defines: &["-DBY_PREFIX"],
            ..usual
        }),
        every_core(),
    ]
}

fn against_usual(name: &'static str, work: &str, vary: fn(&Lab, Farm) -> Farm) -> Contest {
    let usual = |lab: &Lab| Farm::new(lab, "rate", 2);
    Contest::new(name)
        .side(OURS, move |lab| vary(lab, usual(lab)).run(lab, Synergy(PLAIN)))
        .side("The usual farm", move |lab| usual(lab).run(lab, Synergy(PLAIN)))
        .row(work, "rate", Unit::PerSecond, AtLeast(0.5))
}

fn every_core() -> Contest {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let work = "Steps of work, in tasks of 100 µs, with a worker on every core";
    // The differences are small beside the noise.
    Contest::new("shm-cores")
        .rounds(25)
        .side(OURS, move |lab| Farm::steady(lab, cores).run(lab, Synergy(PLAIN)))
        .side("The sequential loop, times the cores", move |lab| {
            let mut figures = Farm::steady(lab, 1).run(lab, Sequential)?;
            figures.entry("rate".into()).and_modify(|rate| *rate *= cores as f64);
            Ok(figures)
        })
        .row(work, "rate", Unit::PerSecond, AtLeast(0.97))
}
