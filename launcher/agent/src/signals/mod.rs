//! The signals that a scheduler sends to a job, and what an agent does with them.
//!
//! A scheduler signals either every process or only the first of each task. So each of our processes
//! passes what it gets to the next, the last tells the launcher, and the launcher decides. That last
//! one has a session of its own, so a signal that reaches it directly has reached the modules too.

mod inbound;
mod reaction;

pub use inbound::Inbound;
pub use reaction::Reaction;
