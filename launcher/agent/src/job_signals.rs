//! The signals that a job may be sent, by what they mean.

use nix::sys::signal::{SigSet, Signal};

/// Those that ask a run to stop.
pub const STOPS: [Signal; 4] = [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGQUIT];

/// Those that are meant for the modules, and end nothing.
pub const WARNINGS: [Signal; 4] =
    [Signal::SIGUSR1, Signal::SIGUSR2, Signal::SIGXCPU, Signal::SIGURG];

/// Those that the launcher is told of. Slurm announces a suspension with SIGTSTP.
pub(crate) fn reported() -> SigSet {
    STOPS.into_iter().chain(WARNINGS).chain([Signal::SIGTSTP, Signal::SIGCONT]).collect()
}
