//! The timing model as the search's guide, for as long as it explains the runs.

use super::knob::{Attribute, Setting, distance, turned};
use super::tried::{History, Tried};
use crate::model::{Fit, NEAR, Sample, ladder};
use crate::statistics::median;

/// A model whose usual error on the runs so far is larger gives no advice.
const TRUSTED_ERROR: f64 = 0.1;

/// A setting close to one that has been run is worth a run if it promises this much more.
const WORTHWHILE: f64 = 0.02;

pub(super) struct Guide<'a> {
    history: &'a History,
    best: &'a Tried,
    fit: Fit,
    /// The knob that is the chunk size, and the one that is P.
    chunk: Option<usize>,
    workers: Option<usize>,
}

impl<'a> Guide<'a> {
    /// Tries each knob as the chunk size, and then none.
    pub fn new(history: &'a History) -> Option<Self> {
        let best = history.fastest()?.0;
        let knobs = || 0..history.knobs.len();
        let workers = knobs().find(|&knob| history.knobs[knob].attribute == Attribute::Workers);
        let chunks = knobs().filter(|&knob| Some(knob) != workers).map(Some).chain([None]);
        chunks.into_iter().find_map(|chunk| {
            let is_free = |knob| Some(knob) == chunk || Some(knob) == workers;
            let comparable = history.tried.iter().filter(|tried| {
                knobs().all(|knob| is_free(knob) || tried.setting[knob] == best.setting[knob])
            });
            let sample = |tried: &Tried| {
                let mut sample = tried.sample.clone()?;
                sample.chunk = chunk.map_or(1, |knob| tried.setting[knob]);
                Some(sample).filter(|sample| sample.chunk > 0)
            };
            let samples: Vec<Sample> = comparable.filter_map(sample).collect();
            let fit = Fit::new(&samples.iter().collect::<Vec<_>>(), None)?;
            let is_tested = if chunk.is_some() { fit.knows_task_cost } else { samples.len() > 1 };
            let error = median(fit.errors.iter().map(|error| error.abs()));
            (fit.knows_chunks && is_tested && error <= TRUSTED_ERROR).then_some(Self {
                history,
                best,
                fit,
                chunk,
                workers,
            })
        })
    }

    /// Whether it has anything to say about this knob.
    pub fn covers(&self, knob: usize) -> bool {
        [self.chunk, self.workers].contains(&Some(knob))
    }

    pub fn predict(&self, setting: &[u64]) -> f64 {
        let chunk = self.chunk.map_or(1, |knob| setting[knob]);
        self.fit.model.time(self.workers_of(setting), chunk)
    }

    fn workers_of(&self, setting: &[u64]) -> usize {
        let given = self.workers.and_then(|knob| usize::try_from(setting[knob]).ok());
        given.unwrap_or(self.fit.workers)
    }

    /// The best setting with one knob turned through its values, and the predicted times.
    pub fn along(&self, through: &[u64], knob: usize) -> Vec<(Setting, f64)> {
        let (range, workers) = (&self.history.knobs[knob].range, self.workers_of(through));
        // With heavy tails the best chunk can be a single value, so small ones are all played.
        let mut values = match Some(knob) == self.chunk {
            true => self.fit.model.chunks_to_try(workers, if workers <= 64 { 1.005 } else { 1.2 }),
            false => ladder(*range.start(), *range.end(), 1.5),
        };
        values.extend([*range.start(), *range.end()]);
        values.retain(|value| range.contains(value) && *value > 0);
        values.sort_unstable();
        values.dedup();
        let settings = values.into_iter().map(|value| turned(through, knob, value));
        settings.map(|setting| (setting.clone(), self.predict(&setting))).collect()
    }

    /// The most promising setting that would tell something new.
    pub fn propose(&self) -> Option<Setting> {
        let mut all = vec![(self.best.setting.clone(), self.predict(&self.best.setting))];
        for knob in [self.workers, self.chunk].into_iter().flatten() {
            all = all.iter().flat_map(|(through, _)| self.along(through, knob)).collect();
        }
        all.retain(|(setting, _)| self.nearest(setting).is_some_and(|it| it.failure.is_none()));
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        let good_enough = all.first()?.1 * (1.0 + NEAR);
        let is_new = |(setting, time): &(Setting, f64)| {
            let mut close =
                self.history.tried.iter().filter(|it| distance(&it.setting, setting) < 0.1);
            close.all(|it| *time < self.predict(&it.setting) * (1.0 - WORTHWHILE))
        };
        all.into_iter().take_while(|it| it.1 <= good_enough).find(is_new).map(|it| it.0)
    }

    fn nearest(&self, setting: &[u64]) -> Option<&Tried> {
        let away = |tried: &Tried| distance(&tried.setting, setting);
        // A run that was only slow says nothing against its neighbours that the model does not.
        let telling =
            self.history.tried.iter().filter(|tried| !tried.was_overdue || self.is_a_hang(tried));
        telling.min_by(|a, b| away(a).total_cmp(&away(b)))
    }

    fn is_a_hang(&self, overdue: &Tried) -> bool {
        self.predict(&overdue.setting) < 2.0 * self.predict(&self.best.setting)
    }
}
