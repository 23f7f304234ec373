//! What a search found, as text and as JSON.

use std::fmt;

use serde_json::{Map, Value, json};
use sng_record::Histogram;

use super::knob::{Setting, describe};
use super::tried::{History, Tried};
use crate::model::NEAR;
use crate::page::{Table, printable};
use crate::units::{count, number, percent, time};

/// A smaller gain is not worth changing a file for.
const LEAST_GAIN: f64 = 0.02;

/// The result of a search. It displays as text.
#[derive(Clone, Debug)]
pub struct Tuning {
    pub(super) application: String,
    pub(super) history: History,
    runs: usize,
    spent: f64,
    /// What gives the best setting in the CSL file, a line for each module.
    pub csl: Vec<String>,
    /// What gives it on the command line.
    pub flags: String,
}

impl Tuning {
    pub(super) fn new(application: &str, history: History, runs: usize, spent: f64) -> Self {
        let (application, csl, flags) = (application.into(), Vec::new(), String::new());
        Self { application, history, runs, spent, csl, flags }
    }

    /// The setting to use, unless none worked.
    pub fn best(&self) -> Option<&Setting> {
        self.history.best().map(|best| &best.0.setting)
    }

    fn current(&self) -> Option<&Tried> {
        self.history.tried.first()
    }

    /// The current setting's time over the best one's, and whether that is more than noise.
    fn gain(&self) -> Option<(f64, bool)> {
        let ((best, time), current) = (self.history.best()?, self.current()?);
        let gain = current.time()? / time;
        // Close to Student's t at 95%, since the noise is known from so few runs.
        let repeats = self.history.tried.iter().map(|it| it.times.len().saturating_sub(1));
        let errors = 2.0 + 5.0 / repeats.sum::<usize>().max(1) as f64;
        let doubt = errors * self.history.error(best).hypot(self.history.error(current));
        Some((gain, gain.ln().abs() > doubt.max(LEAST_GAIN)))
    }

    fn is_near(&self, tried: &Tried) -> bool {
        let times = tried.time().zip(self.history.best());
        times.is_some_and(|(time, best)| time <= best.1 * (1.0 + NEAR))
    }

    /// The ends of the unbroken row of near-best values around the best, along one knob.
    fn near_best(&self, knob: usize) -> Option<[u64; 2]> {
        let best = self.best()?;
        let line = self.history.line(best, knob);
        let mut rows = line.split(|tried| !self.is_near(tried));
        let row = rows.find(|row| row.iter().any(|tried| tried.setting == *best))?;
        Some([row.first()?.setting[knob], row.last()?.setting[knob]])
    }

    /// By setting.
    pub(super) fn in_order(&self) -> Vec<&Tried> {
        let mut all: Vec<_> = self.history.tried.iter().collect();
        all.sort_by_key(|tried| &tried.setting);
        all
    }

    /// The finding, a sentence at a time.
    pub(super) fn answer(&self) -> Vec<String> {
        let knobs = &self.history.knobs;
        let Some(((best, best_time), current)) = self.history.best().zip(self.current()) else {
            let was_stopped = self.history.tried.iter().any(|tried| tried.was_overdue);
            let hint = was_stopped.then_some("If runs need longer, raise --timeout and --budget.");
            let lines = ["No setting in the range completed a run."].into_iter().chain(hint);
            return lines.map(String::from).collect();
        };
        let was = describe(knobs, &current.setting);
        let before = current.time().map(time).unwrap_or_default();
        let gain = match self.gain() {
            _ if best.setting == current.setting => "That is the current setting: keep it.".into(),
            None => format!("The current setting, {was}, did not complete."),
            Some((_, false)) => {
                format!("The runs show no clear gain over the current {was} ({before}).")
            }
            Some((gain, true)) if gain < 1.0 => {
                format!("The current {was} ({before}), outside the range, is faster: keep it.")
            }
            Some((gain, true)) => {
                format!("That is {} times as fast as the current {was} ({before}).", number(gain))
            }
        };
        let range = |(at, knob): (usize, &super::Knob)| {
            Some(match self.near_best(at)? {
                [low, high] if low == high => format!("{} {low}", knob.name()),
                [low, high] => format!("{} {low}..{high}", knob.name()),
            })
        };
        let ranges: Vec<_> = knobs.iter().enumerate().filter_map(range).collect();
        let noise = self
            .history
            .noise()
            .map_or("No run was repeated, so the noise is unknown".into(), |noise| {
                format!("Repeated runs differ by {:.1}%", noise * 100.0)
            });
        vec![
            format!("Best: {}, at {}.", describe(knobs, &best.setting), time(best_time)),
            gain,
            format!("Within {} of it, of the values tried: {}.", percent(NEAR), ranges.join(", ")),
            format!("{noise}. The search took {} in {} runs.", time(self.spent), self.runs),
        ]
    }

