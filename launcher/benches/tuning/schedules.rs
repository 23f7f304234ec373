//! The chunk schedules, on the columns of the Mandelbrot example.

use std::path::Path;

use anyhow::{Context, Result};

use crate::farm::{Farm, PACKAGE, output, seconds};
use crate::print_headings;
use crate::timing::{Figures, rounds, side_by_side};

const COLUMNS: usize = 600;

/// A schedule and its factor. With none, there is one chunk for each worker.
type Case = (&'static str, Option<usize>);

const CASES: [Case; 7] = [
    ("fixed", None),
    ("fixed", Some(5)),
    ("fixed", Some(1)),
    ("guided", None),
    ("trapezoid", None),
    ("factoring", Some(50)),
    ("factoring", Some(20)),
];

fn factor(case: &Case, workers: usize) -> usize {
    case.1.unwrap_or(COLUMNS.div_ceil(workers))
}

/// The iterations of each column.
fn columns() -> Vec<f64> {
    let steps = |cx: f64, cy: f64| {
        let next = |&(x, y): &(f64, f64)| Some((x * x - y * y + cx, 2.0 * x * y + cy));
        let orbit = std::iter::successors(Some((cx, cy)), next);
        orbit.take(1024).take_while(|(x, y)| x * x + y * y <= 4.0).count() as f64
    };
    let places = || (0..COLUMNS).map(|pixel| pixel as f64 * 4.0 / COLUMNS as f64 - 2.0);
    places().map(|x| places().map(|y| steps(x, y)).sum()).collect()
}

/// The example itself on two workers, by its own clock.
pub fn computing(sng: &Path) -> Result<()> {
    let (farm, example) = (Farm::new(sng, &[1.0], 1)?, format!("{PACKAGE}/../examples/mandelbrot"));
    for program in ["frclnt", "frwrk"] {
        output(farm.sng("cc -O2 -o").args([program, &format!("{example}/{program}.c")]))?;
    }
    farm.add(&format!("{example}/mandelbrot.csl"))?;
    let milliseconds = |case: &Case| {
        let mut prun =
            farm.sng(&format!("prun mandelbrot --local -n 2 --factor {}", factor(case, 2)));
        let printed = output(prun.env("SCHEDULE", case.0))?;
        let line = printed.lines().find(|line| line.contains("P = "));
        Ok(line.and_then(|it| it.split([':', 'm']).nth(1)).context("no time")?.trim().parse()?)
    };
    print_table("2 workers, ms", &[rounds(9, || CASES.iter().map(milliseconds).collect())?], 0);
    Ok(())
}

pub fn sleeping(sng: &Path) -> Result<()> {
    let measure = |slowdown| {
        let farm = Farm::new(sng, &columns(), slowdown)?;
        let time = |it: &Case| seconds(farm.prun(16, factor(it, 16)).env("SCHEDULE", it.0));
        rounds(5, || side_by_side(&CASES, time))
    };
    print_table("16 sleepers, s | With 2 of them slow, s", &[measure(1)?, measure(4)?], 2);
    Ok(())
}

fn print_table(headings: &str, columns: &[Vec<Figures>], decimals: usize) {
    print_headings(&format!("Schedule | {headings}"));
    for (row, (name, factor)) in CASES.iter().enumerate() {
        let factor = factor.map(|it| format!(", factor {it}")).unwrap_or_default();
        let cells: Vec<_> = columns.iter().map(|column| column[row].show(decimals)).collect();
        println!("| `{name}`{factor} | {} |", cells.join(" | "));
    }
}
