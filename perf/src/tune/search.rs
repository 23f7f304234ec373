//! Which setting to run next: the current one, a few far apart, then the model's proposals and
//! the gaps beside the best, and at last the leaders again.

use sng_record::Profile;

use super::guide::Guide;
use super::knob::{Attribute, Knob, Setting, distance, place, turned};
use super::tried::{History, Outcome, Tried};
use super::tuning::Tuning;
use crate::numbers::whole;
use crate::units;

/// The share of the runs that is kept for repeating the leaders.
const REPEATS: f64 = 0.27;

/// A run is stopped when it has taken this many times the best time, and [`GRACE`] more.
const PATIENCE: f64 = 3.0;
const GRACE: f64 = 2.0;

/// Values closer than this, on the scale of [`place`], leave no gap worth a run.
const NARROW: f64 = 0.15;

/// The most that a search may spend.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Runs in all.
    pub runs: usize,
    /// Seconds in all.
    pub budget: f64,
    /// Seconds for one run, in place of the search's own judgement.
    pub timeout: Option<f64>,
}

/// A run to make.
#[derive(Clone, Debug)]
pub struct Order {
    /// A value for each knob.
    pub setting: Setting,
    /// The seconds after which to stop it.
    pub limit: f64,
    /// Why this one, in a word or two.
    pub reason: &'static str,
    /// Whether the limit is the end of the budget, and so no judgement on the setting.
    is_last: bool,
}

/// A search under way.
#[derive(Clone, Debug)]
pub struct Search {
    history: History,
    limits: Limits,
    runs: usize,
    /// How many of the model's proposals have been run in a row.
    guided: usize,
}

const MODEL: &str = "the model's choice";

impl Search {
    /// A search over at least one knob.
    pub fn new(knobs: Vec<Knob>, limits: Limits) -> Self {
        Self { history: History { knobs, tried: Vec::new() }, limits, runs: 0, guided: 0 }
    }

    /// The next run, when `spent` seconds of the budget are gone. `None` ends the search.
    pub fn next(&self, spent: f64) -> Option<Order> {
        let remaining = self.limits.budget - spent;
        let best = self.history.fastest().map(|fastest| fastest.1);
        let mut left = self.limits.runs.checked_sub(self.runs)? as f64;
        if let Some(best) = best {
            left = left.min((remaining / (best * 1.2)).floor());
        }
        if left < 1.0 || remaining < self.limits.budget / 100.0 {
            return None;
        }
        let may_explore =
            best.is_none() || left > (self.runs as f64 + left) * REPEATS || self.runs < 4;
        let explored = may_explore.then(|| self.explore()).flatten();
        let (setting, reason) = explored.or_else(|| Some((self.repeat()?, "again")))?;

        let own = self.history.find(&setting).and_then(Tried::time);
        let known = own.or(best).or_else(|| self.history.tried.first()?.time());
        // With no time to go by, a hang must still leave room for other settings.
        let judged = known.map_or(remaining / 2.0, |time| time * PATIENCE + GRACE);
        let limit = self.limits.timeout.unwrap_or(judged);
        Some(Order { setting, limit: limit.min(remaining), reason, is_last: limit > remaining })
    }

    /// Takes in the outcome of an order, and what was recorded of its run.
    pub fn record(&mut self, order: &Order, outcome: &Outcome, profile: Option<&Profile>) {
        self.runs += 1;
        self.guided = if order.reason == MODEL { self.guided + 1 } else { 0 };
        let all = &mut self.history.tried;
        let at = all.iter().position(|tried| tried.setting == order.setting).unwrap_or_else(|| {
            all.push(Tried::new(order.setting.clone()));
            all.len() - 1
        });
        let tried = &mut all[at];
        if let Some(profile) = profile {
            tried.add_profile(profile, outcome);
        }
        match outcome {
            Outcome::Done(seconds) => tried.times.push(seconds.max(1e-9)),
            Outcome::Failed(reason) => tried.failure = Some(reason.clone()),
            Outcome::Overdue if order.is_last && !tried.times.is_empty() => {}
            Outcome::Overdue => {
                tried.was_overdue = true;
                tried.failure = Some(order.overdue());
            }
        }
    }

    /// What has been found so far.
    pub fn result(&self, application: &str, spent: f64) -> Tuning {
        Tuning::new(application, self.history.clone(), self.runs, spent)
    }

