//! Arithmetic that the standard library lacks.

/// The nearest whole number that is in range.
#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
pub fn whole(value: f64) -> u64 {
    value.round() as u64
}
