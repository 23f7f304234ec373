//! A result's figures as people read them.

use sng_perf::units::{self, number};

/// A payload's size, exactly.
pub(crate) fn size(bytes: usize) -> String {
    match bytes.trailing_zeros() {
        20.. => format!("{} MiB", bytes >> 20),
        10.. => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} B"),
    }
}

pub(crate) fn time(microseconds: f64) -> String {
    units::time(microseconds / 1e6)
}

pub(crate) fn bandwidth(mb_per_s: f64) -> String {
    format!("{} MB/s", number(mb_per_s))
}
