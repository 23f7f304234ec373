//! What bounds the commands that visit hosts.

use std::time::Duration;

/// Hosts that a command such as `cds` visits at once.
pub const HOSTS_AT_ONCE: usize = 64;

/// The same for `doctor`, which makes a run for each.
pub const TRIALS_AT_ONCE: usize = 16;

/// How long such a run may take, with the sending of its program.
pub const TRIAL_TIME: Duration = Duration::from_secs(120);

/// The least limit on open files, or on processes, of which `doctor` does not warn.
pub const AMPLE_LIMIT: u64 = 1024;

/// How long a scheduler may take to say when a job ends. After that, the end is unknown.
pub const QUERY_TIME: Duration = Duration::from_secs(10);

/// Bytes of its answer that are read.
pub const ANSWER_BYTES: u64 = 4 << 20;
