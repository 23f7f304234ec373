//! A pipe's clients. Its messages are in the store, where modules of this host reach them too.

mod lent;
mod queue;
mod requests;
mod writers;

pub(super) use queue::Pipe;
pub(super) use requests::{PipeCall, answer};
