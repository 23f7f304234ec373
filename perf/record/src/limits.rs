//! What bounds a profile.

/// The most that a profile may unpack to. A larger one is refused.
pub const UNPACKED_BYTES: u64 = 512 << 20;

/// The longest time that a profile may state, about 36 years. Longer ones are cut to it.
pub const LONGEST_NS: u64 = 1 << 60;

/// The most that all of a profile's counts may add up to, so that no sum of them overflows.
pub(crate) const TOTAL_COUNT: u64 = 1 << 62;
