//! A command's standard streams, encrypted, over a way that does not do that itself: a connection
//! to a standing agent, a Slurm step, or one from a host that joins a run.

pub(crate) mod channel;
pub(crate) mod relay;
pub mod step;

pub use channel::{Incoming, Kind, Outgoing, Side, open};
