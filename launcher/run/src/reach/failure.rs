//! Why a host cannot be reached.

use std::fmt::Display;
use std::io;

/// Why `sng` does not run on a host. It displays as the cause, without the host's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The host is unknown, does not answer or refuses the login.
    #[error("{0}")]
    Down(String),
    /// The host answers, but cannot run this `sng`.
    #[error("{0}")]
    Unfit(String),
}

impl Failure {
    pub(super) fn without_agent(self, cause: impl Display) -> Self {
        self.after("no standing agent", cause)
    }

    /// Adds why the way that was tried first did not work.
    pub(super) fn after(self, way: &str, cause: impl Display) -> Self {
        match self {
            Self::Down(reason) => Self::Down(format!("{reason} (and {way}: {cause})")),
            unfit => unfit,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unfit(error.to_string())
    }
}
