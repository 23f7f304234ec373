//! Finding, inspecting and controlling the user's runs on this machine, from any process.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! Each run listens on an abstract Unix socket, which the kernel lists and removes. Anyone can
//! bind or connect to such a name, so each side checks which user the other is.

mod client;
mod farewell;
mod latencies;
pub mod limits;
mod listener;
mod peer;
mod protocol;
mod rates;
mod server;
mod snapshot;

pub use client::{await_end, control, ids, inspect, list, summaries};
pub use latencies::Latencies;
pub use listener::PrivateListener;
pub use peer::state_of;
pub use protocol::{Answer, Control, Request};
pub use rates::Meter;
pub use server::Listing;
pub use snapshot::{
    Blocked, Latency, Measure, Object, ObjectKind, Process, ProcessState, Purpose, Rates, Recovery,
    RunEnding, RunState, Snapshot, Summary, Wait,
};
