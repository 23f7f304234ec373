//! Sizes and times. `docs/map.md` gives those that a user can meet.

use std::time::Duration;

/// The longest item, which is the longest argument that Linux takes. Input ends at a longer one.
pub const ITEM_BYTES: usize = (128 << 10) - 1;

/// The words of the command, which are among the modules' arguments.
pub const COMMAND_WORDS: usize = 250;
const _: () = assert!(COMMAND_WORDS + 4 <= sng_plan::limits::ARGUMENTS);

/// The most items in a chunk.
pub const CHUNK_ITEMS: usize = 1024;

/// How much input the feeder holds, and so the most in a chunk. It may hold one read more.
pub const BUFFERED_BYTES: usize = 256 << 10;

/// The chunks that are out for each worker.
pub const CHUNKS_PER_WORKER: usize = 2;

/// Chunks last this many times as long as the sizer would have them, so 50 ms at least. It cannot see
/// the commits and the printing, which take about half a millisecond for each.
pub const CHUNK_STRETCH: f64 = 5.0;

/// After this, a worker reports what it has done of a chunk, and hands back what it has not begun.
pub const CHUNK_TIME: Duration = Duration::from_millis(250);

/// An item fails when its worker has died this often while it ran.
pub const DEATHS: u32 = 5;

/// A worker that holds this much output sends it on.
pub const REPORT_BYTES: usize = 512 << 10;

/// The collector commits when it has passed on this much, which bounds its journal.
pub const COMMIT_BYTES: usize = 1 << 20;

/// Between SIGTERM and SIGKILL, for a command that has run out of time.
pub const KILL_TIME: Duration = Duration::from_secs(1);

/// The memory for output that waits for its turn. The rest waits on disk.
pub const HELD_BYTES: usize = 1 << 20;

/// How far input is read ahead, on disk, to count it for the progress bar.
pub const COUNTED_BYTES: u64 = 1 << 30;

/// The failed items that are named at the end. The rest are counted.
pub const FAILURES_LISTED: usize = 20;

/// Between two lines of progress where there is no terminal.
pub const PROGRESS_TIME: Duration = Duration::from_secs(10);

/// One read of a pipe or a file.
pub const READ_BYTES: usize = 64 << 10;
