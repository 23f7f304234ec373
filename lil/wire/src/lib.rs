//! What Synergy's processes say to each other. `docs/protocol.md` gives the bytes that stay.
//!
//! This crate is internal to Synergy, and may change in any release.

pub mod control;
pub mod file;
pub mod frame;
pub mod handshake;
pub mod journal;
pub mod limits;
pub mod link;
pub mod net;
pub mod request;
pub mod resources;
#[cfg(feature = "seal")]
pub mod seal;
mod secret;
pub mod tasks;
pub mod ticket;

pub use secret::Secret;
