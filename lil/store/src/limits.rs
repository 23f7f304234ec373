//! The store's sizes and bounds, and what happens at each.

use std::time::Duration;

/// The version of the layout. A library that knows another uses its socket.
pub const LAYOUT: u32 = 3;

/// A value of this length or more is *large*: it has pages of its own, outside the log.
pub const LARGE_BYTES: usize = 8 * 1024;

/// Bytes in a pipe at which its writer waits. One message of any size may go beyond it.
pub const PIPE_BYTES: usize = 2 * 1024 * 1024;

/// What each message counts for besides its bytes, so that empty ones are bounded too.
pub(crate) const MESSAGE_BYTES: u64 = 64;

/// Tuples in one space, which 32-bit links can tell apart. A further put is refused.
pub const TUPLES: u64 = 1_250_000_000;

/// The highest memory limit. A page's number has 30 bits, and the region is larger than the limit.
pub const MEMORY_BYTES: u64 = 1 << 40;

/// One part in this many of the memory limit is kept for the puts of those who have taken a task.
pub const RESERVE_SHARE: u64 = 8;

/// Puts that may use that reserve after each take.
pub const RESERVED_PUTS: u8 = 64;

/// Processes that work on one store. Further ones use their sockets.
pub(crate) const MEMBERS: u32 = 16_384;

/// Calls that wait in one store. One more is refused.
pub const WAITERS: u32 = 131_072;

/// Large values that are being copied, sent or borrowed at once. A further call fails.
pub(crate) const PINS: u32 = 1 << 20;

/// Threads that journal their own calls in one store. Further ones use their sockets.
pub const TAPES: u64 = 1024;

/// What one of them may have journaled that the daemon has not collected. It then uses its socket.
pub const TAPE_BYTES: u64 = 512 * 1024;

/// The longest entry on a tape. A call that finds more goes by a socket.
pub const TAPED_BYTES: usize = 60 * 1024;

// A link carries any entry in one record.
const _: () = assert!(TAPED_BYTES <= sng_wire::link::BLOCK_BYTES);

/// The entries of the smallest ring.
pub(crate) const LEAST_ENTRIES: u64 = 256;

/// Tuples of one space whose names a status gives.
pub(crate) const NAMES_REPORTED: usize = 8;

/// Objects of which it gives any.
pub(crate) const OBJECTS_NAMED: usize = 256;

/// Patterns of one space by which gets take no lock. Others go through its ordered indexes.
pub(crate) const CURSORS: usize = 4;

/// Objects at which times are sampled. The others have no latencies.
pub const TIMED_OBJECTS: u32 = 64;

/// About so many takes are sampled at one object in a second.
pub(crate) const SAMPLES: u64 = 200;

/// How often a sleeping call looks whether its daemon lives.
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(500);

pub(crate) const PAGE_BYTES: u64 = 4096;

/// Records are written one after another into chunks of this size.
pub(crate) const CHUNK_BYTES: u64 = 64 * 1024;

// What a record leaves unused at the end of a chunk is about an eighth at most.
const _: () = assert!(LARGE_BYTES as u64 * 8 <= CHUNK_BYTES);
