//! The settings that have been run, and what their runs say.

use sng_record::{Histogram, Profile};

use super::knob::{Knob, Setting, turned};
use crate::Summary;
use crate::model::Sample;
use crate::statistics::{Logarithms, median};

/// The noise that is supposed until a setting has been repeated.
const USUAL_NOISE: f64 = 0.02;

/// How a run went.
#[derive(Debug)]
pub enum Outcome {
    /// It completed in this many seconds, and passed any check.
    Done(f64),
    /// It crashed or failed its check, for this reason.
    Failed(String),
    /// It was stopped at the order's limit.
    Overdue,
}

/// One setting's runs.
#[derive(Clone, Debug)]
pub(super) struct Tried {
    pub setting: Setting,
    pub times: Vec<f64>,
    /// Why it is bad. One failure is enough.
    pub failure: Option<String>,
    /// Whether that failure was only to pass a time limit.
    pub was_overdue: bool,
    pub tasks: Option<u64>,
    pub task_times: Histogram,
    pub call_times: Histogram,
    /// Of its fastest run, which the machine disturbed least.
    pub sample: Option<Sample>,
}

impl Tried {
    pub fn new(setting: Setting) -> Self {
        Self {
            setting,
            times: Vec::new(),
            failure: None,
            was_overdue: false,
            tasks: None,
            task_times: Histogram::default(),
            call_times: Histogram::default(),
            sample: None,
        }
    }

    /// To come before the run's time is added. A run that was cut short shows what it had done.
    pub fn add_profile(&mut self, profile: &Profile, outcome: &Outcome) {
        let summary = Summary::new(profile);
        self.task_times += &summary.task_times;
        self.call_times += &summary.call_times;
        if let Outcome::Done(seconds) = outcome {
            self.tasks = Some(summary.tasks);
            if self.times.iter().all(|earlier| seconds < earlier) {
                self.sample = Sample::new(profile, &summary).ok();
            }
        }
    }

    /// Its median time, if it is good.
    pub fn time(&self) -> Option<f64> {
        (self.failure.is_none() && !self.times.is_empty()).then(|| median(self.times.clone()))
    }
}

/// All settings so far, the current one first.
#[derive(Clone, Debug)]
pub(super) struct History {
    pub knobs: Vec<Knob>,
    pub tried: Vec<Tried>,
}

impl History {
    pub fn find(&self, setting: &[u64]) -> Option<&Tried> {
        self.tried.iter().find(|tried| tried.setting == setting)
    }

    pub fn allows(&self, setting: &[u64]) -> bool {
        self.knobs.iter().zip(setting).all(|(knob, value)| knob.range.contains(value))
    }

    /// The good settings within the ranges, and their times.
    pub fn good(&self) -> impl Iterator<Item = (&Tried, f64)> {
        let allowed = self.tried.iter().filter(|tried| self.allows(&tried.setting));
        allowed.filter_map(|tried| Some((tried, tried.time()?)))
    }

    pub fn fastest(&self) -> Option<(&Tried, f64)> {
        self.good().min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The setting to recommend. Among many single runs the fastest is partly luck, so a time
    /// counts as one standard error longer.
    pub fn best(&self) -> Option<(&Tried, f64)> {
        let cautious = |(tried, time): &(&Tried, f64)| time * (1.0 + self.error(tried));
        self.good().min_by(|a, b| cautious(a).total_cmp(&cautious(b)))
    }

    /// The settings in range that differ from `through` in one knob at most, by that knob's value.
    pub fn line(&self, through: &[u64], knob: usize) -> Vec<&Tried> {
        let is_on = |it: &&Tried| {
            self.allows(&it.setting) && turned(&it.setting, knob, through[knob]) == through
        };
        let mut line: Vec<_> = self.tried.iter().filter(is_on).collect();
        line.sort_by_key(|tried| tried.setting[knob]);
        line
    }

    /// The standard deviation of repeated runs, as a share of their time.
    pub fn noise(&self) -> Option<f64> {
        let repeated = self.tried.iter().filter_map(|tried| Logarithms::of(&tried.times));
        let pooled = repeated.map(|it| (it.squares, it.freedom));
        let (squares, freedom) = pooled.reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
        Some((squares / freedom).sqrt())
    }

    /// The standard error of a setting's time, as a share of it.
    pub fn error(&self, tried: &Tried) -> f64 {
        self.noise().unwrap_or(USUAL_NOISE) / (tried.times.len().max(1) as f64).sqrt()
    }
}
