//! The sizes and times that both event loops go by.

use std::time::Duration;

/// A body that lacks this many bytes is received in place, not through a shared buffer.
pub(super) const IN_PLACE_BYTES: usize = 16 * 1024;

/// Chunks in one send.
pub(super) const SEND_CHUNKS: usize = 256;

/// How long to leave a listener alone after accepting failed, as it does without descriptors.
pub(super) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How long connecting to a daemon of this host may wait for room in its queue.
pub(super) const QUEUE_TIME: Duration = Duration::from_secs(1);
