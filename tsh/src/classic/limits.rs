//! What bounds the stand-alone space, and what happens at each bound.

use std::time::Duration;

/// The most that the memory limit can be, which keeps the tuples few enough for 32-bit keys.
pub(super) const MEMORY_BYTES: u64 = 1 << 40;

/// Requests that wait for a call-back. One more is refused.
pub(super) const WAITERS: usize = 1_000_000;

/// Clients connected at once, if descriptors allow. One more displaces the longest silent. As many
/// call-backs may be under way, and further ones wait their turn.
pub(super) const CONNECTIONS: usize = 16_384;

/// Silence after which an unfinished request is dropped. Interactive clients connect first, and
/// then prompt their user.
pub(super) const REQUEST_TIME: Duration = Duration::from_secs(600);

/// How long a reply or a call-back may make no progress before it has failed.
pub(super) const SEND_TIME: Duration = Duration::from_secs(10);

/// How long a refused shell request stays open for its command, which would otherwise cause a reset.
pub(super) const SHELL_TIME: Duration = Duration::from_millis(200);

/// How often those times are checked while there are connections.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// How long to wait for a busy port. The kernel frees a killed server's ring, and so its port, a
/// little after the process has ended.
pub(super) const BIND_TIME: Duration = Duration::from_millis(500);

/// Bytes in each compiled form of a regular expression. A larger one is a bad pattern.
pub(super) const REGEX_BYTES: usize = 256 * 1024;

/// Patterns that stay indexed with nobody waiting on them. Past it, the least recently used is
/// forgotten, and searches again at its next use.
pub(super) const IDLE_PATTERNS: usize = 4096;

/// Bytes that those patterns may take, compiled. Past it, they are forgotten too.
pub(super) const IDLE_PATTERN_BYTES: usize = 32 * 1024 * 1024;

/// Indexed patterns that may match a tuple, on average. Past it, they are forgotten too.
pub(super) const MATCHES_PER_TUPLE: usize = 16;

/// Patterns that are watched for the hint about regular expressions. One more displaces the oldest.
pub(super) const UNMET_PATTERNS: usize = 64;

/// How often they are reviewed. A pattern that two reviews find unmet may draw the hint.
pub(super) const UNMET_TIME: Duration = Duration::from_millis(500);

// The pattern just used is never the one forgotten.
const _: () = assert!(2 * REGEX_BYTES < IDLE_PATTERN_BYTES && MATCHES_PER_TUPLE > 0);
