//! Socket calls that do not depend on the event loop.

use std::io::{self, IoSlice};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use nix::sys::socket::{ControlMessage, MsgFlags, UnixAddr, connect, sendmsg};
use sng_wire::net::Address;
use socket2::{Domain, SockRef, Socket, Type};
use tsh_node::connection::{Destination, Origin};

use super::limits::QUEUE_TIME;

/// What a driver starts with.
pub(crate) struct Sockets {
    pub(crate) listeners: Vec<Listener>,
    /// A connection to the process that started the daemon.
    pub(crate) parent: Option<OwnedFd>,
}

pub(crate) struct Listener {
    pub(crate) socket: OwnedFd,
    /// The daemon of another host that it stands for.
    pub(crate) door: Option<u32>,
}

impl From<TcpListener> for Listener {
    fn from(listener: TcpListener) -> Self {
        Self { socket: listener.into(), door: None }
    }
}

impl Listener {
    /// That of a socket which it has accepted.
    pub(super) fn origin(&self, socket: &OwnedFd) -> Origin {
        let socket = SockRef::from(socket);
        let Some(to) = socket.local_addr().ok().and_then(|it| it.as_socket()) else {
            return self.door.map_or(Origin::Local, Origin::Door);
        };
        // One that has been reset already has no address.
        let from = socket.peer_addr().ok().and_then(|it| it.as_socket());
        Origin::Remote { from: from.unwrap_or((Ipv4Addr::UNSPECIFIED, 0).into()), to }
    }
}

/// Starts connecting. Sends wait for the outcome, and report a failure.
pub(super) fn dial(destination: Destination) -> io::Result<OwnedFd> {
    match destination {
        Destination::Local(address) => dial_unix(&address),
        Destination::Remote(address) => dial_tcp(address),
    }
}

/// It waits only while the listener's queue is full, which no event would tell the end of.
fn dial_unix(address: &Address) -> io::Result<OwnedFd> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_write_timeout(Some(QUEUE_TIME))?;
    connect(socket.as_raw_fd(), &UnixAddr::new_abstract(address.name().as_bytes())?)?;
    socket.set_nonblocking(true).map(|()| socket.into())
}

fn dial_tcp(address: SocketAddr) -> io::Result<OwnedFd> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    sng_wire::net::tune_tcp(&socket)?;
    match socket.connect(&address.into()) {
        Err(error) if error.raw_os_error() != Some(nix::libc::EINPROGRESS) => Err(error),
        // The kernel can pick a closed local port as our own, and TCP then connects it to itself.
        _ if socket.local_addr()?.as_socket() == Some(address) => {
            Err(io::ErrorKind::ConnectionRefused.into())
        }
        _ => Ok(socket.into()),
    }
}

/// Sends each descriptor with one zero byte. A client that has let its socket fill up is an error.
pub(super) fn pass(socket: &impl AsRawFd, descriptors: Vec<OwnedFd>) -> io::Result<()> {
    for descriptor in descriptors {
        let rights = [ControlMessage::ScmRights(&[descriptor.as_raw_fd()])];
        let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
        sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(&[0])], &rights, flags, None)?;
    }
    Ok(())
}

/// Whether input may be missing after this error in receiving. A Unix socket is reset if its client
/// dies with a reply unread, but says so only after the last byte.
pub(super) fn may_have_lost_input(socket: &impl AsFd, error: Option<i32>) -> bool {
    error != Some(nix::libc::ECONNRESET)
        || !SockRef::from(socket).local_addr().is_ok_and(|it| it.is_unix())
}

/// Whether accepting failed for that one connection only.
pub(super) fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ConnectionAborted | io::ErrorKind::Interrupted)
}
