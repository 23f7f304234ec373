//! What bounds each of the daemon's queues and tables, and what happens at the bound.

use std::time::Duration;

use sng_store::limits::PIPE_BYTES;
use sng_wire::frame::{HEADER_BYTES, PIPE_WINDOW};
use sng_wire::limits::{NAME_BYTES, WAITING_REQUESTS};

/// Bytes of small messages that one receive brings.
pub(crate) const PIPE_BATCH_BYTES: usize = 256 * 1024;

/// A value up to this size is copied next to its reply's header; a larger one is sent in place.
pub(crate) const COPIED_VALUE_BYTES: usize = 1024;

/// Memory that the unsent replies of one connection may take. Past it, the connection is dropped.
pub(crate) const BACKLOG_BYTES: usize = 128 * 1024 * 1024;

/// Refused tuples that one space waits to be given again. With one more, the run fails at once.
pub(crate) const REFUSED_PUTS: usize = 16_384;

/// A module that keeps one of the store's locks for this long is named in a warning.
pub(crate) const HOLDUP_TIME: Duration = Duration::from_secs(5);

/// A read of a value this large, from another host, goes through that host's cache.
pub(crate) const SHARED_VALUE_BYTES: usize = 16 * 1024;

/// A host caches values in one part in this many of its memory limit, least recently read out first.
pub(crate) const CACHE_SHARE: usize = 4;

/// Values in that cache.
pub(crate) const CACHED_VALUES: usize = 4096;

/// The journals of `--ft` take one part in this many of the memory limit, on top of it. Past that,
/// the largest is dropped, and its worker can no longer be replaced.
pub(crate) const JOURNAL_SHARE: usize = 2;

/// Threads and children of one worker that make calls. With one more, it cannot be replaced.
pub(crate) const JOURNALED_THREADS: u32 = 4096;

// A client within its own limit is never dropped, and a full window never fills a pipe alone.
const _: () =
    assert!(WAITING_REQUESTS * (HEADER_BYTES + NAME_BYTES + COPIED_VALUE_BYTES) < BACKLOG_BYTES);
const _: () = assert!(PIPE_WINDOW < PIPE_BYTES);
// Only large values have versions.
const _: () = assert!(SHARED_VALUE_BYTES >= sng_store::limits::LARGE_BYTES);
