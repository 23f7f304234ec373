//! Tuple spaces and pipes in one region of shared memory, which modules and their daemon all work on.
//!
//! A thread calls through a [`Port`]. Its get of an oldest match is one swap in `log.rs`; everything
//! else takes the object's lock, and is a method of [`Locked`]. The daemon makes the same calls for
//! modules that have only a socket, and looks after the region through a [`Keeper`].
//! For `--batch`, a home deals from a [`Deck`], and threads on other hosts call [`Ahead`] of it.
//! For `--ft`, a thread journals its calls on a tape, which a [`TapeReader`] collects.
//! `docs/store.md` gives the rules.
//!
//! This crate is internal to Synergy, and may change in any release.

mod account;
mod ahead;
mod ask;
mod block;
mod bookmark;
mod branch;
mod chunks;
mod contents;
mod cursors;
mod deck;
mod error;
mod heap;
mod keeper;
mod latency;
mod layout;
pub mod limits;
mod loan;
mod lock;
mod locked;
mod log;
mod memory;
mod name;
mod names;
mod ordered;
pub mod pattern;
mod port;
mod reel;
mod repair;
mod runs;
mod search;
mod survey;
mod tape;
mod waiters;

pub use account::{Room, cost_of};
pub use ahead::Ahead;
pub use ask::{Ask, Form};
pub use block::Block;
pub use branch::{Hand, Outgoing};
pub use deck::{Deck, Load};
pub use error::{Error, Result};
pub use keeper::Keeper;
pub use latency::{Sampler, Stopwatch};
pub use layout::{Stage, Store};
pub use loan::{Draft, Found, Large, Loan};
pub use locked::{Locked, Value};
pub use memory::Process;
pub use port::{Fetched, Patience, Port};
pub use survey::Item;
pub use tape::{TapeReader, Taping};
pub use waiters::WaiterId;
