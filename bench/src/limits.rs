//! What a measurement may ask for. `docs/bench.md` states each of these.

use std::time::Duration;

/// The largest payload.
pub const PAYLOAD_BYTES: u64 = 64 << 20;

/// The most calls that a client sends together. The small halves of a batch must fit in a socket's
/// buffer, or both ends would wait to write.
pub const DEPTH: u64 = 1024;

/// The most clients. The home's ticket names two pipes for each.
pub const CLIENTS: u64 = 512;

/// The most bytes in one client's batch: half of the replies that `tsh` holds for a connection.
pub(crate) const BATCH_BYTES: u64 = 64 << 20;

/// The most bytes in the batches of all clients, which the home must hold.
pub(crate) const IN_FLIGHT_BYTES: u64 = 1 << 30;

/// The most calls a second that a fixed rate may ask for.
pub const RATE: u64 = 100_000_000;

/// The most repeats.
pub const REPEATS: u32 = 1000;

/// The shortest and the longest repeat of one measurement.
pub const DURATION: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(1)..=Duration::from_secs(86_400);

/// The most measurements in one sweep, for each driver and transport.
pub(crate) const POINTS: usize = 50_000;

/// The largest result that is read back.
pub(crate) const RESULT_BYTES: u64 = 256 << 20;
