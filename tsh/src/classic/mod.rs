//! The stand-alone space, for clients that speak the classic protocol directly.
//!
//! It shares the drivers with a run's daemon, and nothing else.

mod budget;
mod connections;
mod decoder;
mod limits;
mod matching;
mod name;
mod owner;
mod records;
mod service;
mod socket_table;
mod store;
mod unmet;

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

pub use matching::Rule;
use nix::sys::resource::{Resource, getrlimit};
pub use service::Ending;
use sng_wire::control::Io;
use sng_wire::net::TcpListen;

use self::owner::Owners;
use self::socket_table::SocketTable;
use crate::driver::{Driver, Sockets};
use crate::resources;

/// How to run a stand-alone space.
#[derive(Clone, Debug)]
pub struct Options {
    /// The port to listen on. 0 lets the kernel choose.
    pub port: u16,
    /// An address at which to serve anybody. Without one, it serves its own user, on loopback.
    pub listen: Option<IpAddr>,
    /// How patterns match.
    pub rule: Rule,
    /// Bytes for tuples and waiters. By default, half of what the host or cgroup allows.
    pub memory_limit: Option<u64>,
    /// The driver to insist on.
    pub io: Option<Io>,
}

impl Options {
    /// The defaults, with wildcard matching.
    pub fn new(port: u16) -> Self {
        Self { port, listen: None, rule: Rule::Wildcard, memory_limit: None, io: None }
    }
}

/// Serves until a client says to exit, or `stop` gets a byte or is hung up on.
///
/// `notify` gets a few lines for the user, one of which says where the space listens.
pub fn serve(
    options: &Options,
    stop: UnixStream,
    mut notify: impl FnMut(&str),
) -> io::Result<Ending> {
    resources::raise_file_limit();
    let listener =
        bind((options.listen.unwrap_or(Ipv4Addr::LOCALHOST.into()), options.port).into())?;
    let address = listener.local_addr()?;
    let owners = options.listen.is_none().then(|| owners(address)).transpose()?;
    let sockets = Sockets { listeners: vec![listener.into()], parent: Some(stop.into()) };
    let (driver, fallback) = Driver::new(options.io, sockets)?;
    if let Some(reason) = fallback {
        notify(&format!("using {}, since io_uring is refused: {reason}", driver.io()));
    }
    notify(&format!("listening on {address}"));

    let memory = options.memory_limit.unwrap_or_else(|| resources::default_memory_limit() as u64);
    let budget =
        budget::Budget::new(memory.min(limits::MEMORY_BYTES).try_into().unwrap_or(usize::MAX));
    // A quarter each for clients and call-backs. The rest covers those still being closed.
    let descriptors = usize::try_from(getrlimit(Resource::RLIMIT_NOFILE)?.0).unwrap_or(usize::MAX);
    let capacity = (descriptors / 4).min(limits::CONNECTIONS);
    let mut service = service::Classic::new(options.rule, budget, capacity, notify);
    service.owners = owners;
    driver.run(&mut service)?;
    Ok(service.ending.unwrap_or(Ending::Stopped))
}

fn owners(own: SocketAddr) -> io::Result<Box<dyn Owners>> {
    match SocketTable::open(own) {
        Ok(table) => Ok(Box::new(table)),
        Err(error) => Err(io::Error::other(format!(
            "cannot tell whose a connection is: {error}; {}",
            service::ADMIT_ALL
        ))),
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listen = TcpListen { ip: address.ip(), ports: address.port()..=address.port() };
    let deadline = Instant::now() + limits::BIND_TIME;
    loop {
        match listen.bind() {
            Err(error) if error.kind() == ErrorKind::AddrInUse && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(10));
            }
            bound => return bound,
        }
    }
}

#[cfg(test)]
mod tests;
