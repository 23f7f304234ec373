//! Larger tasks with small results, against MPI over shared memory and across hosts.

use crate::contest::{Contest, OURS};
use crate::csl::{BATCH, PLAIN, describe};
use crate::farm::System::{Mpi, Synergy};
use crate::farm::{Farm, WINDOW};
use crate::lab::Lab;
use crate::payload::MIB;
use crate::peers::mpi::EAGER_LIMIT;
use crate::peers::mpi::Transport::{EagerMemory, Memory, Tcp};
use crate::verdict::Target::AtLeast;
use crate::verdict::Unit;

/// Flags of the compiler, for all sides. More large tasks in flight would only overflow the caches.
const FEW: &[&str] = &["-DIN_FLIGHT=4"];
/// MPI's farm has no such variant, and ignores the second.
const FEW_IN_PLACE: &[&str] = &[FEW[0], "-DZERO_COPY"];
const NONBLOCKING: &[&str] = &["-DNONBLOCKING"];

const SEND: &str = "`MPI_Send`";
const ISEND: &str = "`MPI_Isend`";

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

/// Each worker has a megabyte or more in flight, which a link needs to stay busy.
pub fn across() -> Vec<Contest> {
    vec![
        contest_across("cluster-size-1kb", 1_000, &["-DIN_FLIGHT=1024"], 1.0),
        contest_across("cluster-size-8kb", 8_000, &["-DIN_FLIGHT=256"], 1.0),
        contest_across("cluster-size-64kb", 64_000, &["-DIN_FLIGHT=32"], 1.0),
        contest_across("cluster-size-512kb", 512_000, FEW, 0.7),
        contest_across("cluster-size-4mb", 4_000_000, FEW, 0.7),
    ]
}

/// A wave holds at most `mib` MiB.
fn farm(lab: &Lab, task_size: usize, defines: &'static [&'static str], mib: usize) -> Farm {
    let usual = Farm::new(lab, "rate", 2);
    let wave = usual.wave.min(lab.size(mib, 48) * MIB / task_size);
    Farm { wave, task_size, defines, ..usual }
}

fn contest_across(
    name: &'static str,
    task_size: usize,
    window: &'static [&'static str],
    target: f64,
) -> Contest {
    let side =
        |system| move |lab: &Lab| farm(lab, task_size, window, 256).run_across(lab, system, 1);
    let (batch, plain) = (&describe(BATCH), &describe(PLAIN));
    let work = format!("Tasks of {}, in the better mode", Unit::Bytes.show(task_size as f64));
    Contest::new(name)
        .rounds(5)
        .side(batch, side(Synergy(BATCH)))
        .side(plain, side(Synergy(PLAIN)))
        .mpi_side(SEND, |mpi| side(Mpi(mpi, Tcp, &[])))
        .mpi_side(ISEND, |mpi| side(Mpi(mpi, Tcp, NONBLOCKING)))
        .row(&work, "rate", Unit::PerSecond, AtLeast(target))
        .between_best(&[batch, plain], &[SEND, ISEND])
        .row("The same, one mode against the other", "rate", Unit::PerSecond, AtLeast(0.95))
        .between(batch, plain)
}

fn contest(
    name: &'static str,
    manner: &str,
    task_size: usize,
    defines: &'static [&'static str],
    target: f64,
) -> Contest {
    let side = |system| move |lab: &Lab| farm(lab, task_size, defines, 1024).run(lab, system);
    let work = format!("Tasks of {}{manner}", Unit::Bytes.show(task_size as f64));
    // Which way to send is faster depends on the size.
    let mut contest = Contest::new(name)
        .side(OURS, side(Synergy(PLAIN)))
        .mpi_side(SEND, |mpi| side(Mpi(mpi, Memory, &[])))
        .mpi_side(ISEND, |mpi| side(Mpi(mpi, Memory, NONBLOCKING)));
    if (4096..EAGER_LIMIT).contains(&task_size) {
        contest = contest.mpi_side("`MPI_Send`, eager", |mpi| side(Mpi(mpi, EagerMemory, &[])));
    }
    contest.row(&work, "rate", Unit::PerSecond, AtLeast(target))
}
