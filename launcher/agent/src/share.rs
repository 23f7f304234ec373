//! How a host's cores and GPUs are divided among its workers. No I/O happens here.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// How much of one resource each worker of a host gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Portion {
    /// All of it, in common with the others.
    #[default]
    Whole,
    /// An even part, but no more than this.
    Even(Option<usize>),
    /// This many of its own.
    Exactly(usize),
}

impl Portion {
    /// The most workers that `total` suffices for, if there is a limit.
    pub fn room(self, total: usize) -> Option<usize> {
        if let Self::Exactly(each) = self { total.checked_div(each) } else { None }
    }

    /// The number that each of so many workers can have. With too few to go round, that is one.
    pub(crate) fn each(self, total: usize, workers: usize) -> usize {
        match self {
            Self::Whole => total,
            Self::Even(most) => (total / workers.max(1)).min(most.unwrap_or(total)).max(1),
            Self::Exactly(each) => each,
        }
    }

    /// The places of those that the worker with this local rank has. Ranks past the last part begin
    /// again with the first.
    pub(crate) fn part(self, total: usize, workers: usize, rank: usize) -> Range<usize> {
        let each = self.each(total, workers).min(total);
        let takes_rest = matches!(self, Self::Even(most) if most != Some(each));
        let parts = if takes_rest { workers.min(total) } else { total / each.max(1) }.max(1);
        let start = |part| if takes_rest { part * total / parts } else { part * each };
        start(rank % parts)..start(rank % parts + 1)
    }
}

/// The modules of one host, and what its workers are to have.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cast {
    /// What the run calls the host.
    pub host: String,
    /// The numbers in the run of those that do the tasks. Their places here are their local ranks.
    pub workers: Vec<u32>,
    /// The same for the rest.
    pub masters: Vec<u32>,
    /// The host's cores, if they are known, or are allotted and so not all that its agent may use.
    pub host_cores: Option<usize>,
    /// Each worker's cores.
    pub cores: Portion,
    /// Each worker's GPUs.
    pub gpus: Portion,
    /// Whether the daemons and modules are pinned to their cores.
    pub binds: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(portion: Portion, total: usize, workers: usize) -> String {
        let part = |rank| portion.part(total, workers, rank).map(|it| it.to_string()).collect();
        Vec::<String>::from_iter((0..=workers).map(part)).join(" ")
    }

    #[test]
    fn parts_are_apart_while_there_are_enough_and_a_newcomer_takes_a_spare_one() {
        assert_eq!(parts(Portion::Even(None), 4, 2), "01 23 01");
        assert_eq!(parts(Portion::Even(None), 3, 2), "0 12 0");
        assert_eq!(parts(Portion::Even(None), 2, 3), "0 1 0 1");
        assert_eq!(parts(Portion::Even(Some(1)), 4, 2), "0 1 2");
        assert_eq!(parts(Portion::Even(Some(2)), 4, 4), "0 1 2 3 0");
        assert_eq!(parts(Portion::Exactly(2), 5, 2), "01 23 01");
        assert_eq!(parts(Portion::Exactly(2), 6, 2), "01 23 45");
        assert_eq!(parts(Portion::Whole, 2, 1), "01 01");
        assert_eq!(parts(Portion::Even(None), 2, 0), "01");
        assert_eq!(parts(Portion::Even(None), 0, 1), " ");
    }
}
