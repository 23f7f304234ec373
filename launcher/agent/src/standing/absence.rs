//! The ways in which a standing agent may fail to be there.

use std::io;
use std::net::SocketAddr;

/// Why a host has no standing agent for us.
#[derive(Debug, thiserror::Error)]
pub enum Absence {
    /// Its name is unknown, or there is no way to it.
    #[error("{0}")]
    Unreachable(io::Error),
    /// The connection was refused.
    #[error("nothing listens on port {0}")]
    NotRunning(u16),
    /// The host is down, or a firewall drops what is sent to the port.
    #[error("port {0} does not answer")]
    Silent(u16),
    /// Another program listens there, or an agent with another key or login.
    #[error("port {0} belongs to another program, key or login")]
    Foreign(u16),
    /// The user's agent was started by a release that speaks otherwise.
    #[error(
        "its standing agent is of another release; restart it: end `sng cid` there, and run `sng sds`"
    )]
    OtherRelease,
    /// The user's agent has a key for other addresses, so it may be another host in disguise.
    #[error(
        "its standing agent has a key for {addresses} only; use that address, or run `sng kds` and `sng sds`"
    )]
    OtherAddress {
        /// Where it answered.
        agent: SocketAddr,
        /// What its key is for.
        addresses: String,
    },
}
