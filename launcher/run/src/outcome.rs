//! How a run ended.

use std::sync::Arc;
use std::time::Duration;

use sng_record::Profile;
use sng_wire::control::ObjectStatus;

/// The result of a run. Its observer has been told the reasons for any failure.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Whether the work was done.
    pub verdict: Verdict,
    /// The first reason that was given for that verdict, if any was.
    pub(crate) reason: Option<String>,
    /// From the start until no process was left.
    pub elapsed: Duration,
    /// The last known counts of each of the plan's objects, if the run got as far as a plan.
    pub objects: Vec<ObjectStatus>,
    /// The names that spare spaces were given, in order.
    pub named: Vec<String>,
    /// How many times a module was replaced.
    pub recoveries: usize,
    /// What was recorded, if the job asked for that.
    pub profile: Option<Arc<Profile>>,
}

/// Why a run ended. Of several that apply, the last listed here counts, as the likelier cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Every module succeeded, and no data was lost.
    Completed,
    /// The reader of the output went away.
    OutputClosed,
    /// A module crashed or exited with a failure status.
    ModuleFailed,
    /// A program, a daemon or an agent could not be started.
    NotStarted,
    /// A daemon or a host was lost, or data was.
    Broken,
    /// Every module was waiting, and none could ever proceed.
    Deadlocked,
    /// Its journal is another run's, or is damaged.
    Refused,
    /// The user stopped it, with the signal of this number.
    Interrupted(i32),
}

impl Verdict {
    /// Why the work was not done, in general words.
    pub(crate) fn failure(self) -> Option<&'static str> {
        Some(match self {
            Self::Completed => return None,
            Self::OutputClosed => "the reader of its output went away",
            Self::ModuleFailed => "a module failed",
            Self::NotStarted => "something could not start",
            Self::Broken => "a daemon, a host or data was lost",
            Self::Deadlocked => "its modules were deadlocked",
            Self::Refused => "its journal was refused",
            Self::Interrupted(_) => "it was interrupted",
        })
    }

    /// The exit status of `sng prun`.
    pub fn status(self) -> u8 {
        match self {
            Self::Completed => 0,
            Self::Refused => 1,
            Self::ModuleFailed => 3,
            Self::NotStarted => 4,
            Self::Broken => 5,
            Self::Deadlocked => 6,
            Self::OutputClosed => Self::Interrupted(nix::libc::SIGPIPE).status(),
            Self::Interrupted(signal) => u8::try_from(signal).unwrap_or(0) | 128,
        }
    }
}
