//! The two ends of a pipe.
//!
//! Each end has one connection for the whole process, so its threads agree on the messages' order.

use std::sync::{Arc, Mutex, PoisonError};

use sng_wire::frame::{HEADER_BYTES, Op, Outcome, PIPE_WINDOW, flag};

use crate::connection::{Connection, Request};
use crate::fork::PerProcess;
use crate::module::Remote;
use crate::record::Operation;
use crate::{Error, Result};

struct End {
    remote: Remote,
    link: PerProcess<Mutex<Option<Link>>>,
}

struct Link {
    connection: Connection,
    /// Frame bytes that the writer may send before it must wait for an answer again.
    credit: usize,
}

impl End {
    fn new(remote: Remote) -> Arc<Self> {
        Arc::new(Self { remote, link: PerProcess::default() })
    }

    /// Never waits: if another thread is using the link, it exists.
    fn connect(&self) -> Result<()> {
        let _call = self.remote.label.call();
        self.link.get().try_lock().map_or(Ok(()), |mut link| self.connected(&mut link).map(drop))
    }

    fn with_link<T>(&self, call: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        call(self.connected(&mut self.link.get().lock().unwrap_or_else(PoisonError::into_inner))?)
    }

    fn connected<'a>(&self, link: &'a mut Option<Link>) -> Result<&'a mut Link> {
        Ok(match link {
            Some(link) => link,
            None => {
                self.remote.daemon.spoil("has opened a pipe")?;
                let connection = Connection::new(self.remote.daemon.stream(false)?, false);
                link.insert(Link { connection, credit: 0 })
            }
        })
    }
}

/// The writing end of a pipe. The data ends at [`PipeWriter::close`], or when the module does.
#[derive(Clone)]
pub struct PipeWriter(Arc<End>);

impl PipeWriter {
    pub(crate) fn new(remote: Remote) -> Self {
        Self(End::new(remote))
    }

    pub(crate) fn connect(&self) -> Result<()> {
        self.0.connect()
    }

    /// Sends one message, waiting only while the pipe is full.
    pub fn send(&self, message: &[u8]) -> Result<()> {
        let request = Request { body: message, ..Request::new(Op::Send, self.0.remote.object) };
        let mut call = self.0.remote.label.call();
        call.did(Operation::Send, message.len());
        self.0.with_link(|Link { connection, credit }| {
            if let Some(left) = credit.checked_sub(HEADER_BYTES + message.len()) {
                *credit = left;
                connection.queue(&Request { flags: flag::QUIET, ..request })?;
                return connection.flush();
            }
            *credit = 0;
            connection.call(&request)?;
            *credit = PIPE_WINDOW;
            Ok(())
        })
    }

    /// Ends the data. The reader still gets every message sent so far.
    pub fn close(&self) -> Result<()> {
        let _call = self.0.remote.label.call();
        self.0.with_link(|Link { connection, credit }| {
            *credit = 0;
            connection.call(&Request::new(Op::Close, self.0.remote.object)).map(drop)
        })
    }
}

/// The reading end of a pipe.
#[derive(Clone)]
pub struct PipeReader(Arc<End>);

impl PipeReader {
    pub(crate) fn new(remote: Remote) -> Self {
        Self(End::new(remote))
    }

    pub(crate) fn connect(&self) -> Result<()> {
        self.0.connect()
    }

    /// Waits for the next message. `None` at the end of the data.
    pub fn receive(&self) -> Result<Option<Vec<u8>>> {
        self.next(|connection| {
            let mut message = vec![0; connection.unread()];
            connection.read_body(&mut message).map(|_| message)
        })
    }

    /// Waits for the next message and returns its length. `None` at the end of the data.
    ///
    /// What does not fit in `buffer` is kept for the next call.
    pub fn receive_into(&self, buffer: &mut [u8]) -> Result<Option<usize>> {
        self.next(|connection| connection.read_body(buffer))
    }

    fn next<T>(&self, read: impl FnOnce(&mut Connection) -> Result<T>) -> Result<Option<T>> {
        let mut call = self.0.remote.label.call();
        self.0.with_link(|Link { connection, .. }| {
            if connection.unread() == 0 {
                // One request brings all the messages that are ready.
                if connection.unanswered() == 0 {
                    connection.queue(&Request::new(Op::Receive, self.0.remote.object))?;
                }
                match connection.outcome()? {
                    Outcome::Message => {}
                    Outcome::End => return Ok(None),
                    _ => return Err(Error::bad_reply()),
                }
            }
            let unread = connection.unread();
            let message = read(connection)?;
            call.did(Operation::Receive, unread - connection.unread());
            Ok(Some(message))
        })
    }
}
