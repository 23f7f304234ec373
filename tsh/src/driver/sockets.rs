//! Socket calls that do not depend on the event loop.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use socket2::{Domain, SockRef, Socket, Type};
use tsh_space::link::Origin;

pub(super) fn origin(socket: &OwnedFd) -> Origin {
    let address = SockRef::from(socket).peer_addr().ok().and_then(|it| it.as_socket());
    address.map_or(Origin::Local, |address| Origin::Remote(address.ip()))
}

/// Starts connecting. Sends wait for the outcome, and report a failure.
pub(super) fn dial(address: SocketAddr) -> io::Result<OwnedFd> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    sng_wire::net::tune_tcp(&socket)?;
    match socket.connect(&address.into()) {
        Err(error) if error.raw_os_error() != Some(nix::libc::EINPROGRESS) => Err(error),
        _ => Ok(socket.into()),
    }
}

/// Whether accepting failed for that one connection only.
pub(super) fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ConnectionAborted | io::ErrorKind::Interrupted)
}
