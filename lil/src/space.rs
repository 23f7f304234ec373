//! Tuple spaces, one call at a time.

use std::time::Duration;

use sng_wire::frame::{Op, Outcome, Reference, flag};

use crate::connection::Request;
use crate::daemon::{Daemon, Lease};
use crate::module::Remote;
use crate::record::Operation;
use crate::{Error, Fetch, Incoming, Result};

/// A tuple space. Any number of threads may use it at once.
///
/// A pattern covers the whole name: `*` stands for any run of bytes and `?` for one byte.
/// The oldest tuple that matches is the one delivered.
#[derive(Clone)]
pub struct Space(pub(crate) Remote);

/// What a put did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Put {
    /// The tuple was stored, or handed to a waiting get. A put that `--batch` writes behind
    /// always says this.
    Stored,
    /// It replaced the value of a tuple of that name.
    Replaced,
}

impl Put {
    #[inline]
    pub(crate) fn of(outcome: Outcome) -> Result<Self> {
        match outcome {
            Outcome::Done => Ok(Self::Stored),
            Outcome::Replaced => Ok(Self::Replaced),
            _ => Err(Error::bad_reply()),
        }
    }
}

/// A tuple's name and value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuple {
    /// Its name.
    pub name: Vec<u8>,
    /// Its bytes.
    pub value: Vec<u8>,
}

impl Space {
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
        Put::of(outcome)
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
        let mut found = self.find(pattern.as_ref(), how)?;
        found.iter_mut().for_each(Incoming::let_go);
        Ok(found)
    }

    /// Like [`Self::fetch`], for a caller that drops the tuple before its next call.
    #[inline]
    pub(crate) fn find(&self, pattern: &[u8], how: Fetch) -> Result<Option<Incoming<'static>>> {
        let mut call = self.0.label.fetch(how.op, pattern);
        let mut lease = self.0.daemon.lease()?;
        let mut request = how.request(self.0.object, pattern);
        let relay = self.0.daemon.relay().filter(|_| how.op == Op::Read);
        if relay.is_some() {
            request.flags |= flag::REFER;
        }
        let lease = match how.ask(&mut lease, request)? {
            Outcome::Tuple => lease,
            Outcome::Reference => self.follow_reference(lease, relay, |mut lease, request| {
                let is_sent = lease.call(&request)? == Outcome::Tuple;
                is_sent.then_some(lease).ok_or_else(Error::bad_reply)
            })?,
            Outcome::Miss => {
                call.did(Operation::Miss, 0);
                return Ok(None);
            }
            _ => return Err(Error::bad_reply()),
        };
        call.fetched(lease.name(), lease.unread());
        Ok(Some(Incoming::leased(lease, call)))
    }

    /// Discards every stored tuple. Calls that are waiting go on waiting.
    pub fn clear(&self) -> Result<()> {
        let _call = self.0.label.call();
        self.0.daemon.lease()?.call(&Request::new(Op::Clear, self.0.object)).map(drop)
    }

    /// Has `obtain` ask for the value that the reply on `home` refers to: of this host's cache if
    /// there is a `relay`, and of the home if that fails.
    pub(crate) fn follow_reference<T>(
        &self,
        mut home: Lease,
        relay: Option<&Daemon>,
        obtain: impl Fn(Lease, Request<'_>) -> Result<T>,
    ) -> Result<T> {
        let (name, mut reference) = (home.name().to_vec(), [0; size_of::<Reference>()]);
        home.read_body(&mut reference)?;
        let request = Request { name: &name, ..Request::new(Op::Value, self.0.object) };
        if let Some(cache) = relay.and_then(|relay| relay.lease().ok()) {
            let body = &[&reference[..], &self.0.daemon.endpoint_json()].concat();
            if let Ok(value) = obtain(cache, Request { op: Op::CachedValue, body, ..request }) {
                return Ok(value);
            }
        }
        obtain(home, Request { body: &reference, ..request })
    }

    fn tuple(&self, pattern: &[u8], how: Fetch) -> Result<Option<Tuple>> {
        self.find(pattern, how)?.map(Incoming::into_tuple).transpose()
    }
}
