//! What a run recorded of itself, and the file that holds it.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! Times are nanoseconds. A moment counts from the start of the run.

pub mod recorder;
mod sampler;
pub mod trace;

pub use trace::Operation;

#[cfg(feature = "profile")]
pub mod collect;
#[cfg(feature = "profile")]
mod file;
#[cfg(feature = "profile")]
mod histogram;
#[cfg(feature = "profile")]
pub mod host;
#[cfg(feature = "profile")]
pub mod limits;
#[cfg(feature = "profile")]
mod log;
#[cfg(feature = "profile")]
mod profile;

#[cfg(feature = "profile")]
pub use file::{Error, FORMAT, OpenError};
#[cfg(feature = "profile")]
pub use histogram::{Distribution, Histogram, Percentiles};
#[cfg(feature = "profile")]
pub use log::write_log;
#[cfg(feature = "profile")]
pub use profile::{
    Calls, Host, Module, Object, ObjectKind, Profile, Recovery, Role, Run, Span, Tasks, Thread,
};
