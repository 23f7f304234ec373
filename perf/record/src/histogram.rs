//! Distributions of times. Whatever timed a call, its time goes in here and comes out as percentiles.

use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::limits::LONGEST_NS;

/// Times in nanoseconds, each kept to within 1%. It grows as needed.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram(pub(crate) hdrhistogram::Histogram<u64>);

impl Default for Histogram {
    fn default() -> Self {
        Self(hdrhistogram::Histogram::new(2).expect("two digits are allowed"))
    }
}

impl Histogram {
    /// Adds a time that stands for `weight` calls. One past [`LONGEST_NS`] is cut to it.
    pub fn record(&mut self, nanoseconds: u64, weight: u64) {
        if weight > 0 {
            self.0.record_n(nanoseconds.min(LONGEST_NS), weight).expect("it grows that far");
        }
    }

    /// The same for a duration.
    pub fn record_time(&mut self, time: Duration, weight: u64) {
        self.record(time.as_nanos().try_into().unwrap_or(u64::MAX), weight);
    }

    /// Forgets its times, and keeps its memory.
    pub fn reset(&mut self) {
        self.0.reset();
    }

    /// How many calls its times stand for.
    pub fn len(&self) -> u64 {
        self.0.len()
    }

    /// Whether it has no times.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The time below which `percent` of the times lie, or 0 if there are none.
    pub fn percentile(&self, percent: f64) -> u64 {
        self.0.median_equivalent(self.0.value_at_percentile(percent))
    }

    /// The same in seconds.
    pub fn seconds(&self, percent: f64) -> f64 {
        self.percentile(percent) as f64 / 1e9
    }

    /// The same in microseconds.
    pub fn microseconds(&self, percent: f64) -> f64 {
        self.percentile(percent) as f64 / 1e3
    }

    /// The longest time and the count of each bucket that is not empty, the shortest first.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter_recorded().map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
    }

    /// No time is shorter.
    pub fn min(&self) -> u64 {
        self.0.min()
    }

    /// No time is longer.
    pub fn max(&self) -> u64 {
        self.0.max()
    }

    /// The mean time.
    pub fn mean(&self) -> f64 {
        self.0.mean()
    }
}

impl AddAssign<&Self> for Histogram {
    fn add_assign(&mut self, other: &Self) {
        self.0 += &other.0;
    }
}

/// A histogram in brief, as profiles, watchers and `sng bench` show it. All are 0 if it is empty.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Percentiles {
    pub mean_us: f64,
    pub p50_us: f64,
    pub p90_us: f64,
    pub p99_us: f64,
    pub p999_us: f64,
    pub max_us: f64,
}

impl From<&Histogram> for Percentiles {
    fn from(times: &Histogram) -> Self {
        let [p50_us, p90_us, p99_us, p999_us, max_us] =
            [50.0, 90.0, 99.0, 99.9, 100.0].map(|percent| times.microseconds(percent));
        Self { mean_us: times.mean().round() / 1e3, p50_us, p90_us, p99_us, p999_us, max_us }
    }
}

/// A histogram at rest: the value and count of each bucket that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution(Vec<(u64, u64)>);

impl Distribution {
    /// Adds its values to `sum`.
    pub fn add_to(&self, sum: &mut Histogram) {
        self.0.iter().for_each(|&(value, count)| sum.record(value, count));
    }

    /// Adds another's values to its own.
    pub fn merge(&mut self, other: &Self) {
        let mut sum = self.to_histogram();
        other.add_to(&mut sum);
        *self = (&sum).into();
    }

    /// Its values, ready for questions.
    pub fn to_histogram(&self) -> Histogram {
        let mut all = Histogram::default();
        self.add_to(&mut all);
        all
    }

    pub(crate) fn counts(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|bucket| bucket.1)
    }
}

impl From<&Histogram> for Distribution {
    fn from(times: &Histogram) -> Self {
        Self(
            times.buckets().map(|(time, count)| (times.0.median_equivalent(time), count)).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distribution_keeps_every_count_and_each_value_to_a_percent() {
        let mut original = Histogram::default();
        (1..=1000).for_each(|step| original.record(step * 1_000_003, 1));
        let again = Distribution::from(&original).to_histogram();
        assert_eq!(again, original);
        assert!(again.percentile(50.0).abs_diff(500_001_500) < 5_000_000);
        assert_eq!(Histogram::default().percentile(50.0), 0);
    }

    #[test]
    fn a_sample_counts_by_its_weight_and_any_numbers_fit() {
        let mut times = Histogram::default();
        times.record(100, 98);
        times.record_time(Duration::from_nanos(200), 2);
        times.record(7, 0);
        let Percentiles { p90_us, p99_us, .. } = (&times).into();
        assert_eq!((times.len(), times.min(), p90_us, p99_us), (100, 100, 0.1, 0.2));
        times.record_time(Duration::MAX, u64::MAX);
        assert!(times.max().abs_diff(LONGEST_NS) < LONGEST_NS / 100);
    }
}
