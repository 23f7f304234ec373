//! What a run recorded of itself, and the file that holds it.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! Times are nanoseconds. A moment counts from the start of the run.

pub mod collect;
mod file;
mod histogram;
pub mod limits;
mod log;
mod profile;

pub use file::{Error, FORMAT};
pub use histogram::{Distribution, Histogram, histogram, percentile};
pub use log::write_log;
pub use profile::{
    Calls, Host, Module, Object, ObjectKind, Profile, Recovery, Role, Run, Span, Tasks, Thread,
};
pub use sng_wire::trace::Operation;
