//! What bounds the launcher's waits and messages.

use std::time::Duration;

/// How long a module that is asked to end, or a process that one leaves behind, has by default.
pub const GRACE_TIME: Duration = Duration::from_secs(10);

/// From the kill until an interrupted run gives up its remaining output and hangs up on its agents.
pub(crate) const INTERRUPTED_TIME: Duration = Duration::from_secs(2);

/// From the kill until a failed run hangs up on agents whose modules have still not ended.
pub(crate) const KILL_TIME: Duration = Duration::from_secs(20);

/// From hanging up until the launcher no longer waits for its agents.
pub(crate) const HANG_UP_TIME: Duration = Duration::from_secs(10);

/// How long a run that has ended keeps its links for `fah`, which itself gives a far module 10 s.
pub(crate) const DRAIN_TIME: Duration = Duration::from_secs(15);

/// So long past a deadline, the launcher takes it that its whole job was frozen.
pub(crate) const FROZEN_TIME: Duration = Duration::from_secs(2);

/// How long a run must last before it spends a Slurm step on listening for signals.
pub(crate) const SENTINEL_TIME: Duration = Duration::from_secs(1);

/// Between two looks at the daemons' counters.
pub(crate) const STATUS_TIME: Duration = Duration::from_secs(1);

/// The least time for which a run must have stood still to be deadlocked, or out of memory.
pub(crate) const DEADLOCK_TIME: Duration = Duration::from_millis(1500);

/// How long all modules must be blocked, with no counter moving, before a warning.
pub(crate) const STALL_TIME: Duration = Duration::from_secs(5);

/// The same, when some are not blocked but have never joined. They may just be slow to.
pub(crate) const JOIN_TIME: Duration = Duration::from_secs(10);

/// Deaths of a module at one point that fail a run with `--ft`, by default.
pub const CRASHES: u16 = 5;

/// So many times more are borne of SIGKILL and SIGTERM, while the worker has no task to blame.
pub(crate) const PATIENCE_WITH_KILLS: usize = 10;

/// The pause before the second restart in a row that has made no progress. It doubles each time.
pub(crate) const BACKOFF_TIME: Duration = Duration::from_millis(25);

/// The longest such pause.
pub(crate) const LONGEST_BACKOFF: Duration = Duration::from_secs(2);

/// Kills in a row on one host, with no progress, after which a module moves to another.
pub(crate) const KILLS_ON_A_HOST: u32 = 3;

/// The least time for which a dead module's processes are waited for, however short `--grace` is.
pub(crate) const FENCING_TIME: Duration = Duration::from_secs(5);

/// The length of a replay, in seconds, from which the user is told of it.
pub(crate) const LONG_REPLAY_SECONDS: u64 = 5;

/// A stream's latest lines that a replacement's are compared with. Older ones are only counted.
pub(crate) const COMPARED_LINES: usize = 1024;

/// Bytes that count as a line there, if no line end comes sooner.
pub(crate) const COMPARED_BYTES: usize = 64 << 10;

/// Pieces of output that wait to be written to a journal. Past it, the launcher waits for the disk.
pub(crate) const JOURNAL_QUEUE: usize = 1024;

/// Bytes in a journal's file `run`. A longer one counts as damaged.
pub(crate) const RUN_FILE_BYTES: u64 = 1 << 30;

/// Bytes of a batch script that are searched for `--no-kill`.
pub(crate) const SCRIPT_BYTES: u64 = 64 << 10;

/// Failures reported one by one. The rest are counted.
pub(crate) const FAILURES_SHOWN: usize = 8;

/// Daemons' warnings shown in one run. The rest are dropped.
pub(crate) const WARNINGS_SHOWN: usize = 32;

/// Names or waits listed in one message. The rest are counted.
pub(crate) const ITEMS_LISTED: usize = 8;

/// Bytes kept of what an agent, or the command that starts it, last wrote to standard error.
pub(crate) const COMPLAINT_BYTES: usize = 2048;

/// Lines of that which are quoted.
pub(crate) const COMPLAINT_LINES: usize = 3;

/// Watchers that wait for new counts. Those that pile up behind a silent host have long given up.
pub(crate) const REFRESH_WAITERS: usize = 64;

/// The latest recoveries that a watcher is shown. The rest are counted.
pub(crate) const RECOVERIES_SHOWN: usize = 100;

/// How long another host may be silent during a login, by default, before it counts as down.
pub const HOST_TIME: Duration = Duration::from_secs(20);

/// The same once its agent runs, before it counts as lost. With [`LOGOUT_TIME`] for its connection
/// to end, that is known within 15 s.
pub(crate) const LOST_TIME: Duration = Duration::from_secs(12);

/// How long ssh or `srun` gets to exit once its work is over, and again once it is told to.
pub(crate) const LOGOUT_TIME: Duration = Duration::from_secs(2);

/// The default size of a host's cache of programs. Those in use are kept even past it.
pub(crate) const CACHE_BYTES: u64 = 512 << 20;

/// Open files that the launcher needs for each other host, while it starts the connection.
pub(crate) const DESCRIPTORS_PER_HOST: u64 = 8;

/// Further logins that are tried when an ssh server hangs up at once.
pub(crate) const LOGIN_RETRIES: u32 = 6;

/// The least pause before the first of them. It doubles each time.
pub(crate) const LOGIN_PAUSE: Duration = Duration::from_millis(100);

/// Modules in a debug run, each of which has files, sockets and threads of its own.
pub(crate) const DEBUG_MODULES: usize = 256;

/// Between two looks at whether a module that was started by hand, and has hung up, has ended.
pub(crate) const DEBUG_POLL_TIME: Duration = Duration::from_millis(50);

/// How long a connection to a standing agent may take, before a run turns to ssh. Only a host that
/// is down, or a firewall, takes so long to say that there is none.
pub(crate) const STANDING_TIME: Duration = Duration::from_millis(250);

/// The same for the commands whose business the agents are.
pub const FINDING_TIME: Duration = Duration::from_secs(3);

/// The workers that have joined a run and are still there.
pub const JOINERS_AT_ONCE: usize = 4096;

/// Those that ever join one. Each keeps its place in the run's tables.
pub(crate) const JOINERS: usize = 32_768;

/// How long a host that has joined may take none of its orders' bytes, or the launcher none of its reports'.
pub const JOINED_WRITE_TIME: Duration = Duration::from_secs(60);
