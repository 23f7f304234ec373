//! The tuner's choices against a sweep, and the model's predictions against runs.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::farm::{Farm, ITEMS, output, seconds};
use crate::timing::{rounds, side_by_side};

const WORKERS: usize = 8;
const ROUNDS: usize = 5;

/// The factor in use before each search.
const STARTS: [usize; 3] = [1, 30, 2000];

/// The sweep's leaders that are timed again.
const FINALISTS: usize = 6;

pub const TUNER_HEADINGS: &str = "Runs | Choices | Their losses | The sweep's best | Its time, s";
pub const MODEL_HEADINGS: &str = "Median error | Worst error | At P, factor";

fn whole(value: &Value) -> Result<usize> {
    Ok(value.as_u64().with_context(|| format!("{value} is no count"))?.try_into()?)
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}

fn time_all(farm: &Farm, factors: &[usize]) -> Result<Vec<f64>> {
    side_by_side(factors, |&factor| seconds(&mut farm.prun(WORKERS, factor)))
}

pub fn tuner(farm: &Farm) -> Result<String> {
    let tunings = side_by_side(&STARTS, |start| {
        farm.json(&format!(
            "tune sleeper --local -n {WORKERS} --factor {start} --factor 1..{ITEMS}"
        ))
    })?;
    let choices = tunings.iter().map(|it| whole(&it["best"]["factor"]));
    let choices = choices.collect::<Result<Vec<_>>>()?;

    let slowest = time_all(farm, &choices)?.into_iter().fold(0.0, f64::max);
    let mut finalists = [&choices[..], &sweep(farm, slowest)?].concat();
    finalists.sort_unstable();
    finalists.dedup();
    let times = rounds(ROUNDS, || time_all(farm, &finalists))?;
    let timed = || finalists.iter().zip(&times);
    let best = timed().min_by(|a, b| a.1.median().total_cmp(&b.1.median())).context("no run")?;
    let losses = choices.iter().flat_map(|choice| timed().find(|it| it.0 == choice));
    let losses =
        losses.map(|it| format!("{:.1}%", (it.1.median() / best.1.median() - 1.0) * 100.0));
    let runs = list(tunings.iter().map(|it| &it["runs"]));
    Ok(format!("{runs} | {} | {} | {} | {}", list(&choices), list(losses), best.0, best.1.show(2)))
}

/// The fastest factors. It runs every one whose sleeps alone take less than `to_beat`.
fn sweep(farm: &Farm, to_beat: f64) -> Result<Vec<usize>> {
    let factors: Vec<_> =
        (1..=ITEMS).filter(|&it| farm.least_time(WORKERS, it) < to_beat).collect();
    let mut swept: Vec<_> = factors.iter().zip(time_all(farm, &factors)?).collect();
    swept.sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(swept.iter().take(FINALISTS).map(|it| *it.0).collect())
}

pub fn model(farm: &Farm) -> Result<String> {
    for factor in [5, 20] {
        output(farm.prun(WORKERS, factor).args(["--profile", &format!("{factor}.profile")]))?;
    }
    let forecast = farm.json("model 5.profile 20.profile -n 4,16,32 --factor 2,10,60,150")?;
    let case = |it: &Value| {
        let time = it["time_s"].as_f64().context("no time")?;
        Ok((whole(&it["workers"])?, whole(&it["factor"])?, time))
    };
    let predictions = forecast["predictions"].as_array().context("no predictions")?;
    let cases = predictions.iter().map(case).collect::<Result<Vec<_>>>()?;
    let times = rounds(ROUNDS, || side_by_side(&cases, |it| seconds(&mut farm.prun(it.0, it.1))))?;
    let errors = cases.iter().zip(&times).map(|(it, times)| (it.2 / times.median() - 1.0, it));
    let mut errors: Vec<_> = errors.map(|(error, case)| (error * 100.0, case)).collect();
    errors.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    let (usual, (worst, case)) = (errors[errors.len() / 2].0.abs(), errors[errors.len() - 1]);
    Ok(format!("{usual:.1}% | {worst:+.1}% | {}, {}", case.0, case.1))
}
