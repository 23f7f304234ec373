//! The two ends of a pipe.
//!
//! Each end has one connection for the whole process, so its threads agree on the messages' order.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use sng_wire::frame::{HEADER_BYTES, Op, Outcome, PIPE_WINDOW, flag};

use crate::connection::{Connection, Request};
use crate::fork::PerProcess;
use crate::module::Remote;
use crate::record::Operation;
use crate::waiting::{Woken, await_reply, deadline_after};
use crate::{Error, Result, signals};

/// How often a call that must not sleep on a lock tries an end that another thread is using.
pub(crate) const TURN_TIME: Duration = Duration::from_millis(5);

struct End {
    remote: Remote,
    link: PerProcess<Mutex<Option<Link>>>,
}

pub(crate) struct Link {
    connection: Connection,
    /// Frame bytes that the writer may send before it must wait for an answer again.
    credit: usize,
}

impl Link {
    /// Whether some of the messages that the last request brought are still to be read.
    pub(crate) fn has_message(&self) -> bool {
        self.connection.unread() > 0 || self.connection.unanswered() > 0
    }

    /// Waits for the answer to a send. If a signal ends that, the next send takes it up.
    fn await_room(&mut self) -> Result<()> {
        while self.connection.unanswered() > 0 {
            if await_reply(&mut [&mut self.connection], None)? == Woken::Interrupted {
                return Err(Error::Interrupted);
            }
            self.connection.outcome()?;
        }
        Ok(())
    }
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

    fn try_lock(&self) -> Option<MutexGuard<'_, Option<Link>>> {
        match self.link.get().try_lock() {
            Ok(link) => Some(link),
            Err(TryLockError::Poisoned(link)) => Some(link.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// `None` if another thread has kept it until the deadline.
    fn lock(&self, deadline: Option<Instant>) -> Result<Option<MutexGuard<'_, Option<Link>>>> {
        if deadline.is_none() && !signals::are_heeded() {
            return Ok(Some(self.link.get().lock().unwrap_or_else(PoisonError::into_inner)));
        }
        loop {
            match self.try_lock() {
                None if signals::end_the_call() => return Err(Error::Interrupted),
                None if deadline.is_none_or(|it| Instant::now() < it) => {
                    std::thread::sleep(TURN_TIME)
                }
                link => return Ok(link),
            }
        }
    }

    fn with_link<T>(&self, call: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        let mut link = self.lock(None)?.ok_or(Error::TimedOut)?;
        call(self.connected(&mut link)?)
    }

    fn connected<'a>(&self, link: &'a mut Option<Link>) -> Result<&'a mut Link> {
        Ok(match link {
            Some(link) if link.connection.is_broken() => {
                return Err(Error::Lost(std::io::Error::other("an earlier call was cut short")));
            }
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
        self.0.with_link(|link| {
            link.await_room()?;
            let Link { connection, credit } = link;
            if let Some(left) = credit.checked_sub(HEADER_BYTES + message.len()) {
                *credit = left;
                connection.queue(&Request { flags: flag::QUIET, ..request })?;
                return connection.flush();
            }
            *credit = 0;
            connection.queue(&request)?;
            link.await_room()?;
            link.credit = PIPE_WINDOW;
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
        self.next(None, whole_message)
    }

    /// The same, but it fails with [`Error::TimedOut`] rather than wait longer than `timeout`.
    pub fn receive_timeout(&self, timeout: Duration) -> Result<Option<Vec<u8>>> {
        self.next(deadline_after(Some(timeout)), whole_message)
    }

    pub(crate) fn remote(&self) -> &Remote {
        &self.0.remote
    }

    /// Keeps other threads from reading, unless one is.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, Option<Link>>> {
        self.0.try_lock()
    }

    /// Waits for the next message and returns its length. `None` at the end of the data.
    ///
    /// What does not fit in `buffer` is kept for the next call.
    pub fn receive_into(&self, buffer: &mut [u8]) -> Result<Option<usize>> {
        self.next(None, |connection| connection.read_body(buffer))
    }

    fn next<T>(
        &self,
        deadline: Option<Instant>,
        read: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        let (mut call, object) = (self.0.remote.label.call(), self.0.remote.object);
        let mut link = self.0.lock(deadline)?.ok_or(Error::TimedOut)?;
        let connection = &mut self.0.connected(&mut link)?.connection;
        if connection.unread() == 0 {
            if connection.unanswered() == 0 {
                // Unlike a receive, a watch can be given up.
                if (deadline.is_some() || signals::are_heeded())
                    && connection.call_until(&Request::new(Op::Watch, object), deadline)?
                        == Outcome::Miss
                {
                    return Err(Error::TimedOut);
                }
                // One request brings all the messages that are ready.
                connection.queue(&Request::new(Op::Receive, object))?;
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
    }
}

fn whole_message(connection: &mut Connection) -> Result<Vec<u8>> {
    let mut message = vec![0; connection.unread()];
    connection.read_body(&mut message).map(|_| message)
}
