//! Where daemons listen, and how their sockets are set up at both ends.

use std::fmt;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::ops::RangeInclusive;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, UnixListener};

use nix::sys::socket::{Backlog, MsgFlags, listen, setsockopt, sockopt};
use serde::{Deserialize, Serialize};

use crate::Secret;
use crate::limits::SILENT_HOST_TIME;
use crate::secret::random_bytes;

/// The flags with which a module sends to `tsh` and receives from it. The kernel ignores the second,
/// but shows it in `/proc`, so an agent can tell a thread that waits for `tsh` at no cost to the call.
pub const WAITING_FLAGS: MsgFlags =
    MsgFlags::from_bits_retain(nix::libc::MSG_NOSIGNAL | nix::libc::MSG_CTRUNC);

/// What a module that waits without a timeout gives as the last argument of `futex`, or to `ppoll` as
/// the size of a signal mask that it does not pass. The kernel ignores it, but shows it in `/proc`.
pub const POLL_MARK: usize = 0x0073_6e67;

/// The random bytes in a socket's name.
const NAME_BYTES: usize = 12;

/// Where a module connects. The ticket's format names the kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Address {
    /// A Unix socket in the abstract namespace, which leaves no file behind.
    Unix(String),
}

impl Address {
    /// The socket at which the daemon numbered `at` takes connections to the one numbered `to`:
    /// itself, or one on another host. Only those who know the secret can tell its name in advance.
    pub fn of(secret: &Secret, at: u32, to: u32) -> Self {
        let key = secret.derive("socket", &[at.into(), to.into()]);
        Self::Unix(format!("sng-{}", hex::encode(&key[..NAME_BYTES])))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        let Self::Unix(name) = self;
        name
    }

    /// Listens there.
    pub fn bind(&self) -> io::Result<UnixListener> {
        UnixListener::bind_addr(&unix::SocketAddr::from_abstract_name(self.name())?)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.name())
    }
}

/// A daemon, and the address to reach it at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    /// The daemon's number in the run, which its greeting repeats.
    pub identity: u32,
    /// Where it listens, or where this host's `tsh` does so for it.
    pub address: Address,
    /// Its host, if it is reached over a link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<IpAddr>,
}

impl Endpoint {
    /// That of a daemon on this host.
    pub fn local(secret: &Secret, identity: u32) -> Self {
        Self { identity, address: Address::of(secret, identity, identity), host: None }
    }
}

/// Where to listen for TCP.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TcpListen {
    /// The local address.
    pub ip: IpAddr,
    /// The first free one is used. `0..=0` lets the kernel choose.
    pub ports: RangeInclusive<u16>,
}

impl TcpListen {
    /// Listens there. Accepted sockets inherit the options of [`tune_tcp`].
    pub fn bind(&self) -> io::Result<TcpListener> {
        let candidates: Vec<_> =
            self.ports.clone().map(|port| SocketAddr::new(self.ip, port)).collect();
        let listener = TcpListener::bind(&candidates[..]).map_err(|error| {
            let (ip, low, high) = (self.ip, self.ports.start(), self.ports.end());
            let ports =
                if low == high { format!("port {low}") } else { format!("ports {low}..{high}") };
            io::Error::new(error.kind(), format!("cannot listen on {ip}, {ports}: {error}"))
        })?;
        // The standard library asks for a queue of 128, and all workers connect at once.
        listen(&listener, Backlog::MAXALLOWABLE)?;
        tune_tcp(&listener)?;
        Ok(listener)
    }
}

/// Listens on a new abstract Unix socket, and returns its name too.
pub fn bind_unix() -> io::Result<(UnixListener, String)> {
    let name = format!("sng-{}", hex::encode(random_bytes::<NAME_BYTES>()?));
    Ok((Address::Unix(name.clone()).bind()?, name))
}

/// Sends small frames at once, and notices a host that has gone silent.
///
/// `TCP_USER_TIMEOUT` stays off: it would also cut off a live peer that is suspended or in a debugger.
pub fn tune_tcp(socket: &impl AsFd) -> io::Result<()> {
    const PROBES: u32 = 5;
    let interval = u32::try_from(SILENT_HOST_TIME.as_secs()).unwrap_or(u32::MAX) / (PROBES + 1);
    setsockopt(socket, sockopt::TcpNoDelay, &true)?;
    setsockopt(socket, sockopt::KeepAlive, &true)?;
    setsockopt(socket, sockopt::TcpKeepIdle, &interval)?;
    setsockopt(socket, sockopt::TcpKeepInterval, &interval)?;
    setsockopt(socket, sockopt::TcpKeepCount, &PROBES)?;
    Ok(())
}