    pub(super) fn table(&self) -> Table {
        let names: Vec<_> = self.history.knobs.iter().map(super::Knob::name).collect();
        let figures = ["runs", "time", "tasks", "task p50", "task p99", "call p50", "call p99"];
        let headings: Vec<_> =
            [""].into_iter().chain(names.iter().map(String::as_str)).chain(figures).collect();
        let mut table = Table::new(&headings, 1);
        for tried in self.in_order() {
            let is_current = self.current().is_some_and(|it| it.setting == tried.setting);
            let rank = match () {
                () if self.best() == Some(&tried.setting) => Some("best"),
                () if tried.failure.is_some() => Some("bad"),
                () => self.is_near(tried).then_some("near"),
            };
            let marks: Vec<_> = is_current.then_some("current").into_iter().chain(rank).collect();
            let at = |histogram, percent| point(histogram, percent).map(time);
            let figures = [
                Some(tried.times.len()).filter(|runs| *runs > 0).map(|runs| runs.to_string()),
                tried.time().map(time),
                tried.tasks.map(count),
                at(&tried.task_times, 50.0),
                at(&tried.task_times, 99.0),
                at(&tried.call_times, 50.0),
                at(&tried.call_times, 99.0),
            ];
            let figures = figures.map(|figure| figure.unwrap_or_else(|| "-".into()));
            let values = tried.setting.iter().map(u64::to_string);
            table.row([marks.join(", ")].into_iter().chain(values).chain(figures));
        }
        table
    }

    /// Each bad setting, and why.
    pub(super) fn failures(&self) -> impl Iterator<Item = String> {
        self.in_order().into_iter().filter_map(|tried| {
            let setting = describe(&self.history.knobs, &tried.setting);
            Some(format!("{setting}: {}", tried.failure.as_ref()?))
        })
    }

    /// As `sng tune --json` prints it.
    pub fn json(&self) -> Value {
        let entry = |tried: &Tried| {
            let micros = |histogram, percent| point(histogram, percent).map(|time| time * 1e6);
            let mut entry = self.by_knob(|knob| json!(tried.setting[knob]));
            let figures = [
                ("time_s", json!(tried.time())),
                ("times_s", json!(tried.times)),
                ("failure", json!(tried.failure)),
                ("tasks", json!(tried.tasks)),
                ("task_p50_us", json!(micros(&tried.task_times, 50.0))),
                ("task_p99_us", json!(micros(&tried.task_times, 99.0))),
                ("call_p50_us", json!(micros(&tried.call_times, 50.0))),
                ("call_p99_us", json!(micros(&tried.call_times, 99.0))),
            ];
            entry.extend(figures.map(|(key, value)| (key.to_owned(), value)));
            entry
        };
        json!({
            "format": 1,
            "application": self.application,
            "runs": self.runs,
            "spent_s": self.spent,
            "best": self.history.best().map(|best| entry(best.0)),
            "current": self.current().map(entry),
            "gain": self.gain().map(|gain| gain.0),
            "gain_is_clear": self.gain().map(|gain| gain.1),
            "noise": self.history.noise(),
            "near_best": self.by_knob(|knob| json!(self.near_best(knob))),
            "csl": self.csl,
            "flags": self.flags,
            "settings": self.in_order().into_iter().map(entry).collect::<Vec<_>>(),
        })
    }

    /// The first knob of each attribute also goes under the attribute's plain name.
    fn by_knob(&self, value: impl Fn(usize) -> Value) -> Map<String, Value> {
        let mut map = Map::new();
        for (at, knob) in self.history.knobs.iter().enumerate() {
            map.entry(knob.attribute.name()).or_insert_with(|| value(at));
            map.insert(knob.name(), value(at));
        }
        map
    }
}

fn point(histogram: &Histogram, percent: f64) -> Option<f64> {
    (!histogram.is_empty()).then(|| histogram.seconds(percent))
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.table())?;
        self.failures().try_for_each(|line| writeln!(f, "{}", printable(&line)))?;
        writeln!(f)?;
        self.answer().iter().try_for_each(|line| writeln!(f, "{line}"))?;
        if !self.csl.is_empty() {
            writeln!(f, "\nFor the CSL file, where the module is first named:")?;
            self.csl.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        if !self.flags.is_empty() {
            writeln!(f, "\nFor `sng prun`:\n    {}", self.flags)?;
        }
        Ok(())
    }
}
