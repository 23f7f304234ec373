//! `sng bench`: what a network, a kernel and Synergy itself cost each call.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! A [`Bench`] turns [`Settings`] into [`Job`]s for the launcher to run, whose modules call
//! [`probe()`]. What they report becomes [`Results`], which a [`Comparison`] sets against others.

mod bench;
mod comparison;
mod encryption;
mod job;
pub mod limits;
mod links;
mod output;
mod probe;
mod results;
#[cfg(test)]
mod samples;
mod statistics;
mod sweep;
mod tally;
mod units;

pub use bench::{Bench, Hosts};
pub use comparison::Comparison;
pub use job::{Job, Shared};
pub use output::Format;
pub use probe::probe;
pub use results::{Driver, Link, Object, ReadError, Results};
pub use sweep::{Pace, Settings};
