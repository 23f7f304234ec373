//! What a few repeats say.

use sng_perf::statistics::{Logarithms, median};

use crate::results::Verdict;

/// Student's t for two-sided 99% confidence, from so many degrees of freedom on.
const CRITICAL_T: [(f64, f64); 11] = [
    (30.0, 2.75),
    (20.0, 2.85),
    (14.0, 2.98),
    (10.0, 3.17),
    (8.0, 3.36),
    (7.0, 3.50),
    (6.0, 3.71),
    (5.0, 4.03),
    (4.0, 4.60),
    (3.0, 5.84),
    (0.0, 9.92),
];

/// The fewest values on each side that [`judge`] goes by, which leaves two degrees of freedom.
pub(crate) const FEWEST_REPEATS: usize = 3;

/// A smaller change counts as noise however steady the repeats, since hosts drift between runs.
const LEAST_PERCENT: f64 = 5.0;

/// Half the range, as a percentage of the median.
pub(crate) fn spread(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let range = values.clone().fold(0.0, f64::max) - values.clone().fold(f64::MAX, f64::min);
    match median(values) {
        middle if middle > 0.0 => 50.0 * range / middle,
        _ => 0.0,
    }
}

/// By how much the median has grown.
pub(crate) fn percent_change(old: &[f64], new: &[f64]) -> f64 {
    100.0 * (median(new.iter().copied()) / median(old.iter().copied()) - 1.0)
}

/// Whether the repeats of a figure have changed by more than noise, and which way.
pub(crate) fn judge(old: &[f64], new: &[f64], more_is_better: bool) -> Verdict {
    let percent = percent_change(old, new);
    match differ(old, new) {
        None => Verdict::TooFewRepeats,
        Some(true) if percent.abs() >= LEAST_PERCENT => {
            if (percent > 0.0) == more_is_better {
                Verdict::Better
            } else {
                Verdict::Worse
            }
        }
        Some(_) => Verdict::Noise,
    }
}

/// Welch's test on the logarithms, since noise scales with the figure. `None` for too few values.
fn differ(a: &[f64], b: &[f64]) -> Option<bool> {
    let summary = |values: &[f64]| {
        let Logarithms { mean, squares, freedom } = Logarithms::of(values)?;
        let error = squares / freedom / (freedom + 1.0);
        (values.len() >= FEWEST_REPEATS).then_some((mean, error, error * error / freedom))
    };
    let ((mean_a, error_a, weight_a), (mean_b, error_b, weight_b)) = (summary(a)?, summary(b)?);
    let error = error_a + error_b;
    let freedom = error * error / (weight_a + weight_b);
    let critical = CRITICAL_T.iter().find(|row| freedom + 1e-9 >= row.0).map_or(0.0, |row| row.1);
    Some((mean_a - mean_b).abs() > critical * error.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_is_half_the_range() {
        assert_eq!(spread([9.0, 10.0, 13.0].into_iter()), 20.0);
    }

    #[test]
    fn noise_is_seldom_taken_for_a_change_and_a_change_is_found() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = |scale: f64| [(); 5].map(|()| scale * (1.0 + 0.2 * random.f64()));
        let mut found =
            |scale| (0..1000).filter(|_| differ(&draw(1.0), &draw(scale)).unwrap()).count();
        assert!(found(1.0) < 20);
        assert!(found(1.3) > 980);
        assert_eq!(differ(&[1.0; 3], &[1.0; 3]), Some(false));
        assert_eq!(differ(&[1.0; 2], &[9.0; 5]), None);
    }
}
