//! `sng.Executor` against Python's other pools of workers. `python/executor.py` does the work.

use std::process::Command;

use anyhow::Result;

use crate::child::{Child, run};
use crate::contest::{Contest, OURS};
use crate::lab::Lab;
use crate::observe;
use crate::payload::MIB;
use crate::peers::python::script;
use crate::verdict::{Target, Unit};

/// The one figure that the script prints.
const FIGURE: &str = "result";

#[derive(Clone, Copy)]
struct Pool {
    side: &'static str,
    /// Its name in `python/pools.py`.
    name: &'static str,
    package: &'static str,
}

const SYNERGY: Pool = Pool { side: OURS, name: "synergy", package: "sng" };
const STANDARD: Pool =
    Pool { side: "`ProcessPoolExecutor`", name: "process_pool", package: "concurrent" };
const DASK: Pool = Pool { side: "Dask", name: "dask", package: "distributed" };
const RAY: Pool = Pool { side: "Ray", name: "ray", package: "ray" };
const JOBLIB: Pool = Pool { side: "joblib", name: "joblib", package: "joblib" };

pub fn all() -> Vec<Contest> {
    let every_pool = [SYNERGY, STANDARD, DASK, RAY, JOBLIB];
    let map = "`map` of a trivial function: no chunk size, against the best";
    let arrays = "Arrays of 64 MiB in and out";
    let start = "From the constructor to the first result, against `spawn`";
    vec![
        contest("executor-map", &[SYNERGY, STANDARD], "map", [1_000_000, 2_000]).row(
            map,
            FIGURE,
            Unit::PerSecond,
            Target::AtLeast(1.0),
        ),
        contest("executor-submit", &[SYNERGY, STANDARD, DASK, RAY], "submit", [1_000, 20])
            .rounds(5)
            .row("`submit` of a trivial function", FIGURE, Unit::PerSecond, Target::AtLeast(4.0)),
        contest("executor-1ms", &every_pool, "1ms", [1_000, 20]).rounds(3).row(
            "`map` of tasks of 1 ms",
            FIGURE,
            Unit::PerSecond,
            Target::AtLeast(1.0),
        ),
        contest("executor-arrays", &every_pool, "arrays", [64 * MIB, 2 * MIB]).rounds(3).row(
            arrays,
            FIGURE,
            Unit::BytesPerSecond,
            Target::AtLeast(2.0),
        ),
        contest("executor-start", &[SYNERGY, STANDARD], "start", [1, 1]).rounds(15).row(
            start,
            FIGURE,
            Unit::Seconds,
            Target::AtMost(1.5),
        ),
        memory(),
    ]
}

fn contest(name: &'static str, pools: &[Pool], work: &'static str, sizes: [usize; 2]) -> Contest {
    let [full, tiny] = sizes;
    pools.iter().fold(Contest::new(name), |contest, &pool| {
        contest.side(pool.side, move |lab| run(command(lab, work, pool, lab.size(full, tiny))?))
    })
}

fn command(lab: &Lab, work: &str, pool: Pool, size: usize) -> Result<Command> {
    script(lab, "pools.py", &[pool.package])?;
    let program = script(lab, "executor.py", if work == "arrays" { &["numpy"] } else { &[] })?;
    let seconds = if lab.quick { 0.0 } else { 0.5 };
    Ok(lab.program(program, &format!("{work} {} {size} {seconds}", pool.name)))
}

fn memory() -> Contest {
    let peak = |millions: usize| {
        move |lab: &Lab| {
            let mut stream =
                command(lab, "stream", SYNERGY, millions * lab.size(1_000_000, 1_000))?;
            observe::total_peak(Child::start(&mut stream)?)
        }
    };
    let work = "`map` over an iterator: the peak memory of all processes, and of the spaces";
    Contest::new("executor-memory")
        .rounds(3)
        .side("Ten million items", peak(10))
        .side("One million", peak(1))
        .row(work, "total", Unit::Bytes, Target::AtMost(1.2))
}
