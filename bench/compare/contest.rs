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
}

/// What one side measured.
pub struct Record {
    pub side: &'static str,
    pub rounds: Vec<Figures>,
    /// Why there are no rounds.
    pub skipped: Option<String>,
}

pub struct Contest {
    pub name: &'static str,
    pub rounds: usize,
    pub rows: Vec<Row>,
    sides: Vec<(&'static str, Round)>,
}

impl Contest {
    pub fn new(name: &'static str) -> Self {
        Self { name, rounds: 15, rows: Vec::new(), sides: Vec::new() }
    }

    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// Adds a side. The first is judged, against the best of the others.
    pub fn side(
        mut self,
        name: &'static str,
        round: impl Fn(&Lab) -> Result<Figures> + 'static,
    ) -> Self {
        self.sides.push((name, Box::new(round)));
        self
    }

    pub fn row(mut self, work: &str, figure: &'static str, unit: Unit, target: Target) -> Self {
        self.rows.push(Row { work: work.into(), figure, unit, target });
        self
    }

    /// Runs every side once a round, in a new order each time, so that drift favours none.
    pub fn hold(&self, lab: &Lab, rounds: usize) -> Result<Vec<Record>> {
        let blank = |&(side, _): &(_, _)| Record { side, rounds: Vec::new(), skipped: None };
        let mut records: Vec<_> = self.sides.iter().map(blank).collect();
        let mut order: Vec<_> = self.sides.iter().zip(&mut records).collect();
        for _ in 0..rounds {
            fastrand::shuffle(&mut order);
            for ((side, round), record) in &mut order {
                match round(lab) {
                    Ok(figures) => record.rounds.push(figures),
                    Err(error) => {
                        let Missing(reason) = error.downcast().context(*side)?;
                        record.skipped = Some(reason);
                    }
                }
            }
            order.retain(|(_, record)| record.skipped.is_none());
        }
        Ok(records)
    }
}
