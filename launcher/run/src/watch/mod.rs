//! Finding, inspecting and controlling the user's runs on this machine, from any process.
//!
//! Each run listens on an abstract Unix socket, which the kernel lists and removes. Anyone can
//! bind or connect to such a name, so each side checks which user the other is.

mod client;
mod farewell;
mod server;
mod snapshot;

use std::os::unix::net::UnixStream;

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::{Pid, geteuid};
use serde::{Deserialize, Serialize};

pub use client::{Control, await_end, control, inspect, list};
pub(crate) use server::{Listing, answer_early};
pub use snapshot::{
    Blocked, Latency, Measure, Object, ObjectKind, Process, ProcessState, Purpose, Rates, Recovery,
    RunEnding, RunState, Snapshot, Summary, Wait,
};

/// One line of JSON from a client. The run sends one [`Answer`] back, and closes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Summary,
    Snapshot,
    /// Answered once the daemons have given new counts.
    Refresh,
    Control(Control),
    /// Answered by the run's [`farewell`], unless it is refused at once.
    End,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Summary(Box<Summary>),
    Snapshot(Box<Snapshot>),
    Done,
    Refused(String),
}

/// What the socket of each of this user's runs is called, less the run's id.
fn name_prefix() -> String {
    format!("sng-run-{}-", geteuid())
}

/// The process at the other end, if it is this user's. Its id is 0 if we cannot see it.
pub(crate) fn own_peer(stream: &UnixStream) -> Option<Pid> {
    let peer = getsockopt(stream, PeerCredentials).ok()?;
    (peer.uid() == geteuid().as_raw()).then(|| Pid::from_raw(peer.pid()))
}

/// The letter by which `ps` shows the state of a process, if it exists.
pub(crate) fn state_of(pid: Pid) -> Option<char> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.chars().next()
}
