//! Standing agents: a way into a host that is quicker than ssh, or stands in for it.
//!
//! Like sshd, a standing agent only starts a shell. So each run brings its own `sng`, and nothing
//! here changes when the agent protocol does.
//!
//! The agent greets each connection with one line, which says whose it is. A Noise handshake then
//! proves the user's [`Key`] both ways, and all that follows is encrypted.

mod channel;
mod client;
mod key;
mod server;

pub use client::{Absence, find, shell, stop};
pub use key::Key;
pub use server::Server;

/// What an agent's first line starts with. The number is the protocol's version.
///
/// Agents outlive upgrades. So the line keeps its shape, and the number rises with any change to what
/// follows, which has the user told to restart them.
const GREETING: &str = "sng-cid 1 ";
