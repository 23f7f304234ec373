//! Tuple spaces, one call at a time.

use std::time::Duration;

use sng_wire::frame::{Op, Outcome, Reference, flag};

use crate::connection::{Connection, Request};
use crate::daemon::{Daemon, Lease};
use crate::module::Remote;
use crate::record::{Call, Operation};
use crate::waiting::deadline_after;
use crate::{Error, Pipeline, Result};

/// A tuple space. Any number of threads may use it at once.
///
/// A pattern covers the whole name: `*` stands for any run of bytes and `?` for one byte.
/// The oldest tuple that matches is the one delivered.
#[derive(Clone)]
pub struct Space(pub(crate) Remote);

/// What a put did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Put {
    /// The tuple was stored, or handed to a waiting get.
    Stored,
    /// It replaced the value of a tuple of that name.
    Replaced,
}

/// A tuple's name and value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuple {
    /// Its name.
    pub name: Vec<u8>,
    /// Its bytes.
    pub value: Vec<u8>,
}

/// How [`Space::fetch`] is to get a tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    op: Op,
    flags: u8,
    limit: Option<[u8; 4]>,
    timeout: Option<Duration>,
}

impl Fetch {
    /// Wait for a match and remove it.
    pub const GET: Self = Self { op: Op::Get, flags: 0, limit: None, timeout: None };
    /// Wait for a match and leave it in the space.
    pub const READ: Self = Self { op: Op::Read, ..Self::GET };

    /// Do not wait if nothing matches.
    #[must_use]
    pub const fn without_waiting(self) -> Self {
        Self { flags: self.flags | flag::NO_WAIT, timeout: None, ..self }
    }

    /// Wait no longer than this.
    #[must_use]
    pub const fn within(self, timeout: Duration) -> Self {
        if timeout.is_zero() {
            return self.without_waiting();
        }
        Self { flags: self.flags & !flag::NO_WAIT, timeout: Some(timeout), ..self }
    }

    /// Fail with [`Error::DoesNotFit`], and leave the tuple, if it is longer than `bytes`.
    #[must_use]
    pub fn fitting(self, bytes: usize) -> Self {
        let limit = Some(u32::try_from(bytes).unwrap_or(u32::MAX).to_le_bytes());
        Self { flags: self.flags | flag::WHOLE, limit, ..self }
    }

    /// Deliver no more than the first `bytes`. A get still removes the whole tuple.
    #[must_use]
    pub const fn at_most(self, bytes: u32) -> Self {
        Self { flags: self.flags & !flag::WHOLE, limit: Some(bytes.to_le_bytes()), ..self }
    }

    /// Whether one request, and its first reply, are all that it takes.
    pub(crate) fn is_simple(&self) -> bool {
        self.timeout.is_none() && self.flags & flag::WHOLE == 0
    }

    /// Sends its [`Self::request`], and waits as long as it may.
    #[inline]
    pub(crate) fn ask(&self, connection: &mut Connection, request: Request<'_>) -> Result<Outcome> {
        let (deadline, limit) = (deadline_after(self.timeout), self.limit.map(u32::from_le_bytes));
        let room = limit.map_or(usize::MAX, |limit| limit as usize);
        let outcome = if self.flags & flag::NO_WAIT != 0 {
            connection.call(&request)
        } else if self.op == Op::Get && (limit.is_none() || self.flags & flag::WHOLE != 0) {
            connection.get(request, room, deadline)
        } else {
            connection.call_until(&request, deadline)
        };
        match outcome? {
            Outcome::TooLarge => Err(connection.misfit(room)),
            outcome => Ok(outcome),
        }
    }

    pub(crate) fn request<'a>(&'a self, object: u32, pattern: &'a [u8]) -> Request<'a> {
        let body = self.limit.as_ref().map_or(&[][..], |limit| limit);
        Request { flags: self.flags, name: pattern, body, ..Request::new(self.op, object) }
    }
}

