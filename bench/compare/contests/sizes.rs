//! Larger tasks with small results, against MPI over shared memory.

use super::OURS;
use crate::contest::Contest;
use crate::farm::System::{Mpi, Synergy};
use crate::farm::{Farm, PLAIN, WINDOW};
use crate::lab::Lab;
use crate::payload::MIB;
use crate::peers::mpi::EAGER_LIMIT;
use crate::peers::mpi::Transport::{EagerMemory, Memory};
use crate::verdict::Target::AtLeast;
use crate::verdict::Unit;

/// Flags of the compiler, for all sides. More large tasks in flight would only overflow the caches.
const FEW: &[&str] = &["-DIN_FLIGHT=4"];
/// MPI's farm has no such variant, and ignores the second.
const FEW_IN_PLACE: &[&str] = &[FEW[0], "-DZERO_COPY"];

pub fn all() -> Vec<Contest> {
    let copied = |name, size, window| contest(name, "", size, window, 1.0);
    let in_place = |name, size| contest(name, ", by the zero-copy calls", size, FEW_IN_PLACE, 2.0);
    vec![
        copied("size-200b", 200, WINDOW),
        copied("size-3kb", 3_000, WINDOW),
        copied("size-40kb", 40_000, WINDOW),
        copied("size-300kb", 300_000, WINDOW),
        copied("size-4mb", 4_000_000, FEW),
        in_place("zero-copy-1mib", MIB),
        in_place("zero-copy-4mb", 4_000_000),
        in_place("zero-copy-16mib", 16 * MIB),
    ]
}

fn contest(
    name: &'static str,
    manner: &str,
    task_size: usize,
    defines: &'static [&'static str],
    target: f64,
) -> Contest {
    let side = |system| {
        move |lab: &Lab| {
            let usual = Farm::new(lab, "rate", 2);
            let wave = usual.wave.min(lab.size(1024, 48) * MIB / task_size);
            Farm { wave, task_size, defines, ..usual }.run(lab, system)
        }
    };
    let work = format!("Tasks of {}{manner}", Unit::Bytes.show(task_size as f64));
    // Which way to send is faster depends on the size.
    let mut contest = Contest::new(name)
        .side(OURS, side(Synergy(PLAIN)))
        .side("`MPI_Send`", side(Mpi(Memory, &[])))
        .side("`MPI_Isend`", side(Mpi(Memory, &["-DNONBLOCKING"])));
    if (4096..EAGER_LIMIT).contains(&task_size) {
        contest = contest.side("`MPI_Send`, eager", side(Mpi(EagerMemory, &[])));
    }
    contest.row(&work, "rate", Unit::PerSecond, AtLeast(target))
}
