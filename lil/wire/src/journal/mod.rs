//! What workers, their spaces' homes and the launcher say to each other for `--ft`.
//!
//! Each home keeps a journal of each thread of a worker. The thread numbers its takes from 1, across
//! all homes, and a call's *place* is the number of the last take, its own included.
//! `docs/architecture.md` gives the reasons.

mod marks;
mod standing;
mod tracker;

pub use marks::{Cut, Enlist, Mark, REASON_BYTES, stamp};
use serde::{Deserialize, Serialize};
pub use standing::{Held, Named, Standing, ThreadStanding};
pub use tracker::{Told, Tracker};

/// From the launcher to a home.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Nothing more that this module's processes send may take effect.
    Fence(u32),
    /// Once every home has fenced it: prepares its journals to be replayed, and lets it in again.
    Rewind {
        /// The module.
        module: u32,
        /// The attempt that may enlist.
        attempt: u32,
        /// For each thread, the latest cut that any home knew.
        cuts: Vec<(u32, Cut)>,
    },
    /// The module has ended normally, so its journals can go.
    Retire(u32),
    /// Asks for [`Report::Inspected`].
    Inspect,
}

/// From a home to the launcher.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The answer to an order about this module.
    Standing(u32, Standing),
    /// Every module that has journals.
    Inspected(Vec<(u32, Standing)>),
    /// This module's replacement has not done what its journal says. The text begins with a verb.
    Departed(u32, String),
    /// This module's journals have been dropped, and why.
    Dropped(u32, String),
}
