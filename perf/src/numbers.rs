//! Arithmetic that the standard library lacks.

/// The nearest whole number that is in range.
#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
pub fn whole(value: f64) -> u64 {
    value.round() as u64
}

/// The middle value, or the mean of the middle two. Zero if there are none.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => 0.0,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_median_lies_in_the_middle() {
        assert_eq!([median([3.0, 1.0, 9.0]), median([4.0, 1.0]), median([])], [3.0, 2.5, 0.0]);
    }
}
