//! `fah`, the daemon that serves a run's file objects. `docs/file-protocol.md` describes it.
//!
//! One thread runs one sequential task for each open file. That thread never waits for a disk.
//!
//! This crate is internal to Synergy, and may change in any release.

mod accept;
mod control;
mod driver;
mod file;
mod limits;
mod link;
mod mapping;
mod mode;
mod readiness;
mod session;
mod spare;
mod state;
mod window;

pub use control::serve;
