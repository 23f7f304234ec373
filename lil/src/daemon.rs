//! Reaching one daemon, and the connection that each thread keeps to it.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};

use sng_wire::net::Endpoint;
use sng_wire::{Secret, handshake};

use crate::connection::Connection;
use crate::socket::Socket;
use crate::{Error, Result};

/// A process that is stopped during its handshake, or starved of CPU, is dropped as a stranger.
const HANDSHAKE_ATTEMPTS: usize = 3;

thread_local! {
    /// This thread's connections that no call is using, by [`Daemon::key`].
    static IDLE: RefCell<Vec<(u64, Box<Connection>)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Daemon {
    key: u64,
    endpoint: Endpoint,
    secret: Secret,
    module: u32,
}

impl Daemon {
    pub(crate) fn new(endpoint: Endpoint, secret: Secret, module: u32) -> Self {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        Self { key: KEYS.fetch_add(1, Ordering::Relaxed), endpoint, secret, module }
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

    /// This thread's connection, made on first use.
    #[inline]
    pub(crate) fn lease(&self) -> Result<Lease> {
        // Exit handlers run after thread-local storage is gone, and connect for each call.
        let idle = IDLE.try_with(|idle| {
            let mut idle = idle.try_borrow_mut().ok()?;
            let at = idle.iter().position(|(key, _)| *key == self.key)?;
            Some(idle.swap_remove(at).1)
        });
        let connection = match idle.ok().flatten() {
            Some(connection) if connection.is_reusable() => connection,
            _ => Box::new(Connection::new(self.connect()?)),
        };
        Ok(Lease { key: self.key, connection: Some(connection) })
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
                idle.try_borrow_mut().map(|mut idle| idle.push((self.key, connection)))
            });
        }
    }
}
