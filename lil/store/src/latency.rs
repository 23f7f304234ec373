//! The times that watchers see: how long an object's takers wait for an item, and work on it.
//!
//! Takes are chosen at random, so the cost is the same at any rate. One is chosen before its times
//! are known, and stands for as many as the odds against it, so no length is favoured.

use std::time::{Duration, Instant};

use sng_shm::{Word, shared};
use sng_wire::control::Times;

use crate::limits::{SAMPLES, TIMED_OBJECTS};
use crate::memory::{halves, join, low};

const LONGEST_STRIDE: u64 = (1 << 23) - 1;

shared! {
    /// One object's odds.
    pub(crate) struct Odds {
        /// One take in about this many is chosen. Zero if none is.
        stride: Word,
        /// Since the last drain: how many were chosen, and how many those stand for.
        chosen: Word,
    }
}

impl Odds {
    pub(crate) fn start(&self) {
        self.stride.set(1);
    }

    /// Sets them by the rate in the time `elapsed` since the last call.
    pub(crate) fn adjust(&self, elapsed: Duration) {
        let takes = u64::from(halves(self.chosen.update(|_| 0)).1);
        let milliseconds = u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX).max(1);
        self.stride.set((takes * 1000 / SAMPLES / milliseconds).clamp(1, LONGEST_STRIDE));
    }
}

shared! {
    /// What has been sampled since the last drain. A sample that races with one may be lost.
    pub(crate) struct Samples {
        count: Word,
        /// Nanoseconds, and then a module with a weight (24 bits), an object (7) and a measure (1).
        all: [[Word; 2]; 32_768],
    }
}

impl Samples {
    pub(crate) fn drain(&self) -> Vec<Times> {
        let mut times = vec![Times::default(); TIMED_OBJECTS as usize];
        for [time, label] in self.all.iter().take(low(self.count.update(|_| 0)) as usize) {
            let (module, what) = halves(label.update(|_| 0));
            let object = (what >> 1) as usize % 128;
            if let (Some(times), weight @ 1..) = (times.get_mut(object), what >> 8) {
                times.object = object;
                let series = if what & 1 == 0 { &mut times.tasks } else { &mut times.waits };
                series.push((module, time.get(), weight.into()));
            }
        }
        times.retain(|it| !it.tasks.is_empty() || !it.waits.is_empty());
        times
    }
}

/// Where one module's times at one object go.
#[derive(Clone, Copy)]
pub struct Sampler<'a> {
    pub(crate) odds: &'a Odds,
    pub(crate) samples: &'a Samples,
    pub(crate) object: u32,
    pub(crate) module: u32,
}

impl Sampler<'_> {
    fn add(self, is_wait: bool, time: Duration, weight: u64) {
        let at = low(self.samples.count.update(|count| count.wrapping_add(1)));
        if let Some([nanoseconds, label]) = self.samples.all.get(at as usize) {
            let what =
                low(weight.min(2 * LONGEST_STRIDE)) << 8 | self.object << 1 | u32::from(is_wait);
            nanoseconds.set(time.as_nanos().try_into().unwrap_or(u64::MAX));
            label.publish(join(self.module, what));
        }
    }
}

/// One taker at one object. It goes round: it asks, may have to wait, and is given items.
#[derive(Default)]
pub struct Stopwatch {
    stride: u64,
    /// The takes up to and including the next chosen one.
    countdown: u64,
    draws: u64,
    /// When the chosen items were taken, how many they were, and their weight.
    task: Option<(Instant, u32, u64)>,
}

impl Stopwatch {
    /// It wants an item, so its task is over. Items that came together each get their mean.
    #[inline]
    pub fn asks(&mut self, sampler: Sampler<'_>) {
        if self.task.is_some() {
            self.end_task(sampler);
        }
    }

    #[cold]
    fn end_task(&mut self, sampler: Sampler<'_>) {
        if let Some((since, items, weight)) = self.task.take() {
            sampler.add(false, since.elapsed() / items, weight * u64::from(items));
        }
    }

    /// It is given so many items, and has waited for the first `since` then, if at all.
    #[inline]
    pub fn took(&mut self, sampler: Sampler<'_>, items: u32, since: Option<Instant>) {
        if self.countdown > 1 && self.stride == sampler.odds.stride.get() {
            self.countdown -= 1;
        } else {
            self.take_turn(sampler, items, since);
        }
    }

    #[cold]
    fn take_turn(&mut self, sampler: Sampler<'_>, items: u32, since: Option<Instant>) {
        let stride = sampler.odds.stride.get().min(LONGEST_STRIDE);
        if stride == 0 || items == 0 {
            return;
        }
        let is_chosen = stride == self.stride || self.draw(stride, sampler) == 0;
        (self.stride, self.countdown) = (stride, 1 + self.draw(2 * stride - 1, sampler));
        if !is_chosen {
            return;
        }
        let now = Instant::now();
        self.task = Some((now, items, stride));
        sampler.add(true, since.map_or(Duration::ZERO, |since| now - since), stride);
        if items > 1 {
            sampler.add(true, Duration::ZERO, stride * u64::from(items - 1));
        }
        let chosen = low(sampler.odds.chosen.update(|it| it.wrapping_add(join(1, low(stride)))));
        // This bounds the samples of a sudden rush, and those that nobody comes to drain.
        if (u64::from(chosen) + 1).is_multiple_of(2 * SAMPLES) {
            sampler.odds.stride.set((4 * stride).min(LONGEST_STRIDE));
        }
    }

    fn draw(&mut self, below: u64, sampler: Sampler<'_>) -> u64 {
        self.draws += 1;
        fastrand::Rng::with_seed(self.draws ^ join(0, sampler.module)).u64(..below)
    }
}
