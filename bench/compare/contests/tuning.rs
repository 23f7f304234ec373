//! The tuner's choices against a sweep, and the model's predictions against runs.
//! `docs/tuning.md` has the method.

use anyhow::{Context, Result};
use serde::Deserialize;
use sng_perf::statistics::median;

use crate::child::{Figures, timed};
use crate::contest::{Contest, Grid};
use crate::lab::Lab;
use crate::sleepers::{Sleepers, side_by_side};
use crate::verdict::Unit::{self, Count, Percent, Seconds};

const WORKERS: usize = 8;

const TUNER_COLUMNS: &[(&str, &str, Unit)] = &[
    ("Most runs", "runs", Count),
    ("Choice from 1", "choice.0", Count),
    ("From 30", "choice.1", Count),
    ("From 2000", "choice.2", Count),
    ("Worst loss", "loss", Percent),
    ("The sweep's best", "best", Count),
    ("Its time", "time", Seconds),
];

const MODEL_COLUMNS: &[(&str, &str, Unit)] = &[
    ("Median error", "usual", Percent),
    ("Worst error", "worst", Percent),
    ("At P", "workers", Count),
    ("and factor", "factor", Count),
];

/// A kind of work: its name, each item's weight by its number and a random fraction, and how much
/// slower one worker in eight is.
type Work = (&'static str, fn(f64, f64) -> f64, u64);

const WORKS: [Work; 4] = [
    ("Even", |_, _| 1.0, 1),
    ("Skewed: item i costs i²", |item, _| item * item, 1),
    ("Heavy-tailed: Pareto, index 1.2", |_, random| (1.0 - random).powf(-1.0 / 1.2).min(200.0), 1),
    ("Even, with one slow worker in eight", |_, _| 1.0, 4),
];

pub fn all() -> Vec<Contest> {
    vec![contest("tuner", TUNER_COLUMNS, tuner), contest("model", MODEL_COLUMNS, model)]
}

fn contest(
    name: &'static str,
    columns: &'static [(&str, &str, Unit)],
    round: fn(&Lab, &Sleepers) -> Result<Figures>,
) -> Contest {
    // A round repeats its own runs.
    let contest = Contest::new(name).rounds(1).grid(Grid { corner: "Work", columns });
    WORKS.into_iter().fold(contest, |contest, (work, weight, slowdown)| {
        contest.side(work, move |lab| {
            let mut random = fastrand::Rng::with_seed(1);
            let weights = (1..=items(lab)).map(|item| weight(item as f64, random.f64()));
            round(lab, &Sleepers::new(lab, &Vec::from_iter(weights), slowdown)?)
        })
    })
}

fn items(lab: &Lab) -> usize {
    lab.size(2000, 40)
}

fn tuner(lab: &Lab, farm: &Sleepers) -> Result<Figures> {
    #[derive(Deserialize)]
    struct Tuning {
        runs: usize,
        best: Best,
    }
    #[derive(Deserialize)]
    struct Best {
        factor: usize,
    }
    let searches = [1, 30, items(lab)].map(|start| {
        let mut tune = farm.tune(WORKERS, start);
        tune.args(lab.quick.then_some("--runs=2"));
        tune
    });
    let printed = side_by_side(searches)?;
    let tunings = printed.iter().map(|it| serde_json::from_str::<Tuning>(&it.1));
    let tunings = tunings.collect::<Result<Vec<_>, _>>()?;
    let choices = Vec::from_iter(tunings.iter().map(|it| it.best.factor));

    // The sweep has every factor whose sleeps alone are shorter than the slowest choice.
    let slowest = farm.ranking(WORKERS, &choices, 1)?.last().context("no choice")?.1;
    let hopeful = (1..=items(lab)).filter(|&factor| farm.least_time(WORKERS, factor) < slowest);
    let swept = farm.ranking(WORKERS, &Vec::from_iter(hopeful.take(lab.size(usize::MAX, 2))), 1)?;
    let mut finalists = Vec::from_iter(swept.iter().take(6).map(|it| it.0).chain(choices.clone()));
    finalists.sort_unstable();
    finalists.dedup();
    let finalists = farm.ranking(WORKERS, &finalists, lab.size(5, 1))?;
    let worst = finalists.iter().rfind(|it| choices.contains(&it.0)).context("no choice")?;
    let (best, time) = finalists[0];

    let runs = tunings.iter().map(|it| it.runs).max().unwrap_or(0);
    let loss = 100.0 * (worst.1 / time - 1.0);
    let figures = [("runs", runs as f64), ("loss", loss), ("best", best as f64), ("time", time)];
    let choices = choices.iter().enumerate().map(|(at, &it)| (format!("choice.{at}"), it as f64));
    Ok(figures.into_iter().map(|(name, value)| (name.into(), value)).chain(choices).collect())
}

fn model(lab: &Lab, farm: &Sleepers) -> Result<Figures> {
    #[derive(Deserialize)]
    struct Forecast {
        predictions: Vec<Prediction>,
    }
    #[derive(Deserialize)]
    struct Prediction {
        workers: usize,
        factor: usize,
        time_s: f64,
    }
    for factor in [5, 20] {
        let mut prun = farm.prun(WORKERS, factor);
        prun.arg(format!("--profile={factor}.profile"));
        timed(prun)?;
    }
    let asked = if lab.quick { "-n 2 --factor 10" } else { "-n 4,16,32 --factor 2,10,60,150" };
    let printed = timed(farm.sng(&format!("model 5.profile 20.profile --json {asked}")))?.1;
    let Forecast { predictions } = serde_json::from_str(&printed)?;
    let settings = Vec::from_iter(predictions.iter().map(|it| (it.workers, it.factor)));
    let times = farm.times(&settings, lab.size(5, 1))?;
    let errors = predictions.iter().zip(times).map(|(it, time)| 100.0 * (it.time_s / time - 1.0));
    let usual = median(errors.clone().map(f64::abs));
    let worst = errors.zip(settings).max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    let (worst, (workers, factor)) = worst.context("the model predicted nothing")?;
    let figures = [
        ("usual", usual),
        ("worst", worst),
        ("workers", workers as f64),
        ("factor", factor as f64),
    ];
    Ok(figures.map(|(name, value)| (name.into(), value)).into())
}
