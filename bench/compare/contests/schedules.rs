//! The chunk schedules, on the columns of the Mandelbrot example.

use anyhow::Result;

use super::examples;
use crate::child::{Figures, timed};
use crate::contest::{Contest, Grid};
use crate::lab::Lab;
use crate::sleepers::Sleepers;
use crate::verdict::Unit::{self, Seconds};

const COLUMNS: usize = 600;

/// A schedule and its factor. With none, `fixed` has one chunk for each worker.
type Schedule = (&'static str, Option<usize>);

const SCHEDULES: [Schedule; 8] = [
    ("auto", None),
    ("fixed", None),
    ("fixed", Some(5)),
    ("fixed", Some(1)),
    ("guided", None),
    ("trapezoid", None),
    ("factoring", Some(50)),
    ("factoring", Some(20)),
];

pub fn all() -> Vec<Contest> {
    let computing_columns = &[("The example on 2 workers", "farmed", Seconds)];
    let sleeping_columns =
        &[("16 sleepers", "even", Seconds), ("With 2 of them slow", "uneven", Seconds)];
    vec![
        contest("schedules-example", computing).grid(grid(computing_columns)),
        contest("schedules-sleepers", sleeping).grid(grid(sleeping_columns)).rounds(5),
    ]
}

fn grid(columns: &'static [(&str, &str, Unit)]) -> Grid {
    Grid { corner: "Schedule", columns }
}

fn contest(name: &'static str, round: fn(&Lab, Schedule) -> Result<Figures>) -> Contest {
    SCHEDULES.into_iter().fold(Contest::new(name), |contest, schedule| {
        let factor = schedule.1.map(|it| format!(", factor {it}")).unwrap_or_default();
        contest.side(&format!("`{}`{factor}", schedule.0), move |lab| round(lab, schedule))
    })
}

fn factor(schedule: Schedule, workers: usize) -> usize {
    schedule.1.unwrap_or(COLUMNS.div_ceil(workers))
}

/// The example itself, by its own clock.
fn computing(lab: &Lab, schedule: Schedule) -> Result<Figures> {
    let mut prun = examples::prun(lab, "mandelbrot")?;
    prun.args(["-n", "2", "--factor", &factor(schedule, 2).to_string()]);
    prun.env("SCHEDULE", schedule.0);
    examples::mandelbrot(prun)
}

/// Sleepers on the same costs.
fn sleeping(lab: &Lab, schedule: Schedule) -> Result<Figures> {
    let (workers, costs) = (lab.size(16, 2), iterations(lab.size(COLUMNS, 2)));
    let time = |(figure, slowdown): (&str, u64)| {
        let mut prun =
            Sleepers::new(lab, &costs, slowdown)?.prun(workers, factor(schedule, workers));
        prun.env("SCHEDULE", schedule.0);
        Ok((figure.into(), timed(prun)?.0))
    };
    [("even", 1), ("uneven", 4)].into_iter().map(time).collect()
}

/// Those of each column, in so many rows.
fn iterations(rows: usize) -> Vec<f64> {
    let steps = |cx: f64, cy: f64| {
        let next = |&(x, y): &(f64, f64)| Some((x * x - y * y + cx, 2.0 * x * y + cy));
        let orbit = std::iter::successors(Some((cx, cy)), next);
        orbit.take(1024).take_while(|(x, y)| x * x + y * y <= 4.0).count() as f64
    };
    let places = |count: usize| (0..count).map(move |at| at as f64 * 4.0 / count as f64 - 2.0);
    places(COLUMNS).map(|x| places(rows).map(|y| steps(x, y)).sum()).collect()
}
