//! `sng bench`: what a network, a kernel and Synergy itself cost each call.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! A [`Sweep`] turns [`Settings`] into runs on a [`Site`], whose modules call [`probe()`].
//! What they report becomes [`Results`], which a [`Comparison`] sets against others.

mod bench;
mod comparison;
mod encryption;
mod job;
mod launcher;
pub mod limits;
mod links;
mod output;
mod probe;
mod results;
mod running;
#[cfg(test)]
mod samples;
mod site;
mod statistics;
mod sweep;
mod tally;
mod units;

pub use bench::Bench;
pub use comparison::Comparison;
pub use launcher::Say;
pub use output::{Destinations, Format};
pub use probe::probe;
pub use results::{Driver, Link, Object, ReadError, Results, measured_link};
pub use running::{Sweep, Swept};
pub use site::{Ends, Reach, Site};
pub use sweep::{Pace, Settings};
