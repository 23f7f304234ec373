//! A contest: one piece of work, the sides that do it, and the rows that judge them.

use std::mem;

use anyhow::{Context, Result};
use sng_perf::statistics::Spread;

use crate::child::Figures;
use crate::lab::Lab;
use crate::missing::Missing;
use crate::peers::mpi::Installation;
use crate::verdict::{Target, Unit};

/// The name of our side, where the others are peers.
pub const OURS: &str = "Synergy";

/// The rounds that every installation of MPI runs, before the slower drops out.
const HEATS: usize = 3;

/// Does the work once, checks its result, and returns what it measured.
type Round = Box<dyn Fn(&Lab) -> Result<Figures>>;

/// A line of the table.
pub struct Row {
    pub work: String,
    /// The figure that it compares. `NAME.*` takes the worst of those that start with `NAME.`.
    pub figure: &'static str,
    pub unit: Unit,
    pub target: Target,
    /// The sides of which the best is judged.
    pub judged: Vec<String>,
    /// The sides of which the best is its opponent. If both are empty, all but the first.
    pub others: Vec<String>,
}

/// A table of its own, with a line for each side.
pub struct Grid {
    /// The heading of the sides' names.
    pub corner: &'static str,
    /// Each column's heading, figure and unit.
    pub columns: &'static [(&'static str, &'static str, Unit)],
}

/// What one side measured.
pub struct Record {
    pub side: String,
    /// The MPI that it ran on.
    pub release: Option<String>,
    pub rounds: Vec<Figures>,
    /// Why there are no rounds.
    pub skipped: Option<String>,
}

impl Record {
    pub fn name(&self) -> String {
        self.release.as_ref().map_or(self.side.clone(), |it| format!("{} ({it})", self.side))
    }

    /// How badly it did by a row's figure. To have been skipped is worst.
    pub fn badness(&self, row: &Row) -> f64 {
        let values = self.rounds.iter().filter_map(|round| round.get(row.figure).copied());
        let spread = Spread::of(&values.collect::<Vec<_>>());
        spread.map_or(f64::INFINITY, |spread| row.unit.badness(spread.median))
    }
}

/// One way to run a side. A side that uses MPI has one for each installation.
struct Entrant {
    side: String,
    mpi: Option<Installation>,
    round: Round,
}

/// Contests whose results share a heading.
pub struct Section {
    pub title: &'static str,
    pub contests: Vec<Contest>,
}

pub struct Contest {
    pub name: &'static str,
    pub rounds: usize,
    pub rows: Vec<Row>,
    pub grid: Option<Grid>,
    entrants: Vec<Entrant>,
}

impl Contest {
    pub fn new(name: &'static str) -> Self {
        Self { name, rounds: 9, rows: Vec::new(), grid: None, entrants: Vec::new() }
    }

    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// Adds a side. The first is judged, against the best of the others.
    pub fn side(mut self, name: &str, round: impl Fn(&Lab) -> Result<Figures> + 'static) -> Self {
        self.entrants.push(Entrant { side: name.into(), mpi: None, round: Box::new(round) });
        self
    }

    /// Adds a side that runs on the MPI which does better by the figure of the first row.
    pub fn mpi_side<R>(mut self, name: &str, round_on: impl Fn(Installation) -> R) -> Self
    where
        R: Fn(&Lab) -> Result<Figures> + 'static,
    {
        self.entrants.extend(Installation::ALL.map(|mpi| Entrant {
            side: name.into(),
            mpi: Some(mpi),
            round: Box::new(round_on(mpi)),
        }));
        self
    }

    pub fn row(mut self, work: &str, figure: &'static str, unit: Unit, target: Target) -> Self {
        let (judged, others) = Default::default();
        self.rows.push(Row { work: work.into(), figure, unit, target, judged, others });
        self
    }

    /// Narrows the last row to two of the sides.
    pub fn between(self, judged: &str, other: &str) -> Self {
        self.between_best(&[judged], &[other])
    }

    /// The same with the best of each of two groups.
    pub fn between_best(mut self, judged: &[&str], others: &[&str]) -> Self {
        if let Some(row) = self.rows.last_mut() {
            [row.judged, row.others] =
                [judged, others].map(|sides| sides.iter().map(|&side| side.into()).collect());
        }
        self
    }

    pub fn grid(self, grid: Grid) -> Self {
        Self { grid: Some(grid), ..self }
    }

    /// Runs every side once a round, in a new order each time, so that drift favours none.
    pub fn hold(&self, lab: &Lab, rounds: usize) -> Result<Vec<Record>> {
        let blank = |entrant: &Entrant| Record {
            side: entrant.side.clone(),
            release: entrant.mpi.and_then(|mpi| mpi.release(lab).ok()),
            rounds: Vec::new(),
            skipped: None,
        };
        let mut field: Vec<_> = self.entrants.iter().map(|it| (it, blank(it))).collect();
        for done in 1..=rounds {
            let mut order: Vec<_> = field.iter_mut().filter(|it| it.1.skipped.is_none()).collect();
            fastrand::shuffle(&mut order);
            for (entrant, record) in order {
                match (entrant.round)(lab) {
                    Ok(figures) => record.rounds.push(figures),
                    Err(error) => {
                        let Missing(reason) = error.downcast().with_context(|| record.name())?;
                        record.skipped = Some(reason);
                    }
                }
            }
            if done == HEATS.min(rounds) {
                self.keep_best_of_each_side(&mut field);
            }
        }
        Ok(field.into_iter().map(|(_, record)| record).collect())
    }

    fn keep_best_of_each_side(&self, field: &mut Vec<(&Entrant, Record)>) {
        let badness = |record: &Record| self.rows.first().map(|row| record.badness(row));
        field.dedup_by(|later, kept| {
            let is_same_side = later.1.side == kept.1.side;
            if is_same_side && badness(&later.1) < badness(&kept.1) {
                mem::swap(later, kept);
            }
            is_same_side
        });
    }
}