impl Connection {
    /// What the reply [`Outcome::TooLarge`] says.
    #[cold]
    pub(crate) fn misfit(&mut self, room: usize) -> Error {
        let mut size = [0; size_of::<u32>()];
        if let Err(error) = self.read_body(&mut size) {
            return error;
        }
        Error::DoesNotFit {
            name: self.name().to_vec(),
            size: u32::from_le_bytes(size) as usize,
            room,
        }
    }
}

impl Space {
    pub(crate) fn new(remote: Remote) -> Self {
        Self(remote)
    }

    /// Connects now rather than at the first call, which tells the run that the module has joined.
    pub(crate) fn connect(&self) -> Result<()> {
        let _call = self.0.label.call();
        self.0.daemon.lease().map(drop)
    }

    /// Stores a tuple. It is in the space when this returns, unless the run has `--batch`.
    pub fn put(&self, name: impl AsRef<[u8]>, value: &[u8]) -> Result<Put> {
        let request =
            Request { name: name.as_ref(), body: value, ..Request::new(Op::Put, self.0.object) };
        let mut call = self.0.label.call();
        call.named(request.name);
        let outcome = self.0.daemon.lease()?.put(request)?;
        call.did(Operation::Put, value.len());
        match outcome {
            Outcome::Done => Ok(Put::Stored),
            Outcome::Replaced => Ok(Put::Replaced),
            _ => Err(Error::bad_reply()),
        }
    }

    /// Waits for a match and removes it.
    pub fn get(&self, pattern: impl AsRef<[u8]>) -> Result<Tuple> {
        self.tuple(pattern.as_ref(), Fetch::GET)?.ok_or_else(Error::bad_reply)
    }

    /// Waits for a match and leaves it in the space.
    pub fn read(&self, pattern: impl AsRef<[u8]>) -> Result<Tuple> {
        self.tuple(pattern.as_ref(), Fetch::READ)?.ok_or_else(Error::bad_reply)
    }

    /// Removes a match, if there is one now.
    pub fn try_get(&self, pattern: impl AsRef<[u8]>) -> Result<Option<Tuple>> {
        self.tuple(pattern.as_ref(), Fetch::GET.without_waiting())
    }

    /// Copies a match, if there is one now.
    pub fn try_read(&self, pattern: impl AsRef<[u8]>) -> Result<Option<Tuple>> {
        self.tuple(pattern.as_ref(), Fetch::READ.without_waiting())
    }

    /// Waits at most `timeout` for a match, and removes it.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// let timeout = std::time::Duration::from_millis(5);
    /// assert_eq!(tasks.get_timeout("t*", timeout)?, None);
    /// tasks.put("t1", b"work")?;
    /// assert!(tasks.get_timeout("t*", timeout)?.is_some());
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn get_timeout(
        &self,
        pattern: impl AsRef<[u8]>,
        timeout: Duration,
    ) -> Result<Option<Tuple>> {
        self.tuple(pattern.as_ref(), Fetch::GET.within(timeout))
    }

    /// Waits at most `timeout` for a match, and copies it.
    pub fn read_timeout(
        &self,
        pattern: impl AsRef<[u8]>,
        timeout: Duration,
    ) -> Result<Option<Tuple>> {
        self.tuple(pattern.as_ref(), Fetch::READ.within(timeout))
    }

