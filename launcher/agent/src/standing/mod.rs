//! Standing agents: a way into a host that is quicker than ssh, or stands in for it.
//!
//! Like sshd, a standing agent only starts a shell. So each run brings its own `sng`, and nothing
//! here changes when the agent protocol does.
//!
//! The agent greets each connection with one line, which says whose it is. A Noise handshake then
//! proves the agent's [`HostKey`] both ways, which the client derives from the user's [`Key`], and
//! all that follows is encrypted.

mod absence;
mod client;
mod greeting;
mod host_key;
mod key;
pub mod key_file;
mod server;
mod timed;

pub use absence::Absence;
pub use client::{Holder, find, shell, stop};
pub use host_key::HostKey;
pub use key::Key;
pub use server::Server;
pub use timed::Timed;
