//! What bounds each of the daemon's queues and tables, and what happens at the bound.

use sng_wire::frame::{HEADER_BYTES, PIPE_WINDOW};
use sng_wire::limits::{NAME_BYTES, WAITING_REQUESTS};

/// Tuples in one space, which 32-bit links can tell apart. A further put is refused.
pub const TUPLES: usize = 4_000_000_000;

/// Idle patterns that one space keeps indexed. Past it, the less recently used half is forgotten,
/// and a forgotten pattern scans again at its next use.
pub const INDEXED_PATTERNS: usize = 16_384;

/// Index entries per tuple, on average, that one space keeps. Past it, patterns are forgotten too.
pub const INDEX_ENTRIES_PER_TUPLE: usize = 16;

/// Bytes in a pipe at which its writer waits. One message of any size may go beyond it.
pub const PIPE_BYTES: usize = 2 * 1024 * 1024;

/// Bytes of small messages that one receive brings.
pub const PIPE_BATCH_BYTES: usize = 256 * 1024;

/// A value up to this size is copied next to its reply's header; a larger one is sent in place.
pub const COPIED_VALUE_BYTES: usize = 1024;

/// Memory that the unsent replies of one connection may take. Past it, the connection is dropped.
pub const BACKLOG_BYTES: usize = 128 * 1024 * 1024;

// A client within its own limit is never dropped, and a full window never fills a pipe alone.
const _: () =
    assert!(WAITING_REQUESTS * (HEADER_BYTES + NAME_BYTES + COPIED_VALUE_BYTES) < BACKLOG_BYTES);
const _: () = assert!(PIPE_WINDOW < PIPE_BYTES);
