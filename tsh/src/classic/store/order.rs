//! How the indexes name a tuple, and order it.

use std::cmp::Reverse;

pub(super) type Key = u32;

/// The least is served first: priority, position, and which tuple that is.
pub(super) type Rank = (Reverse<u16>, u64, Key);
