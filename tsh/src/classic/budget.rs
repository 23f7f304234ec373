//! The memory that clients may fill.

use std::cell::Cell;
use std::rc::Rc;

/// The bytes still free.
#[derive(Clone)]
pub(super) struct Budget(Rc<Cell<usize>>);

/// Bytes taken from a budget, which return to it when this is dropped.
pub(super) struct Charge {
    budget: Budget,
    bytes: usize,
}

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        Self(Rc::new(Cell::new(bytes)))
    }

    pub(super) fn free(&self) -> usize {
        self.0.get()
    }

    pub(super) fn charge(&self, bytes: usize) -> Option<Charge> {
        let mut charge = Charge { budget: self.clone(), bytes: 0 };
        charge.add(bytes)?;
        Some(charge)
    }
}

impl Charge {
    pub(super) fn add(&mut self, bytes: usize) -> Option<()> {
        self.budget.0.set(self.budget.free().checked_sub(bytes)?);
        self.bytes += bytes;
        Some(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.0.set(self.budget.free() + self.bytes);
    }
}
