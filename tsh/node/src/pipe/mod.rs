//! A pipe's clients. Its messages are in the store, where modules of this host reach them too.

mod lent;
mod queue;
mod writers;

pub(crate) use queue::{Event, Pipe, Portion, Rejection};
