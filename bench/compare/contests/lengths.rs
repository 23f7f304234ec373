//! Efficiency against task length, and the shortest task that reaches 50% (METG).

use anyhow::{Context, Result};

use crate::child::Figures;
use crate::contest::{Contest, Grid, OURS};
use crate::csl::{BATCH_TCP, PLAIN, TCP, describe};
use crate::farm::System::{Mpi, Synergy};
use crate::farm::{Farm, SINGLY, System, WINDOW};
use crate::lab::Lab;
use crate::peers::mpi::Transport::{Memory, Tcp};
use crate::plot;
use crate::verdict::{Target, Unit, shortest_efficient};

const MPI_SINGLY: &str = "MPI, 1 in flight";
const MPI_WINDOW: &str = "MPI, 16 in flight";
const MPI_TCP: &str = "MPI, TCP, 16 in flight";

const COLUMNS: &[(&str, &str, Unit)] = &[
    ("METG", "metg", Unit::Seconds),
    ("Efficiency at 1 µs", "efficiency.1000", Unit::Percent),
    ("8 µs", "efficiency.8000", Unit::Percent),
    ("64 µs", "efficiency.64000", Unit::Percent),
    ("512 µs", "efficiency.512000", Unit::Percent),
];

/// Searches for the length, which is much steadier than reading it off a curve.
pub fn in_memory() -> Contest {
    let search = |system| {
        move |lab: &Lab| {
            Farm { milliseconds: lab.size(20, 0), ..Farm::new(lab, "half", 2) }.run(lab, system)
        }
    };
    Contest::new("metg-memory")
        .side(OURS, search(Synergy(PLAIN)))
        .mpi_side(MPI_WINDOW, |mpi| search(Mpi(mpi, Memory, WINDOW)))
        .row("METG over shared memory", "metg", Unit::Seconds, Target::SteadilyAtMost(0.7))
}

pub fn metg() -> Contest {
    let mut contest =
        Contest::new("metg").rounds(5).grid(Grid { corner: "Farm", columns: COLUMNS });
    for flags in [PLAIN, BATCH_TCP, TCP] {
        contest = contest.side(&describe(flags), move |lab| trace(lab, Synergy(flags)));
    }
    contest
        .mpi_side(MPI_SINGLY, |mpi| move |lab| trace(lab, Mpi(mpi, Memory, SINGLY)))
        .mpi_side(MPI_WINDOW, |mpi| move |lab| trace(lab, Mpi(mpi, Memory, WINDOW)))
        .mpi_side(MPI_TCP, |mpi| move |lab| trace(lab, Mpi(mpi, Tcp, WINDOW)))
        .row("METG over TCP", "metg", Unit::Seconds, Target::AtMost(0.5))
        .between(&describe(BATCH_TCP), MPI_TCP)
}

fn trace(lab: &Lab, system: System) -> Result<Figures> {
    let farm = Farm::new(lab, "curve", 2);
    // Shorter waves than elsewhere, or those of a call at a time would far outlast a point's time.
    let farm = Farm { wave: farm.wave / 4, milliseconds: lab.size(40, 0), ..farm };
    let mut figures = farm.run(lab, system)?;
    let curve = plot::curve(&figures);
    // On a busy machine no length may reach 50%. The longest is then a lower bound.
    let metg = shortest_efficient(&curve).or(curve.last().map(|point| point.0));
    figures.insert("metg".into(), metg.context("no length was measured")?);
    Ok(figures)
}
