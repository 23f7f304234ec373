//! One host of a run: its daemons, its modules and their output.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! The launcher speaks [`protocol`] to an agent over one byte stream. That stream is also the
//! agent's lifeline: when it ends, so does every process that the agent started.

mod binaries;
mod binding;
mod cache;
mod channel;
mod daemons;
mod descendants;
mod endings;
pub mod environment;
pub mod examination;
mod facts;
mod guard;
mod host;
mod input;
mod leftovers;
pub mod limits;
mod lines;
mod modules;
mod output;
mod pinned;
mod probe;
mod programs;
pub mod protocol;
mod pulse;
mod recorder;
pub mod sealed;
mod staging;
pub mod standing;
mod stillness;
mod sys;
mod watch;

pub use binding::Cast;
pub use facts::{Facts, Interface, architecture, interfaces};
pub use guard::serve;
pub use lines::Lines;
pub use programs::locate;
pub use stillness::Stillness;
