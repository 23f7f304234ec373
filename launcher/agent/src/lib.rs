//! One host of a run: its daemons, its modules and their output.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! The launcher speaks [`protocol`] to an agent over one byte stream. That stream is also the
//! agent's lifeline: when it ends, so does every process that the agent started.

mod binaries;
mod binding;
mod channel;
mod daemons;
pub mod descendants;
mod dispositions;
mod endings;
pub mod environment;
pub mod examination;
mod facts;
mod gpus;
mod guard;
mod host;
mod input;
pub mod job_signals;
mod leftovers;
pub mod limits;
mod lines;
mod modules;
mod obsolete;
mod output;
mod pinned;
mod probe;
mod proc_files;
mod programs;
pub mod protocol;
mod pulse;
pub mod sealed;
mod share;
mod shares;
mod signals;
mod staging;
pub mod standing;
mod stillness;
mod sys;
mod ulimits;
mod watch;

pub use dispositions::trapped_warnings;
pub use facts::{Facts, Interface, architecture, interfaces};
pub use guard::serve;
pub use lines::Lines;
pub use obsolete::is_obsolete;
pub use programs::locate;
pub use share::{Cast, Portion};
pub use stillness::Stillness;
pub use sys::{Reaped, reap};
pub use ulimits::Ulimits;
