//! Plans that cannot be made.

use crate::limits::{MODULES, SLOTS};

/// Why an application does not fit a pool.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlacementError {
    /// Nothing is selected, or all of it is down.
    #[error("no host is available to run on")]
    NoSlots,
    /// The pool is past `SLOTS`.
    #[error("the hosts offer more than the limit of {SLOTS} slots")]
    TooManySlots,
    /// The run is past `MODULES`.
    #[error("the run would have {0} processes; the limit is {MODULES}")]
    TooManyProcesses(usize),
    /// The hosts' caps leave too little room.
    #[error("the hosts have room for {room} workers, and the run needs {needed}")]
    NoRoom {
        /// The slave copies that fit.
        room: usize,
        /// The slave copies asked for.
        needed: usize,
    },
    /// A factor or a threshold is for a module that the application lacks.
    #[error("no module is named {name}; there are {known}")]
    UnknownModule {
        /// The name given, quoted.
        name: String,
        /// The application's modules.
        known: String,
    },
    /// A slave with several copies is at one end of a pipe.
    #[error(
        "pipe `{pipe}` takes one writer and one reader, but the slave `{slave}` runs as {copies} \
         copies; use a tuple space, or -n 1"
    )]
    SharedPipe {
        /// The pipe.
        pipe: String,
        /// The slave.
        slave: String,
        /// P.
        copies: usize,
    },
}