    fn explore(&self) -> Option<(Setting, &'static str)> {
        let knobs = &self.history.knobs;
        if self.history.tried.is_empty() {
            return Some((knobs.iter().map(|knob| knob.current).collect(), "as it is"));
        }
        let centre: Setting = match self.history.fastest() {
            Some((fastest, _)) => fastest.setting.clone(),
            None => knobs.iter().map(|knob| knob.clamp(knob.current)).collect(),
        };
        let model = || Some((Guide::new(&self.history)?.propose()?, MODEL));
        let gap = || Some((self.widest_gap(&centre)?, "in a gap"));
        // Every third run checks the model's blind spots.
        let steered = || if self.guided < 2 { model().or_else(gap) } else { gap().or_else(model) };
        self.spread(&centre).map(|setting| (setting, "spread out")).or_else(steered)
    }

    /// The first values for each knob, unless something close has been run.
    fn spread(&self, centre: &[u64]) -> Option<Setting> {
        self.history.knobs.iter().enumerate().find_map(|(at, knob)| {
            let (low, high) = (place(*knob.range.start()), place(*knob.range.end()));
            let shares: &[f64] =
                if knob.attribute == Attribute::Workers { &[1.0, 0.5] } else { &[0.5, 0.25, 0.75] };
            let values = shares.iter().map(|share| whole((low + (high - low) * share).exp()));
            let is_far = |value: &u64| {
                let mut tried =
                    self.history.tried.iter().filter(|it| self.history.allows(&it.setting));
                tried.all(|it| distance(&[it.setting[at]], &[*value]) > (high - low) / 16.0)
            };
            values
                .map(|value| knob.clamp(value))
                .find(is_far)
                .map(|value| turned(centre, at, value))
        })
    }

    /// A value in the gap that is widest, for how good its better side is.
    fn widest_gap(&self, centre: &[u64]) -> Option<Setting> {
        let best = self.history.fastest().map(|fastest| fastest.1);
        let mut gaps = Vec::new();
        for (at, knob) in self.history.knobs.iter().enumerate() {
            let line = self.history.line(centre, at);
            let ends = line.iter().map(|&tried| (tried.setting[at], Some(tried)));
            let (first, last) = ((*knob.range.start(), None), (*knob.range.end(), None));
            let ends: Vec<_> = [first].into_iter().chain(ends).chain([last]).collect();
            for pair in ends.windows(2) {
                let ((low, below), (high, above)) = (pair[0], pair[1]);
                let width = place(high) - place(low);
                let value = match (below, above) {
                    (None, _) if width < 2.0 => low,
                    (_, None) if width < 2.0 => high,
                    _ if width < NARROW => continue,
                    _ => whole(place(low).midpoint(place(high)).exp()),
                };
                let time =
                    [below, above].into_iter().flatten().filter_map(Tried::time).reduce(f64::min);
                let lag = match (time, best) {
                    (Some(time), Some(best)) => time / best - 1.0,
                    (None, Some(_)) => continue,
                    (_, None) => 0.0,
                };
                gaps.push((turned(centre, at, value), width / (1.0 + 20.0 * lag)));
            }
        }
        gaps.retain(|(setting, _)| self.history.find(setting).is_none());
        gaps.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|gap| gap.0)
    }

    /// The setting whose time matters and is least sure.
    fn repeat(&self) -> Option<Setting> {
        let history = &self.history;
        let (fastest, time) = history.fastest()?;
        if fastest.times.len() < 2 {
            return Some(fastest.setting.clone());
        }
        // The very first run may have met cold caches, which would flatter the gain.
        let current = history.tried.first()?;
        if current.times.len() < 2 && current.time().is_some_and(|it| it < time * PATIENCE) {
            return Some(current.setting.clone());
        }
        let hopeful = history.good().map(|(it, time)| (it, time * (1.0 - 2.0 * history.error(it))));
        let rivals =
            hopeful.filter(|(it, hope)| it.setting != fastest.setting && *hope < time * 0.99);
        let rival = rivals.min_by(|a, b| a.1.total_cmp(&b.1))?.0;
        Some(if rival.times.len() <= fastest.times.len() { rival } else { fastest }.setting.clone())
    }
}

impl Order {
    /// What to say of a run that reached its limit.
    pub fn overdue(&self) -> String {
        let why = if self.is_last { "the budget ran out" } else { "too slow, or hung" };
        format!("stopped after {}: {why}", units::time(self.limit))
    }
}
