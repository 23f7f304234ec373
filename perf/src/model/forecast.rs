//! A model's answers, as text and as JSON.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Fit, Model, NEAR, SEARCHED_WORKERS, ladder};
use crate::page::Table;
use crate::units::{bytes, count, number, percent, time};

/// What to predict. An empty list leaves the choice to the model.
#[derive(Clone, Debug, Default)]
pub struct Question {
    /// Worker counts.
    pub workers: Vec<usize>,
    /// Chunk sizes.
    pub chunks: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Prediction {
    workers: usize,
    factor: Option<u64>,
    tasks: u64,
    time_s: f64,
    speedup: f64,
    efficiency: f64,
}

/// The answer to a [`Question`]. It displays as text.
#[derive(Clone, Debug)]
pub struct Forecast {
    model: Model,
    predictions: Vec<Prediction>,
    /// The fastest chunk size and the classic one, for the worker count of most interest.
    chunks: Option<(Prediction, Prediction)>,
    useful_workers: Option<usize>,
    errors: Vec<f64>,
    /// What the predictions take for granted, a sentence each.
    pub assumptions: Vec<String>,
}

impl Forecast {
    /// For costs given by hand.
    pub fn of_model(model: &Model, question: &Question) -> Self {
        let workers = (model.speeds.len() > 1).then_some(model.speeds.len());
        let mut forecast = Self::new(model, question, workers, None, true);
        forecast.assumptions.push("Every item costs the same, and the master keeps up.".into());
        forecast
    }

    /// For costs fitted to runs. Chunk sizes are not asked about unless the fit knows them.
    pub fn of_fit(fit: &Fit, question: &Question) -> Self {
        let mut forecast =
            Self::new(&fit.model, question, Some(fit.workers), Some(fit.chunk), fit.knows_chunks);
        forecast.errors.clone_from(&fit.errors);
        if fit.knows_chunks && !fit.knows_task_cost {
            forecast.assumptions.push(
                "The programs compute nothing extra for a task: its only cost is its calls. A \
                 second profile, with a `factor` at least twice or half as large, would measure that."
                    .into(),
            );
        }
        if fit.cores > 0 && fit.workers > fit.cores {
            forecast.assumptions.push(format!(
                "The {} recorded workers did not slow each other down, although they shared {} \
                 cores. That holds only if they mostly wait.",
                fit.workers, fit.cores
            ));
        }
        forecast
    }

    fn new(
        model: &Model,
        question: &Question,
        own_workers: Option<usize>,
        own_chunk: Option<u64>,
        knows_chunks: bool,
    ) -> Self {
        let predict = |workers: usize, chunk: u64| {
            let time_s = model.time(workers, chunk);
            let speedup = model.sequential() / time_s;
            let power: f64 = model.speeds.iter().cycle().take(workers).sum();
            let (factor, tasks) =
                (knows_chunks.then_some(chunk), model.items.div_ceil(chunk.max(1)));
            Prediction { workers, factor, tasks, time_s, speedup, efficiency: speedup / power }
        };
        let asked = if knows_chunks { question.chunks.as_slice() } else { &[] };
        let chunks = if asked.is_empty() { own_chunk.as_slice() } else { asked };
        let useful_workers = model.useful_workers((!knows_chunks).then_some(1));
        let mut counts = question.workers.clone();
        if counts.is_empty() && !asked.is_empty() {
            counts.extend(own_workers);
        }
        if counts.is_empty() {
            let most = useful_workers.map_or(SEARCHED_WORKERS, usize::next_power_of_two).max(4);
            counts.extend(ladder(1, most as u64, 2.0).into_iter().flat_map(usize::try_from));
            counts.extend(own_workers);
            counts.sort_unstable();
            counts.dedup();
        }
        let mut predictions = Vec::new();
        for &workers in &counts {
            predictions.extend(chunks.iter().map(|&chunk| predict(workers, chunk)));
            if chunks.is_empty() {
                predictions.push(predict(workers, model.best_chunk(workers).0));
            }
        }
        let focus = question.workers.last().copied().or(own_workers).or(useful_workers);
        let focus = focus.unwrap_or(SEARCHED_WORKERS);
        let chunks = knows_chunks.then(|| {
            (predict(focus, model.best_chunk(focus).0), predict(focus, model.classic_chunk(focus)))
        });
        let assumptions = assumptions(model, knows_chunks);
        let model = model.clone();
        Self { model, predictions, chunks, useful_workers, errors: Vec::new(), assumptions }
    }

