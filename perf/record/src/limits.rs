//! What bounds a profile.

use std::time::Duration;

/// The spans of one thread's timeline. Past it, short ones are joined.
pub(crate) const THREAD_SPANS: usize = 1024;

/// The spans of all threads together, unless that leaves one fewer than [`LEAST_SPANS`].
pub const SPANS: usize = 200_000;

/// The spans that a thread may have, however many threads there are.
pub const LEAST_SPANS: usize = 8;

/// A host's combinations of operation, object and size. Further ones do not name their object.
pub(crate) const KINDS_OF_CALL: usize = 1024;

/// The threads that one host records at a time. Further ones run unrecorded, with a warning.
pub const THREADS: usize = 16_384;

/// How often a host reads its threads' events.
pub const READ_TIME: Duration = Duration::from_millis(20);

/// The most that a profile may unpack to. A larger one is refused.
pub(crate) const UNPACKED_BYTES: u64 = 512 << 20;

/// The longest time that a profile may state, about 36 years. Longer ones are cut to it.
pub const LONGEST_NS: u64 = 1 << 60;

/// The most that all of a profile's counts may add up to, so that no sum of them overflows.
pub(crate) const TOTAL_COUNT: u64 = 1 << 62;

/// Recoveries of one module that a profile marks. Later ones are left out.
pub const RECOVERIES: usize = 256;
