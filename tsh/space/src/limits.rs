//! What bounds each of the daemon's queues and tables, and what happens at the bound.

use std::time::Duration;

use sng_wire::frame::{HEADER_BYTES, PIPE_WINDOW};
use sng_wire::limits::{NAME_BYTES, WAITING_REQUESTS};

/// Tuples in one space, which 32-bit links can tell apart. A further put is refused.
pub(crate) const TUPLES: usize = 4_000_000_000;

/// Idle patterns that one space keeps indexed. Past it, the less recently used half is forgotten,
/// and a forgotten pattern scans again at its next use.
pub(crate) const INDEXED_PATTERNS: usize = 16_384;

/// Index entries per tuple, on average, that one space keeps. Past it, patterns are forgotten too.
pub(crate) const INDEX_ENTRIES_PER_TUPLE: usize = 16;

/// Bytes in a pipe at which its writer waits. One message of any size may go beyond it.
pub(crate) const PIPE_BYTES: usize = 2 * 1024 * 1024;

/// Bytes of small messages that one receive brings.
pub(crate) const PIPE_BATCH_BYTES: usize = 256 * 1024;

/// A value up to this size is copied next to its reply's header; a larger one is sent in place.
pub(crate) const COPIED_VALUE_BYTES: usize = 1024;

/// Memory that the unsent replies of one connection may take. Past it, the connection is dropped.
pub(crate) const BACKLOG_BYTES: usize = 128 * 1024 * 1024;

/// One part in this many of the memory limit is kept for the puts of those who have taken a task.
pub(crate) const RESERVE_SHARE: usize = 8;

/// Refused tuples that one space waits to be given again. With one more, the run fails at once.
pub(crate) const REFUSED_PUTS: usize = 16_384;

/// Puts that may use that reserve after each take.
pub(crate) const RESERVED_PUTS: u8 = 64;

/// A client is dealt about as many tuples as it takes in this time.
pub(crate) const DEAL_HORIZON: Duration = Duration::from_millis(4);

/// Tuples that one client is dealt at most.
pub(crate) const DEALT_TUPLES: usize = 1024;

/// A larger tuple is never dealt ahead of time.
pub(crate) const DEALT_TUPLE_BYTES: usize = 32 * 1024;

/// Patterns that one space stays ready to deal by, though nobody is using them.
pub(crate) const IDLE_TABLES: usize = 16;

/// Rings of one daemon, each of which is a mapping. Further clients use their sockets.
pub(crate) const RINGS: usize = 16_384;

/// A ring that has been quiet for this long is no longer polled.
pub(crate) const RING_IDLE_TIME: Duration = Duration::from_millis(5);

/// Bytes of one module that a relay's link carries each way before the other end must take them.
pub(crate) const CHANNEL_WINDOW: u64 = 1024 * 1024;

/// A read of a value this large, from another host, goes through that host's cache.
pub(crate) const SHARED_VALUE_BYTES: usize = 16 * 1024;

/// A relay caches values in one part in this many of its memory limit, least recently read out first.
pub(crate) const CACHE_SHARE: usize = 4;

/// Values in that cache.
pub(crate) const CACHED_VALUES: usize = 4096;

/// Blocks of one daemon, each of which is a descriptor and a mapping. Further values are copied.
pub(crate) const BLOCKS: usize = 4096;

/// Nor do blocks take more than one part in this many of the daemon's descriptors.
pub(crate) const DESCRIPTOR_SHARE: u64 = 4;

/// Blocks that are being filled take at most one part in this many of the memory limit.
pub(crate) const RESERVATION_SHARE: usize = 4;

/// Tuples of one space whose names a status gives.
pub(crate) const NAMES_REPORTED: usize = 8;

/// Objects of which it gives any.
pub(crate) const OBJECTS_NAMED: usize = 256;

/// Objects of one daemon at which times are sampled. The others have no latencies.
pub(crate) const TIMED_OBJECTS: usize = 64;

/// About so many times of one kind are sampled at one object in a second.
pub(crate) const SAMPLES: u32 = 200;

/// The journals of `--ft` take one part in this many of the memory limit, on top of it. Past that,
/// the largest is dropped, and its worker can no longer be replaced.
pub(crate) const JOURNAL_SHARE: usize = 2;

/// Threads and children of one worker that make calls. With one more, it cannot be replaced.
pub(crate) const JOURNALED_THREADS: u32 = 4096;

const _: () = assert!(DEALT_TUPLE_BYTES < sng_wire::block::BLOCK_BYTES);
const _: () = assert!(2 * (HEADER_BYTES + DEALT_TUPLE_BYTES) <= sng_wire::ring::LANE_BYTES);

// A client within its own limit is never dropped, and a full window never fills a pipe alone.
const _: () =
    assert!(WAITING_REQUESTS * (HEADER_BYTES + NAME_BYTES + COPIED_VALUE_BYTES) < BACKLOG_BYTES);
const _: () = assert!(PIPE_WINDOW < PIPE_BYTES);
