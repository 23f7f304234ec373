//! Every contest, in the order of the table.

mod farms;
mod files;
mod memory;
mod pipes;
mod start;
mod tuples;

use crate::contest::Contest;

/// The name of our side, where the others are peers.
const OURS: &str = "Synergy";

pub fn all() -> Vec<Contest> {
    vec![
        farms::against_redis(),
        farms::drivers(),
        tuples::pipelined(),
        tuples::large(),
        tuples::get_among_tuples(),
        tuples::get_among_waiters(),
        memory::tuples(),
        start::trivial_run(),
        files::read(),
        files::copy_lines(),
        pipes::large(),
        pipes::small(),
        files::growth(),
        pipes::large_growth(),
        pipes::small_growth(),
    ]
}
