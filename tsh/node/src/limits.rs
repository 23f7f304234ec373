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

/// What a thread's journal keeps in memory. With more, all of that goes to disk.
pub(crate) const JOURNAL_BYTES: usize = 256 * 1024;

/// The same for a stateless worker's, most of which is dropped again with its task.
pub(crate) const TASK_BYTES: usize = 4 * 1024 * 1024;

/// Threads and children of one module that make calls. With one more, it cannot be replaced.
pub(crate) const JOURNALED_THREADS: usize = 4096;

/// What a replacement is sent of its journal at a time.
pub(crate) const EXCERPT_BYTES: usize = 256 * 1024;

/// A value this large is journaled once for all who read it, while it is among the last so many.
/// Such values share files of about that size.
pub(crate) const SHARED_READ_BYTES: usize = 64 * 1024;
pub(crate) const SHARED_READS: usize = 16;
pub(crate) const SHARED_READS_BYTES: u64 = 16 * 1024 * 1024;

/// The time between checkpoints. With the time to write one, it bounds the work that a kill loses.
pub(crate) const CHECKPOINT_TIME: Duration = Duration::from_millis(400);

/// How often the daemon looks whether one is on disk.
pub(crate) const SAVING_TIME: Duration = Duration::from_millis(2);

/// The file of checkpoints is written anew once it has this much more than twice what they need.
pub(crate) const STALE_BYTES: u64 = 4 * 1024 * 1024;

/// Bytes that one connection may have on a link in each direction, before the other side has
/// delivered them. Its sender then waits. It covers 1 ms at 10 Gbit/s.
pub(crate) const CHANNEL_BYTES: usize = 2 * 1024 * 1024;

/// The longest time between two signs of life on a link.
pub(crate) const PING_TIME: Duration = Duration::from_secs(1);

/// A link that breaks is reported after this long. If a daemon has died, its agent says so first.
pub(crate) const REPORT_TIME: Duration = Duration::from_millis(200);

/// The connections that it has carried for this host's modules are closed after this long. Under
/// `--ft` that ends a worker, and the run should know the cause by then.
pub(crate) const HANG_UP_TIME: Duration = Duration::from_secs(1);

/// For `--batch`: the puts that other hosts may make without asking take one part in this many of
/// the memory limit, and so do the tuples that are dealt to them.
pub(crate) const BATCH_SHARE: u64 = 32;

/// The most of either for one host. Past it, a put waits for its answer, and nothing more is dealt.
pub(crate) const BATCH_BYTES: u64 = 16 * 1024 * 1024;

/// Of puts that are all small, a host has credit for about so many. Its other calls queue behind
/// them, so more would hold those up for more than a few milliseconds.
pub(crate) const LOGGED_PUTS: u64 = 32_768;

/// Tuples gather for this long before they are sent, unless so many have come or somebody waits.
pub(crate) const GATHER_TIME: Duration = Duration::from_micros(200);
pub(crate) const GATHERED_TUPLES: u64 = 2048;

/// While puts keep coming, a sleeping daemon looks for them this often, so that none must wake it.
pub(crate) const LINGER_TIME: Duration = Duration::from_micros(500);

/// A host is dealt about twice what it takes in this time and two round trips.
pub(crate) const DEAL_TIME: Duration = Duration::from_millis(8);

/// A get waits this long for dealt tuples to be taken, or for more to come, before they are recalled.
pub(crate) const RECALL_TIME: Duration = Duration::from_micros(500);

/// The longest pause in dealing, after recalls that have brought back more than was taken.
pub(crate) const DEAL_PAUSE: Duration = Duration::from_millis(64);

/// After so many gets that the names have kept from being dealt, the user is told.
pub(crate) const UNDEALT_GETS: u64 = 10_000;

/// A joiner that holds tasks for which it has put nothing is dismissed once it has waited this long for more.
pub(crate) const STARVING_TIME: Duration = Duration::from_millis(250);

/// After so many tries for a joiner that the names have defeated, the user is told.
pub(crate) const DEFEATED_GETS: u64 = 128;

/// While joiners wait, their space is looked at after pauses that grow from the one to the other. Takes
/// in shared memory can open it to them, and announce nothing.
pub(crate) const JOINER_PAUSES: [Duration; 2] =
    [Duration::from_micros(250), Duration::from_millis(8)];

// A client within its own limit is never dropped, and a full window never fills a pipe alone.
const _: () =
    assert!(WAITING_REQUESTS * (HEADER_BYTES + NAME_BYTES + COPIED_VALUE_BYTES) < BACKLOG_BYTES);
const _: () = assert!(PIPE_WINDOW < PIPE_BYTES);
// Only large values have versions.
const _: () = assert!(SHARED_VALUE_BYTES >= sng_store::limits::LARGE_BYTES);
