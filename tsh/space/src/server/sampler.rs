//! Chooses at random which events to time, so that the cost is the same at any rate.
//!
//! An event is chosen before its length is known, and stands for as many as the odds against it.
//! So neither long nor short ones are favoured.

use std::time::Duration;

use fastrand::Rng;
use sng_wire::control::Sample;

use crate::limits::SAMPLES;

pub(super) struct Sampler {
    /// One event in about this many is chosen.
    stride: u32,
    /// The events up to and including the next chosen one.
    countdown: u32,
    /// Since the last drain, and up to the end of the countdown.
    events: u64,
    chosen: u32,
    random: Rng,
    samples: Vec<Sample>,
}

impl Default for Sampler {
    fn default() -> Self {
        let random = Rng::with_seed(0);
        Self { stride: 1, countdown: 1, events: 1, chosen: 0, random, samples: Vec::new() }
    }
}

impl Sampler {
    /// Counts an event. If it is to be timed, says how many it stands for.
    #[inline]
    pub(super) fn choose(&mut self) -> Option<u64> {
        self.countdown -= 1;
        (self.countdown == 0).then(|| self.take_turn())
    }

    #[cold]
    fn take_turn(&mut self) -> u64 {
        let weight = self.stride.into();
        self.chosen += 1;
        // This bounds the samples of a sudden rush, and those that nobody comes to drain.
        if self.chosen.is_multiple_of(2 * SAMPLES) {
            self.stride = self.stride.saturating_mul(4);
        }
        self.wind();
        weight
    }

    fn wind(&mut self) {
        self.countdown = self.random.u32(1..self.stride.saturating_mul(2));
        self.events += u64::from(self.countdown);
    }

    pub(super) fn add(&mut self, sample: Sample) {
        self.samples.push(sample);
    }

    /// Takes the samples, and sets the odds by the rate in the time `elapsed` since the last drain.
    pub(super) fn drain(&mut self, elapsed: Duration) -> Vec<Sample> {
        let events = u128::from(self.events - u64::from(self.countdown));
        let stride = events * 1000 / u128::from(SAMPLES) / elapsed.as_millis().max(1);
        (self.stride, self.events, self.chosen) =
            (stride.max(1).try_into().unwrap_or(u32::MAX), 0, 0);
        self.wind();
        std::mem::take(&mut self.samples)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A second of events, of which every tenth is long. Returns how many were sampled, and how many
    /// short and long ones those stand for.
    fn second(sampler: &mut Sampler, events: u64) -> (usize, [u64; 2]) {
        for event in 0..events {
            if let Some(weight) = sampler.choose() {
                sampler.add((0, (event % 10 == 0).into(), weight));
            }
        }
        let samples = sampler.drain(Duration::from_secs(1));
        let weight = |kind| samples.iter().filter(|it| it.1 == kind).map(|it| it.2).sum();
        (samples.len(), [0, 1].map(weight))
    }

    #[test]
    fn a_few_fast_events_stand_for_all_and_slow_ones_are_all_timed() {
        let mut sampler = Sampler::default();
        let (count, [short, long]) = second(&mut sampler, 1_000_000);
        assert!(count < 3000, "{count}");
        assert!((850_000..950_000).contains(&short), "{short}");
        assert!((60_000..140_000).contains(&long), "{long}");

        let (count, [short, long]) = second(&mut sampler, 1_000_000);
        assert!((170..230).contains(&count), "{count}");
        assert!((5..15).contains(&(short / long)), "{short} {long}");

        second(&mut sampler, 100);
        assert_eq!(second(&mut sampler, 100), (100, [90, 10]));
    }
}
