//! Calls to a `tsh` over a socket: for a home on another host, and for what only the daemon can do.

mod connection;
mod line;
mod stream;
mod waiting;

pub(crate) use connection::{Connection, Journaling};
pub(crate) use line::Line;
pub(crate) use waiting::{Woken, await_reply, call_until, deadline_after};
