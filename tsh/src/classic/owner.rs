//! Whose a socket of this host is, for a space that serves only its own user.

use std::net::SocketAddr;

/// Who made a socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    /// The user that the space runs as.
    Ours,
    /// The user with this id.
    Other(u32),
    /// There is no such socket, or it has been closed and the kernel has forgotten.
    Unknown,
}

/// Where the space learns that.
pub(super) trait Owners {
    /// The owner of the socket at `from` that is connected to `to`.
    fn of_client(&self, from: SocketAddr, to: SocketAddr) -> Owner;

    /// The owner of the socket that would accept a connection to `address`.
    fn of_listener(&self, address: SocketAddr) -> Owner;
}
