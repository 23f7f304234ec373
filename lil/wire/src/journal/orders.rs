//! Between the launcher and the home.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::standing::{Past, Standing};

/// What is asked of a module's replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It repeats its whole life, to the letter.
    Master,
    /// It repeats its whole life.
    Worker,
    /// It skips the tasks that are finished.
    Stateless,
    /// The same for a worker that has joined the run later. Its ticket says `Stateless`.
    Joiner,
}

/// A daemon's part in a run that recovers. The home and each `fah` have one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journaling {
    /// By module.
    pub roles: Vec<Role>,
    /// That of `--journal`. The home's files there are `state`, `state.new`, `floor` and `calls-*`.
    pub directory: Option<OsString>,
}

/// From the launcher to the home.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Nothing more that this module's processes do may take effect, and this attempt may enlist.
    /// [`Report::Standing`] follows once those that work on the store have ended.
    Replace {
        /// The module.
        module: u32,
        /// Its replacement's [`attempt`](crate::ticket::Recovery::attempt).
        attempt: u32,
    },
    /// Asks for the [`Report::Standing`] of a module that has exited with success. Its journals go
    /// at [`ModuleEnded`](crate::control::Order::ModuleEnded), after which a resumed run leaves it out.
    Review(u32),
    /// Asks for [`Report::Inspected`].
    Inspect,
    /// Saves the checkpoint of the last [`Report::Cut`], with this note of the launcher's.
    Seal(String),
    /// The run now has so many modules, of which the new ones are joiners.
    Admit(u32),
    /// This joiner gets no more tasks. [`Report::Dismissed`] follows once it owes nothing, unless it
    /// has ended by then.
    Dismiss(u32),
}

/// From the home to the launcher.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The answer to an order about this module.
    Standing(u32, Standing),
    /// Every worker that has journals.
    Inspected(Vec<(u32, Standing)>),
    /// This module's replacement has not done what its journal says. The text begins with a verb.
    Departed(u32, String),
    /// This module can no longer be replaced, for a reason that begins with a verb. No checkpoint
    /// is cut from then on.
    Spoiled(u32, String),
    /// The first report after `Ready` in a run with a directory: what was found there, if anything.
    Opened(Option<Resumption>),
    /// A checkpoint has been cut, and awaits [`Order::Seal`]. The one before it is on disk.
    Cut,
    /// Nothing more that this joiner does has any effect, and its journals are gone.
    Dismissed(u32, Dismissal),
    /// This joiner has ended by itself, just after a put that may have been a last message. It comes
    /// before the answer to [`Order::Review`].
    Farewell(u32),
}

/// How a joiner has left.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dismissal {
    /// A call of its has been told to end it. Otherwise it has yet to ask for a task, or is dead.
    pub was_told: bool,
    /// Why its program is unfit for joining, if it is. The text begins with a verb.
    pub complaint: Option<String>,
}

/// The checkpoint that a run goes on from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resumption {
    /// What it was sealed with.
    pub note: String,
    /// By module, the joiners last.
    pub modules: Vec<Past>,
    /// The length of each file that was being written, by its [`Receipt::file`](super::Receipt::file).
    pub files: Vec<(u32, u64)>,
}
