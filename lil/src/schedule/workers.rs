//! How many workers a schedule may be for.

use crate::{Error, Result};

const MAX_WORKERS: usize = 1 << 20;

pub(super) fn check_workers(workers: usize) -> Result<()> {
    if (1..=MAX_WORKERS).contains(&workers) {
        return Ok(());
    }
    Err(Error::Invalid(format!("a schedule is for 1 to {MAX_WORKERS} workers, not {workers}")))
}