    /// As `sng model --json` prints it. A bound that is infinite is `null`.
    pub fn json(&self) -> Value {
        let model = &self.model;
        json!({
            "format": 1,
            "costs": {
                "items": model.items,
                "compute_s": model.work.total(),
                "serial_s": model.serial,
                "disk_s": model.disk,
                "rounds": model.rounds,
                "sync_s": model.sync,
                "stagger_s": model.stagger,
                "per_task_s": model.per_task,
                "calls_per_task": model.calls_per_task,
                "latency_s": model.link.latency,
                "per_byte_s": model.link.per_byte,
                "bytes": model.bytes,
                "shared_bytes": model.shared_bytes,
                "master_s": model.master_work,
                "master_per_task_s": model.master_per_task,
                "speeds": model.speeds,
            },
            "sequential_s": model.sequential(),
            "amdahl_bound": model.amdahl(),
            "useful_workers": self.useful_workers,
            "best_chunk": self.chunks.map(|chunks| chunks.0),
            "classic_chunk": self.chunks.map(|chunks| chunks.1),
            "predictions": self.predictions,
            "fit_errors": self.errors,
            "assumptions": self.assumptions,
        })
    }

    fn costs(&self) -> Table {
        let model = &self.model;
        let mut table = Table::new(&["cost", ""], 2);
        let mut row = |name: &str, value: f64, text: String| {
            if value > 0.0 {
                table.row([name.to_owned(), text]);
            }
        };
        let work = model.work.total();
        row("computing", work, format!("{} for {} items", time(work), count(model.items)));
        row("rounds", (model.rounds - 1) as f64, count(model.rounds));
        for (name, seconds) in [
            ("serial", model.serial),
            ("disk", model.disk),
            ("synchronisation", model.sync),
            ("starting a worker", model.stagger),
            ("a task, in the worker", model.per_task),
            ("a task, in the master", model.master_per_task),
            ("the master's other work", model.master_work),
        ] {
            row(name, seconds, time(seconds));
        }
        let (latency, per_byte) = (model.link.latency, model.link.per_byte);
        row("a task's calls", latency, format!("{} x {}", model.calls_per_task, time(latency)));
        row(
            "a byte",
            per_byte,
            format!("{} ns ({}/s)", number(per_byte * 1e9), bytes(1.0 / per_byte)),
        );
        row("tasks and results", model.bytes, bytes(model.bytes));
        row("read by every worker", model.shared_bytes, bytes(model.shared_bytes));
        table
    }
}

fn assumptions(model: &Model, knows_chunks: bool) -> Vec<String> {
    let tasks = if knows_chunks {
        format!(
            "`factor` is the number of items in each task, of {} in all. If the program makes \
             something else of it, use `sng tune`.",
            count(model.items)
        )
    } else {
        "The tasks stay as they were in the run that had most: `factor` is not their size.".into()
    };
    let speeds = || model.speeds.iter().copied();
    let (slowest, fastest) = (speeds().fold(f64::MAX, f64::min), speeds().fold(0.0, f64::max));
    let workers = if fastest < slowest * (1.0 + NEAR) {
        "Each worker has a core of its own, and all are equally fast.".into()
    } else {
        format!(
            "Each worker has a core of its own. Their speeds, from {} to {}, repeat after {}.",
            number(slowest),
            number(fastest),
            model.speeds.len()
        )
    };
    vec![tasks, workers, "All bytes cross one link, one transfer at a time.".into()]
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sequential, bound) = (time(self.model.sequential()), self.model.amdahl());
        if bound.is_finite() {
            let bound = number(bound);
            writeln!(
                f,
                "One plain program takes {sequential}. Amdahl's bound on the speed-up is {bound}."
            )?;
        } else {
            writeln!(
                f,
                "One plain program takes {sequential}. With nothing serial, Amdahl sets no bound."
            )?;
        }
        match self.useful_workers {
            Some(1) => writeln!(f, "More workers than one do not help.")?,
            Some(workers) => {
                writeln!(f, "Past {workers} workers, more gain under {}.", percent(NEAR))?
            }
            None => writeln!(f, "More workers still help at {SEARCHED_WORKERS}.")?,
        }
        if let Some((best, classic)) = self.chunks {
            let say = |it: Prediction| format!("{} ({})", it.factor.unwrap_or(1), time(it.time_s));
            let (workers, best, classic) = (best.workers, say(best), say(classic));
            writeln!(
                f,
                "With P = {workers}, the best chunk is {best}; the classic fixed chunk is {classic}."
            )?;
        }
        let mut table =
            Table::new(&["workers", "factor", "tasks", "time", "speed-up", "efficiency"], 0);
        for it in &self.predictions {
            table.row([
                it.workers.to_string(),
                it.factor.map_or("-".into(), |factor| factor.to_string()),
                count(it.tasks),
                time(it.time_s),
                number(it.speedup),
                percent(it.efficiency),
            ]);
        }
        write!(f, "\n{table}\n{}", self.costs())?;
        if self.errors.len() > 1 {
            let worst = self.errors.iter().fold(0.0, |worst, error| error.abs().max(worst));
            let (runs, worst) = (self.errors.len(), number(worst * 100.0));
            writeln!(
                f,
                "\nThe model is within {worst}% of the {runs} runs that it was fitted on."
            )?;
        }
        writeln!(f, "\nIt assumes:")?;
        self.assumptions.iter().try_for_each(|assumption| writeln!(f, "- {assumption}"))
    }
}
