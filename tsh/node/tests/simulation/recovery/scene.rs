//! What the modules, the hosts and the launcher of one seed all see.

use std::cell::{Cell, OnceCell, RefCell};

use fastrand::Rng;

use super::fault::Fault;
use super::settings::Settings;
use crate::tally::Tally;

/// What all the runs of one seed share.
pub struct Scene {
    pub settings: Settings,
    pub is_durable: bool,
    pub is_batch: bool,
    pub fault: Option<Fault>,
    pub tally: Tally,
    pub random: RefCell<Rng>,
    pub processes: Cell<u64>,
    pub problem: OnceCell<String>,
}

impl Scene {
    pub fn fail(&self, problem: String) {
        self.problem.get_or_init(|| problem);
    }

    pub fn has_failed(&self) -> bool {
        self.problem.get().is_some()
    }

    pub fn next_id(&self) -> u64 {
        self.processes.replace(self.processes.get() + 1)
    }

    pub fn below(&self, bound: usize) -> usize {
        self.random.borrow_mut().usize(..bound)
    }
}
