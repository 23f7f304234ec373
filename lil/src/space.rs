//! The calls on a tuple space. Each goes to the store on this host if it can, and else by a socket.

use std::ops::ControlFlow;
use std::time::Duration;

use sng_store::Error::{Dealt, Declined};
use sng_store::{Fetched, Locked};
use sng_wire::frame::{Op, Outcome};
use sng_wire::request::{Request, TooLong};
use zerocopy::{Immutable, IntoBytes};

use crate::borrowed::Borrowed;
use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::incoming::{Incoming, Tuple};
use crate::journal::Journal;
use crate::put::{Put, put};
use crate::record::Operation;
use crate::reserved::Reserved;
use crate::signals::deferring_signals;
use crate::{batch, bulk, far};

/// A tuple space. Any number of threads may use it at once.
///
/// A pattern covers the whole name: `*` stands for any run of bytes and `?` for one byte.
/// The oldest tuple that matches is the one delivered.
#[derive(Clone)]
pub struct Space(pub(crate) Location);

impl Space {
    /// Connects now rather than at the first call, which tells the run that the module has joined.
    pub(crate) fn connect(&self) -> Result<()> {
        let _call = self.0.label.call();
        if self.0.branch.is_some() {
            self.0.daemon.branches()?;
        }
        if self.0.daemon.local()?.is_none() { self.0.daemon.lease().map(drop) } else { Ok(()) }
    }

    /// Stores a tuple. It is in the space when this returns.
    #[inline]
    pub fn put(&self, name: impl AsRef<[u8]>, value: &[u8]) -> Result<Put> {
        let name = name.as_ref();
        if self.put_at_once(name, value) {
            Ok(Put::Stored)
        } else {
            put(&self.0, name, value, None)
        }
    }

    /// Puts a value's bytes. A struct needs the derives of the `zerocopy` crate.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// use zerocopy::{FromBytes, Immutable, IntoBytes};
    ///
    /// #[derive(FromBytes, IntoBytes, Immutable)]
    /// #[repr(C)]
    /// struct Rows {
    ///     first: i32,
    ///     count: i32,
    /// }
    ///
    /// tasks.put_value("t1", &Rows { first: 40, count: 10 })?;
    /// let task = tasks.get("t*")?;
    /// assert_eq!(task.value_as::<Rows>()?.count, 10);
    /// assert!(matches!(task.value_as::<u32>(), Err(lil::Error::WrongType { size: 8, .. })));
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn put_value<T: IntoBytes + Immutable + ?Sized>(
        &self,
        name: impl AsRef<[u8]>,
        value: &T,
    ) -> Result<Put> {
        self.put(name, value.as_bytes())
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
    #[inline(always)]
    pub fn fetch(
        &self,
        pattern: impl AsRef<[u8]>,
        how: Fetch,
    ) -> Result<Option<Incoming<'static>>> {
        if let Some(tuple) = how
            .longest_take()
            .and_then(|most| self.take_at_once(pattern.as_ref(), most, Incoming::copied))
        {
            return Ok(Some(tuple));
        }
        self.find_and_keep(pattern.as_ref(), how)
    }

