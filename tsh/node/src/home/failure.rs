//! Why a request is not carried out, or not yet.

use sng_store::Error;

use crate::dealer::Need;

pub(super) type Result<T> = std::result::Result<T, Failure>;

pub(super) enum Failure {
    /// A module has the lock. The request has changed nothing.
    Busy,
    /// It depends on tuples that are dealt, and has changed nothing.
    Dealt(Need),
    /// It is a joiner's get, which waits until there is a task to spare.
    Parked,
    /// It must wait for memory.
    Full,
    /// In words for the user.
    Refused(String),
    Damaged,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Busy => Self::Busy,
            Error::Dealt => Self::Dealt(Need::Recall),
            Error::Damaged => Self::Damaged,
            error => Self::Refused(error.to_string()),
        }
    }
}

impl From<String> for Failure {
    fn from(reason: String) -> Self {
        Self::Refused(reason)
    }
}

impl From<&str> for Failure {
    fn from(reason: &str) -> Self {
        Self::Refused(reason.into())
    }
}
