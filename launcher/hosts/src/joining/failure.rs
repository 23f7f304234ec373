//! How joining goes wrong for a host.

use sng_join::Refusal;

/// Why a host has not served until the run ended or it left.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The run would not have it.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Its agent did not start.
    #[error("cannot start on {0}: {1}")]
    NotStarted(String, String),
    /// It was turned away or cut off. The run recovers its tasks.
    #[error("{0} is out of the run: {1}")]
    Lost(String, String),
}
