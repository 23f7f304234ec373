//! The `auto` schedule against the best fixed chunk of a sweep. `docs/tuning.md` has the method.

use std::cell::OnceCell;
use std::iter::successors;

use anyhow::{Context, Result};
use sng_perf::statistics::median;

use super::examples;
use crate::child::Figures;
use crate::contest::Contest;
use crate::lab::Lab;
use crate::sleepers::{Sleepers, side_by_side};
use crate::verdict::Target::AtMost;
use crate::verdict::Unit::Seconds;

const WORKERS: usize = 8;
const AUTO: &str = "`auto`";
const FIXED: &str = "The best fixed chunk";

/// A row's name, each item's weight by its place from 0 to 1 and a random fraction, and how much
/// slower one worker in eight is.
type Work = (&'static str, fn(f64, f64) -> f64, u64);

const WORKS: [Work; 5] = [
    ("auto-even", |_, _| 1.0, 1),
    ("auto-rising", |place, _| 0.05 + place.powf(1.5), 1),
    ("auto-falling", |place, _| (1.05 - place).powi(2), 1),
    ("auto-spiky", |_, random| if random < 0.03 { 20.0 } else { 1.0 }, 1),
    ("auto-slow", |_, _| 1.0, 4),
];

/// What a worker sleeps for each task besides its items, in words and in microseconds.
const OVERHEADS: [(&str, u64); 3] = [("nothing", 0), ("1 ms", 1000), ("10 ms", 10_000)];

pub fn all() -> Vec<Contest> {
    WORKS.into_iter().map(sleeping).chain([computing()]).collect()
}

fn sleeping(work: Work) -> Contest {
    let best = OnceCell::new();
    let contest = Contest::new(work.0)
        .rounds(5)
        .side(AUTO, move |lab| race(&farms(lab, work)?, "auto", &[0; OVERHEADS.len()]))
        .side(FIXED, move |lab| {
            let farms = farms(lab, work)?;
            let sweeps = || farms.iter().map(|farm| sweep(lab, farm)).collect::<Result<Vec<_>>>();
            race(&farms, "fixed", once(&best, sweeps)?)
        });
    OVERHEADS.into_iter().fold(contest, |contest, (overhead, _)| {
        let title = format!("{WORKERS} sleepers, {overhead} more for each task");
        contest.row(&title, overhead, Seconds, AtMost(1.05))
    })
}

/// Only a side's first round has to sweep.
fn once<T>(cell: &OnceCell<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(found) = cell.get() {
        return Ok(found);
    }
    let found = find()?;
    Ok(cell.get_or_init(|| found))
}

fn items(lab: &Lab) -> usize {
    lab.size(2400, 16)
}

/// One for each overhead.
fn farms(lab: &Lab, (_, weight, slowdown): Work) -> Result<Vec<Sleepers<'_>>> {
    let mut random = fastrand::Rng::with_seed(2);
    let places = (0..items(lab)).map(|item| item as f64 / items(lab) as f64);
    let weights = Vec::from_iter(places.map(|place| weight(place, random.f64())));
    OVERHEADS.iter().map(|it| Ok(Sleepers::new(lab, &weights, slowdown)?.per_task(it.1))).collect()
}

fn race(farms: &[Sleepers], schedule: &str, factors: &[usize]) -> Result<Figures> {
    let runs = side_by_side(farms.iter().zip(factors).map(|(farm, &factor)| {
        let mut prun = farm.prun(WORKERS, factor);
        prun.env("SCHEDULE", schedule);
        prun
    }))?;
    Ok(OVERHEADS.iter().zip(runs).map(|(overhead, run)| (overhead.0.into(), run.0)).collect())
}

/// Tries sizes an eighth apart, and those that share out evenly, unless their sleeps alone rule them out.
fn sweep(lab: &Lab, farm: &Sleepers) -> Result<usize> {
    let share = items(lab) / WORKERS;
    if lab.quick {
        return Ok(share);
    }
    let steps =
        successors(Some(1_usize), |it| Some(it + it.div_ceil(8))).take_while(|&it| it < share);
    let mut factors = Vec::from_iter(steps.chain((1..=4).map(|parts| share.div_ceil(parts))));
    let least = |factor: usize| farm.least_time(WORKERS, factor);
    let bound = 1.25 * factors.iter().map(|&it| least(it)).fold(f64::INFINITY, f64::min);
    factors.retain(|&factor| least(factor) < bound);
    let swept = farm.ranking(WORKERS, &factors, 1)?;
    let finalists = Vec::from_iter(swept.iter().take(5).map(|it| it.0));
    Ok(farm.ranking(WORKERS, &finalists, 2)?.first().context("the sweep is empty")?.0)
}

fn computing() -> Contest {
    let best = OnceCell::new();
    Contest::new("auto-mandelbrot")
        .side(AUTO, |lab| mandelbrot(lab, "auto", 0))
        .side(FIXED, move |lab| mandelbrot(lab, "fixed", *once(&best, || sweep_mandelbrot(lab))?))
        .row("The example on 2 workers", "farmed", Seconds, AtMost(1.05))
}

/// The example, by its own clock.
fn mandelbrot(lab: &Lab, schedule: &str, factor: usize) -> Result<Figures> {
    let mut prun = examples::prun(lab, "mandelbrot")?;
    prun.args(["-n", "2", "--factor", &factor.to_string()]).env("SCHEDULE", schedule);
    examples::mandelbrot(prun)
}

fn sweep_mandelbrot(lab: &Lab) -> Result<usize> {
    let mut timed = Vec::new();
    for factor in [1, 2, 3, 5, 8, 12, 20, 30, 50, 75, 150, 300].into_iter().take(lab.size(12, 1)) {
        let runs = (0..lab.size(3, 1)).map(|_| Ok(mandelbrot(lab, "fixed", factor)?["farmed"]));
        timed.push((factor, median(runs.collect::<Result<Vec<_>>>()?)));
    }
    Ok(timed.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).context("the sweep is empty")?.0)
}
