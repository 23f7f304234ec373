//! What a module's journals say of it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A module, as its journals show it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// By number.
    pub threads: BTreeMap<u32, ThreadStanding>,
    /// Why it cannot be replaced, if so. The text begins with a verb.
    pub spoiled: Option<String>,
    /// How far it has got.
    pub past: Past,
}

/// How far one module had got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Past {
    /// It has done its work, and is not to be started.
    pub has_ended: bool,
    /// Its commits so far. A replacement goes on from the last.
    pub commits: u64,
    /// It is stateless and has finished tasks, which a replacement skips.
    pub has_skipped_tasks: bool,
    /// About how long it has computed for what a replacement repeats.
    pub replay_seconds: u64,
}

/// One thread of a module.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreadStanding {
    /// The takes, puts and clears of all its attempts, each counted once.
    pub effects: u64,
    /// How far this attempt is from having repeated them, in bytes of the journal.
    pub unreplayed: u64,
    /// The tuple that a worker is working on.
    pub held: Option<Held>,
    /// Whether it is blocked in a call.
    pub is_waiting: bool,
}

/// A tuple that a thread has taken and not put back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Held {
    /// Tells that take from the thread's others.
    pub place: u64,
    /// The tuple.
    pub tuple: Named,
}

/// A tuple, for messages.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Named {
    /// Its name.
    pub name: String,
    /// The name of its space.
    pub space: String,
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.name, self.space)
    }
}
