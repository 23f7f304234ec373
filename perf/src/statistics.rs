//! What a few repeats of a measurement say: for `sng bench`, the tuner and the comparison alike.

use serde::Serialize;

/// A median, between its quartiles.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    /// A quarter of the values lie below it.
    pub lower: f64,
    /// Half do.
    pub median: f64,
    /// Three quarters do.
    pub upper: f64,
}

impl Spread {
    /// `None` if there are no values.
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let quartile = |which: usize| {
            let index = last * which / 4;
            match last * which % 4 {
                0 => sorted[index],
                2 => sorted[index].midpoint(sorted[index + 1]),
                quarters => {
                    sorted[index] + (sorted[index + 1] - sorted[index]) * quarters as f64 / 4.0
                }
            }
        };
        Some(Self { lower: quartile(1), median: quartile(2), upper: quartile(3) })
    }

    /// Of the ratios within each round, which drift between rounds leaves alone.
    pub fn of_ratios(ours: &[f64], theirs: &[f64]) -> Option<Self> {
        let ratios = ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs);
        Self::of(&ratios.filter(|ratio| ratio.is_finite()).collect::<Vec<_>>())
    }
}

/// The middle value, or the mean of the middle two. Zero if there are none.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Spread::of(&Vec::from_iter(values)).map_or(0.0, |spread| spread.median)
}

/// The logarithms of some values, in which noise that scales with a figure has one size.
#[derive(Clone, Copy, Debug)]
pub struct Logarithms {
    /// Their mean.
    pub mean: f64,
    /// The sum of their squared distances from it.
    pub squares: f64,
    /// One less than their number.
    pub freedom: f64,
}

impl Logarithms {
    /// `None` for fewer than two values, which show no noise.
    pub fn of(values: &[f64]) -> Option<Self> {
        let (count, logs) = (values.len() as f64, || values.iter().map(|value| value.ln()));
        let mean = logs().sum::<f64>() / count;
        let squares = logs().map(|log| (log - mean).powi(2)).sum();
        (values.len() > 1).then_some(Self { mean, squares, freedom: count - 1.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_median_lies_in_the_middle() {
        assert_eq!([median([3.0, 1.0, 9.0]), median([4.0, 1.0]), median([])], [3.0, 2.5, 0.0]);
        assert_eq!(median([1.0, 2.0, f64::INFINITY]), 2.0);
    }

    #[test]
    fn noise_in_logarithms_does_not_depend_on_the_scale() {
        let [small, large] = [[1.0, 2.0], [1e6, 2e6]].map(|it| Logarithms::of(&it).unwrap());
        assert!((small.squares - 2_f64.ln().powi(2) / 2.0).abs() < 1e-12);
        assert!((small.squares - large.squares).abs() < 1e-12);
        assert!(Logarithms::of(&[1.0]).is_none());
    }

    #[test]
    fn quartiles_interpolate_between_sorted_values() {
        let spread = |lower, median, upper| Some(Spread { lower, median, upper });
        assert_eq!(Spread::of(&[]), None);
        assert_eq!(Spread::of(&[7.0]), spread(7.0, 7.0, 7.0));
        assert_eq!(Spread::of(&[4.0, 1.0, 3.0, 2.0]), spread(1.75, 2.5, 3.25));
        assert_eq!(Spread::of(&[90.0, 1.0, 3.0, 2.0, 4.0]), spread(2.0, 3.0, 4.0));
    }

    #[test]
    fn ratios_pair_the_rounds() {
        let ratio = Spread::of_ratios(&[2.0, 10.0, 40.0], &[1.0, 20.0, 20.0]);
        assert_eq!(ratio.map(|ratio| ratio.median), Some(2.0));
        assert_eq!(Spread::of_ratios(&[1.0], &[]), None);
        assert_eq!(Spread::of_ratios(&[1.0], &[0.0]), None);
    }
}
