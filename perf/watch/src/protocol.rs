//! What a run and one who watches it say to each other.

use nix::unistd::geteuid;
use serde::{Deserialize, Serialize};

use crate::snapshot::{Snapshot, Summary};

/// What a user can do to a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    /// Stop the modules on all hosts.
    Suspend,
    /// Let them go on.
    Resume,
    /// End the run, as SIGTERM would.
    Kill,
    /// Send SIGKILL to the process of this name.
    KillProcess(String),
}

/// One line of JSON from a client. The run sends one [`Answer`] back, and closes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// The run in brief.
    Summary,
    /// The run in full.
    Snapshot,
    /// Answered once the daemons have given new counts.
    Refresh,
    /// An order.
    Control(Control),
    /// Answered with the run's last snapshot, unless it is refused at once.
    End,
}

/// What a run says to a [`Request`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The run in brief.
    Summary(Box<Summary>),
    /// The run in full.
    Snapshot(Box<Snapshot>),
    /// It has obeyed.
    Done,
    /// It will not, for this reason.
    Refused(String),
}

/// What the socket of each of this user's runs is called, less the run's id.
pub fn name_prefix() -> String {
    format!("sng-run-{}-", geteuid())
}
