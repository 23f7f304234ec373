//! The parts of the protocol that only a run on several hosts needs.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use sng_wire::Secret;

/// What differs on a host that is not the launcher's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Remote {
    /// Whether modules start at home if the host lacks their directory.
    pub may_work_at_home: bool,
    /// The size that the cache of programs is kept to.
    pub cache_bytes: u64,
}

/// A daemon on another host, and where it may be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    /// Its number in the run.
    pub identity: u32,
    /// The run's secret.
    pub secret: Secret,
    /// The likeliest comes first.
    pub addresses: Vec<SocketAddr>,
}
