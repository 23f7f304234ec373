//! The join file, and the sealed call by which a host enters a run.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! The launcher greets each connection with one line, which says which run it is. A Noise handshake
//! proves the file's key both ways. The caller then makes its [`Offer`], and if that is taken, the
//! [`Session`] carries the stream of an ordinary agent.

mod call;
mod door;
mod file;
mod greeting;
mod invitation;
pub mod limits;
mod session;

pub use call::{Refusal, call, find};
pub use door::Door;
pub use file::JoinFile;
pub use invitation::Invitation;
pub use session::{Offer, Session};
