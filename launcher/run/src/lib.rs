//! One run: starting, supervising and ending it.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! Describe a [`Job`], make a [`Run`] of it and [execute](Run::execute) that. An [`Observer`] gets
//! the output, and a [`Handle`] controls the run from other threads. Runs share no state, so a
//! process may have several. [`Terminal`] and [`forward_signals`] make one behave as a command.

mod admission;
mod connect;
mod debugging;
mod display;
mod driver;
mod entrance;
mod handle;
mod inbox;
mod input;
mod job;
mod journal;
mod layout;
pub mod limits;
pub mod network;
mod no_kill;
mod observer;
mod outcome;
mod output;
pub mod reach;
mod run;
mod share;
mod signals;
mod stock;
mod stream;
mod supervisor;
mod tally;
mod terminal;

pub use admission::Planning;
pub use handle::Handle;
pub use input::{DIFFERS as INPUT_DIFFERS, nameless_file};
pub use job::{Job, Recovery, Transport, parse_size};
pub use journal::{Journal, JournalError};
pub use network::{Network, parse_ports};
pub use observer::{Observer, Progress};
pub use outcome::{Outcome, Verdict};
pub use run::Run;
pub use share::Share;
pub use signals::{SignalRelay, forward_signals, is_ignored};
pub use sng_agent::protocol::Stream;
pub use terminal::{Logs, Terminal};
