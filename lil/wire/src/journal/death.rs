//! How an attempt of a module has ended, as the launcher saw it.

use serde::{Deserialize, Serialize};

/// How and where a module died.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Death {
    /// The rest of a sentence about it.
    pub how: String,
    /// What the run calls its host.
    pub host: String,
    /// What is to blame.
    pub cause: Cause,
}

/// What is to blame for a death.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A signal of its own making, or a status of failure.
    Crash,
    /// A signal that usually comes from outside.
    Kill,
    /// `--task-timeout`.
    Timeout,
    /// Its host was lost.
    LostHost,
}
