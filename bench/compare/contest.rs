//! A contest: one piece of work, the sides that do it, and the rows that judge them.

use std::fmt;

use anyhow::{Context, Result};

use crate::child::Figures;
use crate::lab::Lab;
use crate::verdict::{Target, Unit};

/// The error of a side that cannot run on this machine, and is skipped.
#[derive(Debug)]
pub struct Missing(pub String);

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

/// Does the work once, checks its result, and returns what it measured.
type Round = Box<dyn Fn(&Lab) -> Result<Figures>>;

/// A line of the table.
pub struct Row {
    pub work: String,
    /// The figure that it compares. `NAME.*` takes the worst of those that start with `NAME.`.
    pub figure: &'static str,
    pub unit: Unit,
    pub target: Target,
    /// The sides that it compares, the judged one first. All of them, if this is empty.
    pub sides: Vec<String>,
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
    pub rounds: Vec<Figures>,
    /// Why there are no rounds.
    pub skipped: Option<String>,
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
    sides: Vec<(String, Round)>,
}

impl Contest {
    pub fn new(name: &'static str) -> Self {
        Self { name, rounds: 9, rows: Vec::new(), grid: None, sides: Vec::new() }
    }

    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// Adds a side. The first is judged, against the best of the others.
    pub fn side(mut self, name: &str, round: impl Fn(&Lab) -> Result<Figures> + 'static) -> Self {
        self.sides.push((name.into(), Box::new(round)));
        self
    }

    pub fn row(mut self, work: &str, figure: &'static str, unit: Unit, target: Target) -> Self {
        self.rows.push(Row { work: work.into(), figure, unit, target, sides: Vec::new() });
        self
    }

    /// Narrows the last row to two of the sides.
    pub fn between(mut self, judged: &str, other: &str) -> Self {
        if let Some(row) = self.rows.last_mut() {
            row.sides = vec![judged.into(), other.into()];
        }
        self
    }

    pub fn grid(self, grid: Grid) -> Self {
        Self { grid: Some(grid), ..self }
    }

    /// Runs every side once a round, in a new order each time, so that drift favours none.
    pub fn hold(&self, lab: &Lab, rounds: usize) -> Result<Vec<Record>> {
        let blank = |(side, _): &(String, _)| Record {
            side: side.clone(),
            rounds: Vec::new(),
            skipped: None,
        };
        let mut records: Vec<_> = self.sides.iter().map(blank).collect();
        let mut order: Vec<_> = self.sides.iter().zip(&mut records).collect();
        for _ in 0..rounds {
            fastrand::shuffle(&mut order);
            for ((side, round), record) in &mut order {
                match round(lab) {
                    Ok(figures) => record.rounds.push(figures),
                    Err(error) => {
                        let Missing(reason) = error.downcast().context(side.clone())?;
                        record.skipped = Some(reason);
                    }
                }
            }
            order.retain(|(_, record)| record.skipped.is_none());
        }
        Ok(records)
    }
}