    /// Gets or reads a tuple, and leaves the caller to say where its bytes go.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// use lil::{Error, Fetch};
    ///
    /// tasks.put("t1", b"abcdef")?;
    /// let refused = tasks.fetch("t*", Fetch::GET.fitting(4));
    /// assert!(matches!(refused, Err(Error::DoesNotFit { size: 6, .. })));
    ///
    /// let mut buffer = [0; 8];
    /// let mut task = tasks.fetch("t*", Fetch::GET.fitting(buffer.len()))?.expect("it waits for one");
    /// assert_eq!(task.read_into(&mut buffer)?, 6);
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn fetch(
        &self,
        pattern: impl AsRef<[u8]>,
        how: Fetch,
    ) -> Result<Option<Incoming<'static>>> {
        let mut call = self.0.label.fetch(how.op, pattern.as_ref());
        let mut lease = self.0.daemon.lease()?;
        let mut request = how.request(self.0.object, pattern.as_ref());
        let relay = self.0.daemon.relay().filter(|_| how.op == Op::Read);
        if relay.is_some() {
            request.flags |= flag::REFER;
        }
        let outcome = how.ask(&mut lease, request);
        let lease = match (outcome?, relay) {
            (Outcome::Tuple, _) => lease,
            (Outcome::Reference, Some(relay)) => self.follow_reference(lease, relay)?,
            (Outcome::Miss, _) => {
                call.did(Operation::Miss, 0);
                return Ok(None);
            }
            _ => return Err(Error::bad_reply()),
        };
        call.fetched(lease.name(), lease.unread());
        Ok(Some(Incoming(Source::Leased { lease, _call: call })))
    }

    /// Discards every stored tuple. Calls that are waiting go on waiting.
    pub fn clear(&self) -> Result<()> {
        let _call = self.0.label.call();
        self.0.daemon.lease()?.call(&Request::new(Op::Clear, self.0.object)).map(drop)
    }

    /// Starts a series of requests that do not wait for each other's replies.
    pub fn pipeline(&self) -> Result<Pipeline> {
        Ok(Pipeline::new(self.0.daemon.lease()?, self.0.object, self.0.label))
    }

    /// Fetches the value that the home has named on `home`: from this host's cache if that can have it.
    fn follow_reference(&self, mut home: Lease, relay: &Daemon) -> Result<Lease> {
        let mut reference = [0; size_of::<Reference>()];
        home.read_body(&mut reference)?;
        let (name, body) =
            (home.name().to_vec(), [&reference[..], &self.0.daemon.endpoint_json()].concat());
        let request = |op, body| Request { name: &name, body, ..Request::new(op, self.0.object) };
        if let Ok(mut cache) = relay.lease()
            && matches!(cache.call(&request(Op::CachedValue, &body)), Ok(Outcome::Tuple))
        {
            return Ok(cache);
        }
        match home.call(&request(Op::Value, &reference))? {
            Outcome::Tuple => Ok(home),
            _ => Err(Error::bad_reply()),
        }
    }

    fn tuple(&self, pattern: &[u8], how: Fetch) -> Result<Option<Tuple>> {
        self.fetch(pattern, how)?.map(Incoming::into_tuple).transpose()
    }
}

/// A tuple whose bytes are still on their way. Dropping it discards them.
pub struct Incoming<'a>(Source<'a>);

enum Source<'a> {
    /// The call lasts until its bytes have come.
    Leased {
        lease: Lease,
        _call: Call,
    },
    Borrowed(&'a mut Connection),
}

impl<'a> Incoming<'a> {
    pub(crate) fn borrowed(connection: &'a mut Connection) -> Self {
        Self(Source::Borrowed(connection))
    }

    /// The tuple's name.
    pub fn name(&self) -> &[u8] {
        self.connection().name()
    }

    /// The number of bytes to come.
    pub fn size(&self) -> usize {
        self.connection().unread()
    }

    /// Receives as many of the bytes as fit in `buffer`, and returns their number.
    pub fn read_into(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match &mut self.0 {
            Source::Leased { lease, .. } => lease.read_body(buffer),
            Source::Borrowed(connection) => connection.read_body(buffer),
        }
    }

    /// Receives the tuple into memory of its own.
    pub fn into_tuple(mut self) -> Result<Tuple> {
        let mut value = vec![0; self.size()];
        self.read_into(&mut value)?;
        Ok(Tuple { name: self.name().to_vec(), value })
    }

    fn connection(&self) -> &Connection {
        match &self.0 {
            Source::Leased { lease, .. } => lease,
            Source::Borrowed(connection) => connection,
        }
    }
}
