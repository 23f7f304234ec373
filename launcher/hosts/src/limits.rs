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

/// Workers that have joined a run leave this long before their job's end, or halfway there if that is later.
pub(crate) const LEAVING_TIME: Duration = Duration::from_secs(120);

/// Once a run has hung up on a host that had joined it, the host's agent has this long to end.
pub(crate) const PARTING_TIME: Duration = Duration::from_secs(5);