    fn find_and_keep(&self, pattern: &[u8], how: Fetch) -> Result<Option<Incoming<'static>>> {
        let mut found = self.find(pattern, how)?;
        found.iter_mut().for_each(Incoming::let_go);
        Ok(found)
    }

    /// Like [`Self::fetch`], for a caller that drops the tuple before its next call.
    pub(crate) fn find(&self, pattern: &[u8], how: Fetch) -> Result<Option<Incoming<'static>>> {
        let mut call = self.0.label.fetch(how.op, pattern);
        TooLong::check(pattern, &[])?;
        let patience = how.patience();
        if let Some(journal) = self.0.daemon.journal()
            && let Some(found) = journal.fetch(self.0.object, (pattern, how), patience)?
        {
            match &found {
                Some(tuple) => call.fetched(tuple.name(), tuple.size()),
                None => call.did(Operation::Miss, 0),
            }
            return Ok(found);
        }
        if let Some(branch) = self.0.branch {
            return batch::find(&self.0, branch, (pattern, how), patience, call);
        }
        let Some(mut port) = self.0.daemon.local()? else {
            return far::find(&self.0, (pattern, how), patience, call);
        };
        match port.fetch(self.0.object, pattern, how.ask(), patience) {
            Ok(Fetched::Found) => Incoming::deliver(port, how.ask(), call).map(Some),
            Err(Dealt | Declined) => {
                drop(port);
                far::find(&self.0, (pattern, how), patience, call)
            }
            Ok(Fetched::Missed | Fetched::Ended) => {
                call.waited(port.waited_since);
                call.did(Operation::Miss, 0);
                Ok(None)
            }
            Err(error) => Err(port.fail(error)),
        }
    }

    #[inline]
    fn tuple(&self, pattern: &[u8], how: Fetch) -> Result<Option<Tuple>> {
        let copy = |name: &[u8], value: &[u8]| Tuple { name: name.into(), value: value.into() };
        match how.longest_take().and_then(|longest| self.take_at_once(pattern, longest, copy)) {
            None => self.find(pattern, how)?.map(Incoming::into_tuple).transpose(),
            taken => Ok(taken),
        }
    }

    /// Gets or reads a tuple in place: a large one is used where it lies on this host, not copied.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// tasks.put_value("B", &[0.5_f64, 1.5])?;
    /// let matrix = tasks.borrow("B", lil::Fetch::READ)?.expect("it waits for one");
    /// assert_eq!(matrix.view::<[f64]>()?, [0.5, 1.5]);
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn borrow(&self, pattern: impl AsRef<[u8]>, how: Fetch) -> Result<Option<Borrowed>> {
        self.find(pattern.as_ref(), how)?.map(|it| Borrowed::new(it, how.op == Op::Get)).transpose()
    }

    /// A buffer for a tuple of this space. A large one lies where the tuple will.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// let mut matrix = tasks.reserve(8 << 20)?;
    /// matrix.view_mut::<[f64]>()?.fill(1.0);
    /// matrix.put("B")?;
    /// assert_eq!(tasks.get("B")?.value.len(), 8 << 20);
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn reserve(&self, len: usize) -> Result<Reserved> {
        Reserved::new(&self.0, len)
    }

    /// Puts tuples in order. If a name or a length is past its limit, none is put. If the space
    /// refuses one, some of those after it may be put all the same.
    pub fn put_many(&self, tuples: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)]) -> Result<()> {
        let mut tuples = tuples.iter().map(|(name, value)| (name.as_ref(), value.as_ref()));
        tuples.clone().try_for_each(|(name, value)| TooLong::check(name, value))?;
        if !self.0.daemon.may_share() && self.0.daemon.journal().is_none_or(Journal::is_live) {
            return bulk::put_all(&self.0, tuples);
        }
        tuples.try_for_each(|(name, value)| self.put(name, value).map(drop))
    }

    /// Waits for one match, and takes up to `most` without waiting further, oldest first.
    /// There are none if the timeout passes.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// tasks.put_many(&[("t1", "a"), ("t2", "b"), ("t3", "c")])?;
    /// assert_eq!(tasks.get_many("t*", 2, None)?.len(), 2);
    /// assert_eq!(tasks.count("t*")?, 1);
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn get_many(
        &self,
        pattern: impl AsRef<[u8]>,
        most: usize,
        timeout: Option<Duration>,
    ) -> Result<Vec<Tuple>> {
        let mut tuples = Vec::new();
        self.take_each(pattern.as_ref(), most, usize::MAX, timeout, |tuple| {
            tuple.into_tuple().map(|tuple| tuples.push(tuple))
        })?;
        Ok(tuples)
    }

    /// It stops at a tuple that is longer than `room`, which is an error only if that is the first.
    pub(crate) fn take_each(
        &self,
        pattern: &[u8],
        most: usize,
        room: usize,
        timeout: Option<Duration>,
        mut keep: impl FnMut(Incoming<'_>) -> Result<()>,
    ) -> Result<usize> {
        if most == 0 {
            return Err(Error::Invalid("the number of tuples to get is 0".into()));
        }
        if self.0.branch.is_some() {
            // Its bursts need no dealing, and each would recall what was dealt.
            return Self(Location { branch: None, ..self.0.clone() })
                .take_each(pattern, most, room, timeout, keep);
        }
        let how = Fetch::GET.fitting(room);
        let Some(first) = self.find(pattern, timeout.map_or(how, |it| how.within(it)))? else {
            return Ok(0);
        };
        // A signal that ended the call now would lose what it has taken.
        deferring_signals(|| {
            keep(first)?;
            // A burst may take a tuple after a miss, where a replay would stop.
            let mut taken = match self.0.daemon.may_share() || self.0.daemon.journal().is_some() {
                true => 1,
                false => match bulk::take_more(&self.0, pattern, most, room, &mut keep)? {
                    ControlFlow::Break(taken) => return Ok(taken),
                    ControlFlow::Continue(taken) => taken,
                },
            };
            while taken < most {
                match self.find(pattern, how.without_waiting()) {
                    Ok(Some(tuple)) => keep(tuple)?,
                    Ok(None) | Err(Error::DoesNotFit { .. }) => break,
                    Err(error) => return Err(error),
                }
                taken += 1;
            }
            Ok(taken)
        })
    }

    /// Internal: stores a tuple if that is quick and sure, and says whether it has.
    #[doc(hidden)]
    pub fn put_at_once(&self, name: &[u8], value: &[u8]) -> bool {
        self.0.put_at_once(name, value)
    }

    /// Internal: the same for a get of up to `longest` bytes, whose name and value it shows.
    #[doc(hidden)]
    #[inline(always)]
    pub fn take_at_once<T>(
        &self,
        pattern: &[u8],
        longest: usize,
        receive: impl FnOnce(&[u8], &[u8]) -> T,
    ) -> Option<T> {
        self.0.take_at_once(pattern, longest, receive)
    }

    /// Internal: the memory limit of its store, if this process works on that.
    #[doc(hidden)]
    pub fn memory_limit(&self) -> Result<Option<u64>> {
        Ok(self.0.daemon.local()?.map(|port| port.store().limit()))
    }

    /// Discards every stored tuple. Calls that are waiting go on waiting.
    pub fn clear(&self) -> Result<()> {
        self.inquire(Op::Clear, &[], |space| space.clear().map(|()| 0)).map(drop)
    }

    /// The number of tuples that match. Only a pattern with wildcards at both ends scans the space.
    pub fn count(&self, pattern: impl AsRef<[u8]>) -> Result<u64> {
        self.inquire(Op::Count, pattern.as_ref(), |space| space.count(pattern.as_ref()))
    }

    /// The number of gets that are waiting, and would take a tuple of this name.
    pub fn waiters(&self, name: impl AsRef<[u8]>) -> Result<u64> {
        self.inquire(Op::Waiters, name.as_ref(), |space| {
            space.waiters(name.as_ref(), |ask| ask.takes)
        })
    }

    /// Makes a call under the store's lock, or else the request that does the same.
    fn inquire(
        &self,
        op: Op,
        name: &[u8],
        call: impl FnOnce(&mut Locked<'_>) -> sng_store::Result<u64>,
    ) -> Result<u64> {
        TooLong::check(name, &[])?;
        if let Some(journal) = self.0.daemon.journal() {
            if let Some(number) = journal.inquire(op, self.0.object, name)? {
                return Ok(number);
            }
        } else if let Some(port) = self.0.daemon.local()? {
            let _call = self.0.label.call();
            match port.locked(self.0.object, call) {
                Err(Dealt) => {}
                result => return result.map_err(|error| port.fail(error)),
            }
        }
        self.ask_daemon(op, name)
    }

    /// Makes a request whose answer is nothing, or a number.
    pub(crate) fn ask_daemon(&self, op: Op, name: &[u8]) -> Result<u64> {
        let _call = self.0.label.call();
        let (mut lease, mut number) = (self.0.daemon.lease()?, [0; size_of::<u64>()]);
        match lease.call(&Request { name, ..Request::new(op, self.0.object) })? {
            Outcome::Tuple | Outcome::Done => {
                lease.read_body(&mut number).map(|_| u64::from_le_bytes(number))
            }
            _ => Err(Error::bad_reply()),
        }
    }
}
