//! What Synergy's processes say to each other. `docs/protocol.md` gives the bytes that stay.
//!
//! This crate is internal to Synergy, and may change in any release.

pub mod block;
pub mod control;
pub mod file;
pub mod frame;
pub mod handshake;
pub mod journal;
pub mod limits;
mod memfd;
pub mod net;
pub mod page;
pub mod resources;
pub mod ring;
mod secret;
pub mod tasks;
pub mod ticket;
pub mod trace;
pub mod waiting;

pub use secret::Secret;
