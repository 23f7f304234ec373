//! Reaching one daemon, and the connection that each thread keeps to it.

use std::cell::RefCell;
use std::io::IoSlice;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sng_wire::frame::{Op, flag};
use sng_wire::net::{Address, Endpoint};
use sng_wire::ring::Region;
use sng_wire::ticket::Ticket;
use sng_wire::{Secret, control, handshake};
use zerocopy::IntoBytes;

use crate::connection::{Connection, Request};
use crate::recovery::{Home, Journal};
use crate::ring::Ring;
use crate::socket::{Offer, Socket};
use crate::stream::Stream;
use crate::{Error, Result};

/// A process that is stopped during its handshake, or starved of CPU, is dropped as a stranger.
const HANDSHAKE_ATTEMPTS: usize = 3;

thread_local! {
    /// This thread's connections that no call is using, by [`Daemon::key`], the last used last.
    static IDLE: RefCell<Vec<(u64, Box<Connection>)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Daemon {
    key: u64,
    endpoint: Endpoint,
    secret: Secret,
    module: u32,
    /// This host's `tsh`, if the daemon is on another.
    relay: Option<Arc<Self>>,
    batch: bool,
    /// Present in a worker that can be replaced.
    home: Option<Arc<Home>>,
}

/// Waits until this thread's puts on the connections that are not in use have taken effect.
///
/// Calls to one daemon keep their order by themselves; this keeps it between daemons.
#[inline]
pub(crate) fn catch_up_others() -> Result<()> {
    let catch_up = |idle: &RefCell<Vec<(u64, Box<Connection>)>>| match idle.try_borrow_mut() {
        Ok(mut idle) => idle.iter_mut().try_for_each(|(_, connection)| connection.catch_up()),
        Err(_) => Ok(()),
    };
    IDLE.try_with(catch_up).unwrap_or(Ok(()))
}

impl Daemon {
    pub(crate) fn new(
        endpoint: &Endpoint,
        ticket: &Ticket,
        relay: Option<&Arc<Self>>,
        home: Option<Arc<Home>>,
    ) -> Arc<Self> {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            key: KEYS.fetch_add(1, Ordering::Relaxed),
            endpoint: endpoint.clone(),
            secret: ticket.secret.clone(),
            module: ticket.module,
            relay: relay.filter(|_| matches!(endpoint.address, Address::Tcp(_))).cloned(),
            batch: ticket.batch,
            home,
        })
    }

    /// A new socket, past its handshake.
    pub(crate) fn connect(&self) -> Result<Socket> {
        let Endpoint { identity, address } = &self.endpoint;
        let mut attempts = 1;
        loop {
            let attempt = Socket::connect(address).map_err(Into::into).and_then(|mut socket| {
                handshake::join(&mut socket, &self.secret, *identity, self.module).map(|_| socket)
            });
            match attempt {
                Ok(socket) => return Ok(socket),
                Err(handshake::Error::Refused) if attempts < HANDSHAKE_ATTEMPTS => attempts += 1,
                Err(error) => return Err(Error::Join(format!("daemon at {address}: {error}"))),
            }
        }
    }

    /// The fastest stream to a `tsh`. One for `batch` goes through the relay, which has the ring.
    pub(crate) fn stream(&self, batch: bool) -> Result<Stream> {
        match (&self.endpoint.address, &self.relay) {
            (Address::Unix(_), _) => self.attach(&[], batch),
            (Address::Tcp(_), Some(relay)) if batch => {
                match relay.attach(&self.endpoint_json(), batch)? {
                    Stream::Socket { .. } => self.stream(false),
                    ring @ Stream::Ring(_) => Ok(ring),
                }
            }
            (Address::Tcp(_), _) => self.connect().map(Stream::from),
        }
    }

    /// Asks for a ring, which leads to `home` if that is given. Without one, the socket serves.
    fn attach(&self, home: &[u8], batch: bool) -> Result<Stream> {
        let socket = self.connect()?;
        let request = Request {
            flags: if batch { flag::LAZY } else { 0 },
            body: home,
            ..Request::new(Op::Attach, 0)
        };
        let header = request.header()?;
        let parts = &mut [IoSlice::new(header.as_bytes()), IoSlice::new(home)];
        socket.send_all(parts).map_err(Error::Lost)?;
        match socket.receive_descriptor(&mut [0], Region::open).map_err(Error::Lost)? {
            Offer::Opened(region) => Ok(Stream::Ring(Ring::new(region, socket))),
            Offer::None => Ok(socket.into()),
            // The daemon has made that socket the ring's bell.
            Offer::Unusable => self.connect().map(Stream::from),
        }
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.endpoint.address, Address::Unix(_))
    }

    pub(crate) fn relay(&self) -> Option<&Self> {
        self.relay.as_deref()
    }

    pub(crate) fn home(&self) -> Option<&Home> {
        self.home.as_deref()
    }

    pub(crate) fn endpoint_json(&self) -> Vec<u8> {
        control::line(&self.endpoint)
    }

    /// This thread's connection, made on first use.
    #[inline]
    pub(crate) fn lease(&self) -> Result<Lease> {
        // Exit handlers run after thread-local storage is gone, and connect for each call.
        let idle = IDLE.try_with(|idle| {
            let mut idle = idle.try_borrow_mut().ok()?;
            let at = idle.iter().rposition(|(key, _)| *key == self.key)?;
            Some(idle.remove(at).1)
        });
        let connection = match idle.ok().flatten() {
            Some(connection) if connection.is_reusable() => connection,
            _ => self.open()?,
        };
        Ok(Lease { key: self.key, connection: Some(connection) })
    }

    #[cold]
    fn open(&self) -> Result<Box<Connection>> {
        let stream = self.stream(self.batch);
        if let (Err(error), Some(home)) = (&stream, &self.home) {
            home.give_up(error);
        }
        let mut connection = Box::new(Connection::new(stream?, self.batch));
        connection.journal = self.home.clone().map(Journal::new);
        Ok(connection)
    }
}

/// Sole use of a connection, which goes back to the thread afterwards.
pub(crate) struct Lease {
    key: u64,
    connection: Option<Box<Connection>>,
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("present until dropped")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("present until dropped")
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take().filter(|it| it.is_reusable()) {
            let _ = IDLE.try_with(|idle| {
                let Ok(mut idle) = idle.try_borrow_mut() else { return };
                // Calls have overlapped. This connection's claims would not heed the other's puts.
                for (_, other) in idle.iter_mut().filter(|(key, _)| *key == self.key) {
                    // The daemon reports a put that has failed.
                    let _ = other.catch_up();
                }
                idle.push((self.key, connection));
            });
        }
    }
}
