//! The daemon's bounds. Those that clients know too are in `sng_wire`.

use std::time::Duration;

/// Pool threads that one file object may occupy, so that a hung disk leaves the rest to others.
pub(crate) const THREADS_PER_FILE: usize = 4;

/// How much of a file is mapped at a time for a long read. A reader has up to two such windows.
pub(crate) const WINDOW_BYTES: usize = 8 << 20;

/// Room for the ring's completions. The kernel queues any excess.
pub(crate) const COMPLETIONS: u32 = 2048;

/// The least room offered to a receive.
pub(crate) const RECEIVE_BYTES: usize = 1024;

/// The pause before another try at what has no event: a free descriptor, or a FIFO's reader.
pub(crate) const RETRY_TIME: Duration = Duration::from_millis(20);

/// How often a task that waits for a FIFO or a terminal checks that its client still exists.
pub(crate) const HANG_UP_TIME: Duration = Duration::from_millis(200);

/// After a module has ended, how long its remaining writes may make no progress.
pub(crate) const FINISH_TIME: Duration = Duration::from_secs(10);
