//! `fah`, the daemon that serves a run's file objects. `docs/file-protocol.md` describes it.
//!
//! One thread runs one sequential task for each open file. That thread never waits for a disk.
//!
//! This crate is internal to Synergy, and may change in any release.

mod accept;
mod control;
mod driver;
mod exchange;
mod file;
mod history;
mod ledger;
mod limits;
mod link;
mod mapping;
mod mode;
mod once;
mod opening;
mod outcome;
mod readiness;
mod rollback;
mod session;
mod spare;
mod state;
mod window;
mod writers;

pub use control::serve;
