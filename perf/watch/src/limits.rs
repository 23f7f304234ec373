//! What bounds the waits and the memory of watching.

use std::time::Duration;

/// How long a run and one who watches it wait for each other.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(10);

/// How long a watcher's answer waits for new counts, before it makes do with the last ones.
pub const REFRESH_TIME: Duration = Duration::from_millis(500);

/// The least time over which a rate is measured.
pub(crate) const RATE_TIME: Duration = Duration::from_millis(500);

/// Bytes in a watcher's request.
pub(crate) const REQUEST_BYTES: u64 = 64 << 10;

/// Watchers that await one run's end. A further one is refused.
pub(crate) const END_WAITERS: usize = 16;

/// Latencies, each of one object, module and measure, that a run keeps. Further ones are left out.
pub const LATENCIES: usize = 256;

/// How long one who kills a run waits for its end.
pub(crate) const KILLED_RUN_TIME: Duration = Duration::from_secs(30);
