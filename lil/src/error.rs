//! Why a call failed.

use std::io;

use sng_wire::limits::{NAME_BYTES, VALUE_BYTES};
use sng_wire::request::TooLong;

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. The object stays usable unless its daemon is gone.
///
/// The texts are for people, and may change.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The process is not a module of a run.
    #[error("this program is not part of a run; start it with `sng prun`")]
    NoRun,
    /// The run could not be joined.
    #[error("cannot join the run: {0}")]
    Join(String),
    /// The CSL file connects no object of that name to this module.
    #[error("no object named {name:?} is connected to this module; it has: {}", known.join(", "))]
    #[non_exhaustive]
    UnknownObject {
        /// The name asked for.
        name: String,
        /// The names that the module has.
        known: Vec<String>,
    },
    /// The name is no object's, and is a prefix match for several.
    #[error("{name:?} could mean any of: {}", candidates.join(", "))]
    #[non_exhaustive]
    AmbiguousObject {
        /// The name asked for.
        name: String,
        /// The names that it matches.
        candidates: Vec<String>,
    },
    /// The name is only a prefix match for an object, or one has been used for it already, and a
    /// wrong guess could destroy or mix up data.
    #[error(
        "{name:?} cannot stand for {object:?}: {reason}; mend the name, or add a synonym to the CSL file"
    )]
    #[non_exhaustive]
    InexactName {
        /// The name asked for.
        name: String,
        /// The object's name.
        object: String,
        /// What stands in the way.
        reason: String,
    },
    /// The object is of another kind than the call needs.
    #[error("{name:?} is {found}, not {wanted}")]
    #[non_exhaustive]
    WrongKind {
        /// The object's name.
        name: String,
        /// What it is.
        found: &'static str,
        /// What the call needs.
        wanted: &'static str,
    },
    /// A tuple's name or a pattern is too long.
    #[error("the name is longer than the limit of {NAME_BYTES} bytes; use a shorter one")]
    NameTooLong,
    /// A tuple or a message is too large.
    #[error("{0} bytes is more than the limit of {VALUE_BYTES}")]
    TooLarge(usize),
    /// The oldest match is longer than the room that was offered for it. It stays in its space.
    #[error("the tuple \"{}\" has {size} bytes, and the buffer room for {room}; it stays in its space", name.escape_ascii())]
    #[non_exhaustive]
    DoesNotFit {
        /// The tuple's name.
        name: Vec<u8>,
        /// The length of its value.
        size: usize,
        /// What was offered.
        room: usize,
    },
    /// A value was taken for a type whose size or alignment it does not have.
    #[error("{size} bytes do not make a `{wanted}`; use the type that was put")]
    #[non_exhaustive]
    WrongType {
        /// The length of the value.
        size: usize,
        /// The type's name.
        wanted: &'static str,
    },
    /// No message came on a pipe in time. A call on a space says so with an empty result.
    #[error("no message came in time")]
    TimedOut,
    /// Internal: a signal ended the wait. Only the Python binding asks for that.
    #[doc(hidden)]
    #[error("the call was interrupted by a signal")]
    Interrupted,
    /// Internal: the worker has joined its run late, and is now to end.
    #[doc(hidden)]
    #[error("this worker has left the run")]
    Dismissed,
    /// A signal handler has made a call while the call that it interrupted holds a lock.
    #[error(
        "a signal handler cannot make this call while it interrupts another; set a flag there instead"
    )]
    MidCall,
    /// The process has no memory for a buffer of this size.
    #[error("cannot allocate {0} bytes")]
    NoMemory(usize),
    /// An argument makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// The daemon did not carry out the request, for this reason.
    #[error("{0}")]
    Refused(String),
    /// A file could not be opened, read, written or positioned. The text names it and the cause.
    #[error(transparent)]
    File(io::Error),
    /// A forked child used a file that its parent opened.
    #[error("the file was opened by the parent of this forked process; open it again")]
    Inherited,
    /// The connection to a daemon failed.
    #[error("lost the connection to the run: {0}")]
    Lost(io::Error),
}

impl Error {
    pub(crate) fn bad_reply() -> Self {
        Self::Lost(io::Error::new(io::ErrorKind::InvalidData, "the daemon's reply makes no sense"))
    }
}

#[doc(hidden)]
impl From<TooLong> for Error {
    fn from(part: TooLong) -> Self {
        match part {
            TooLong::Name => Self::NameTooLong,
            TooLong::Body(len) => Self::TooLarge(len),
        }
    }
}

#[doc(hidden)]
impl From<sng_store::Error> for Error {
    #[cold]
    fn from(error: sng_store::Error) -> Self {
        match error {
            sng_store::Error::Interrupted => Self::Interrupted,
            sng_store::Error::Damaged | sng_store::Error::Abandoned => {
                Self::Lost(io::Error::other(error))
            }
            error => Self::Refused(error.to_string()),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::File(error) => return error,
            Error::TimedOut => io::ErrorKind::TimedOut,
            Error::Lost(_) => io::ErrorKind::ConnectionAborted,
            _ => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}
