//! Starting and stopping standing agents. What one does is in `sng-agent`.

pub mod local;
mod remote;

pub use remote::{Change, start_agents, stop_agents};
