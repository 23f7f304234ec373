//! Limits that both ends of a connection know.

use std::time::Duration;

/// Bytes in a tuple's name or a pattern. The classic buffer holds 128, with the NUL.
pub const NAME_BYTES: usize = 127;

/// Bytes in a tuple or a pipe message: the most that a C `int` can count.
pub const VALUE_BYTES: usize = i32::MAX as usize;

/// Requests of one connection that wait for an answer. One more is refused.
pub const WAITING_REQUESTS: usize = 65_536;

/// Bytes in an encoded ticket. Linux allows one environment variable 128 KiB.
pub const TICKET_BYTES: usize = 120 * 1024;

/// How long a connection may stay unproven before the daemon drops it.
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(5);

/// How long a peer's host may stay silent before its TCP connections fail.
pub(crate) const SILENT_HOST_TIME: Duration = Duration::from_secs(60);
