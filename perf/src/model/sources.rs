//! A forecast from what the user has: profiles, or costs given by hand.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use sng_record::Profile;

use super::{Fit, Forecast, Model, Question, Sample};
use crate::Summary;
use crate::page::printable;

/// What is known of the machines to predict for. It takes the place of what a model has.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The workers' relative speeds, or none.
    pub speeds: Vec<f64>,
    /// The seconds of a small call.
    pub latency: Option<f64>,
    /// The bytes that the link carries in a second.
    pub bandwidth: Option<f64>,
}

impl Known {
    fn put_in(&self, model: &mut Model) {
        if !self.speeds.is_empty() {
            model.speeds.clone_from(&self.speeds);
        }
        model.link.latency = self.latency.unwrap_or(model.link.latency);
        model.link.per_byte = self.bandwidth.map_or(model.link.per_byte, f64::recip);
    }
}

/// For costs given by hand, whose link is [`Link::GIGABIT`](super::Link::GIGABIT).
pub fn forecast_costs(mut model: Model, known: &Known, question: &Question) -> Forecast {
    known.put_in(&mut model);
    let mut forecast = Forecast::of_model(&model, question);
    let guessed = match (known.latency, known.bandwidth) {
        (None, None) => "latency and bandwidth",
        (None, _) => "latency",
        (_, None) => "bandwidth",
        _ => return forecast,
    };
    let text = format!("The link has the {guessed} of Gigabit Ethernet. `--link` takes yours.");
    forecast.assumptions.push(text);
    forecast
}

/// For the runs of one application in these files, whose loop has so many `items`.
pub fn forecast_profiles(
    paths: &[PathBuf],
    items: Option<u64>,
    known: &Known,
    question: &Question,
) -> Result<Forecast> {
    let read: Vec<_> = paths.iter().map(|path| sample(path)).collect::<Result<_>>()?;
    if let Some([(one, _), (other, _)]) = read.array_windows().find(|[a, b]| a.0 != b.0) {
        bail!("the profiles are of two applications, {one:?} and {other:?}");
    }
    let samples: Vec<_> = read.iter().map(|it| &it.1).collect();
    let mut fit = Fit::new(&samples, items).context("no profile")?;
    let seen = samples.iter().map(|it| format!("{} tasks at factor {}", it.tasks, it.chunk));
    ensure!(
        fit.knows_chunks || (question.chunks.is_empty() && items.is_none()),
        "`factor` is not the number of items in a task here: there were {}. The model can \
             still predict for worker counts, without --factor and --items; `sng tune` finds the \
             best factor whatever it means",
        seen.collect::<Vec<_>>().join(", and ")
    );
    known.put_in(&mut fit.model);
    Ok(Forecast::of_fit(&fit, question))
}

/// A profile's application, and what the model needs of it.
fn sample(path: &Path) -> Result<(String, Sample)> {
    let profile = Profile::open(path)?;
    let sample = Sample::new(&profile, &Summary::new(&profile))
        .map_err(|error| anyhow!("{} {}", path.display(), printable(&error.to_string())))?;
    Ok((profile.run.application, sample))
}
