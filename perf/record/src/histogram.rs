//! Distributions of times.

use serde::{Deserialize, Serialize};

use crate::limits::LONGEST_NS;

/// Nanoseconds.
pub type Histogram = hdrhistogram::Histogram<u64>;

/// An empty histogram that grows as needed, and keeps values to within 1%.
pub fn histogram() -> Histogram {
    Histogram::new(2).expect("two digits are allowed")
}

pub(crate) fn record(histogram: &mut Histogram, value: u64, count: u64) {
    histogram.record_n(value.min(LONGEST_NS), count).expect("the histogram grows that far");
}

/// The value below which `percent` of the values lie, or 0 if there are none.
pub fn percentile(histogram: &Histogram, percent: f64) -> u64 {
    histogram.median_equivalent(histogram.value_at_percentile(percent))
}

/// A histogram at rest: the value and count of each bucket that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution(Vec<(u64, u64)>);

impl Distribution {
    /// Adds its values to `sum`.
    pub fn add_to(&self, sum: &mut Histogram) {
        for &(value, count) in self.0.iter().filter(|(_, count)| *count > 0) {
            if sum.record_n(value.min(LONGEST_NS), count).is_err() {
                sum.saturating_record_n(value, count);
            }
        }
    }

    /// Its values, ready for questions.
    pub fn to_histogram(&self) -> Histogram {
        let mut all = histogram();
        self.add_to(&mut all);
        all
    }

    pub(crate) fn counts(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|bucket| bucket.1)
    }
}

impl From<&Histogram> for Distribution {
    fn from(histogram: &Histogram) -> Self {
        let buckets = histogram.iter_recorded().map(|bucket| {
            (histogram.median_equivalent(bucket.value_iterated_to()), bucket.count_at_value())
        });
        Self(buckets.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distribution_keeps_every_count_and_each_value_to_a_percent() {
        let mut original = histogram();
        (1..=1000).for_each(|step| original.record(step * 1_000_003).unwrap());
        let again = Distribution::from(&original).to_histogram();
        assert_eq!(again, original);
        assert!(percentile(&again, 50.0).abs_diff(500_001_500) < 5_000_000);
        assert_eq!(percentile(&histogram(), 50.0), 0);
    }
}
