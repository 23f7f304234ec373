//! What bounds the console, and what the user sees at each bound.

use std::time::Duration;

/// Bytes in a request: a CSL file at its limit, all of it percent-encoded, and as much again for a
/// run's input. A larger one is refused.
pub const REQUEST_BYTES: usize = 6 * sng_plan::limits::FILE_BYTES;

/// Levels of folders in which files are listed.
pub const DEPTH: usize = 4;

/// Directory entries looked at for one listing, which then says that it is incomplete.
pub const ENTRIES: usize = 50_000;

/// Bytes kept of one run's output, its index included. The oldest lines go, and the page says so.
pub const OUTPUT_BYTES: usize = 200_000_000;

/// The same for all ended runs together. Of those with output, the first to end is forgotten.
pub const ENDED_OUTPUT_BYTES: usize = 2 * OUTPUT_BYTES;

// The output of the last run to end always stays.
const _: () = assert!(OUTPUT_BYTES <= ENDED_OUTPUT_BYTES);

/// Ended runs that stay in the list. They are forgotten in the order in which they ended, and those
/// without output first.
pub const ENDED_RUNS: usize = 100;

/// Lines of output in one answer: more than a screen holds.
pub const WINDOW_LINES: usize = 400;

/// Bytes shown of one line of output. The download has the rest.
pub const LINE_BYTES: usize = 2000;

/// Modules and objects in a graph that is drawn. A larger one is described in words.
pub const NODES: usize = 100;

/// Arrows in a graph that is drawn.
pub const ARROWS: usize = 150;

/// CSL files that are drawn in the list. The rest are only named there.
pub const PREVIEWS: usize = 48;

/// Boxes and arrows together in a graph that is drawn in the list.
pub const PREVIEW_PARTS: usize = 60;

/// Layouts kept, so that a live page does not compute its own again.
pub const LAYOUTS: usize = 64;

/// Processes that get a square each. Past this, each host shows only its counts.
pub const SQUARES: usize = 4096;

/// Rows in a live table. The rest are counted.
pub const ROWS: usize = 100;

/// How often to look for runs that a shell has started. A shorter one may go unseen.
pub const LOOKING_PERIOD: Duration = Duration::from_millis(500);

/// How long the hosts' states are shown before opening their page asks again.
pub const SURVEY_AGE: Duration = Duration::from_secs(60);
