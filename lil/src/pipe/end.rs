//! One process's connection for an end of a pipe, which its threads take turns on.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::fork::PerProcess;
use crate::remote::Connection;
use crate::signals;

/// How often a call that must not sleep on a lock tries an end that another thread is using.
pub(crate) const TURN_TIME: Duration = Duration::from_millis(5);

/// What the module's page holds for this end.
pub(crate) type Shared = Option<&'static [AtomicU64; 2]>;

pub(super) struct End<T> {
    pub(super) location: Location,
    pub(super) shared: Shared,
    link: PerProcess<Mutex<Option<Link<T>>>>,
}

pub(crate) struct Link<T> {
    pub(super) connection: Connection,
    pub(super) state: T,
}

pub(crate) type Turn<'a, T> = MutexGuard<'a, Option<Link<T>>>;

impl<T: Default> End<T> {
    pub(super) fn new(location: Location, shared: Shared) -> Arc<Self> {
        Arc::new(Self { location, shared, link: PerProcess::default() })
    }

    /// Never waits: if another thread is using the link, it exists.
    pub(super) fn connect(&self) -> Result<()> {
        let _call = self.location.label.call();
        if self.location.daemon.local()?.is_some() {
            return Ok(());
        }
        if self.location.daemon.journal().is_some() {
            return self.location.daemon.lease().map(drop);
        }
        self.link.get().try_lock().map_or(Ok(()), |mut link| self.connected(&mut link).map(drop))
    }

    pub(super) fn try_lock(&self) -> Option<Turn<'_, T>> {
        match self.link.get().try_lock() {
            Ok(link) => Some(link),
            Err(TryLockError::Poisoned(link)) => Some(link.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// It times out if another thread keeps the link until the deadline.
    pub(super) fn with_link<R>(
        &self,
        deadline: Option<Instant>,
        call: impl FnOnce(&mut Link<T>) -> Result<R>,
    ) -> Result<R> {
        call(self.connected(&mut *self.lock(deadline)?)?)
    }

    fn lock(&self, deadline: Option<Instant>) -> Result<Turn<'_, T>> {
        if deadline.is_none() && !signals::are_heeded() {
            return Ok(self.link.get().lock().unwrap_or_else(PoisonError::into_inner));
        }
        loop {
            match self.try_lock() {
                None if signals::end_the_call() => return Err(Error::Interrupted),
                None if deadline.is_none_or(|it| Instant::now() < it) => {
                    std::thread::sleep(TURN_TIME)
                }
                link => return link.ok_or(Error::TimedOut),
            }
        }
    }

    fn connected<'a>(&self, link: &'a mut Option<Link<T>>) -> Result<&'a mut Link<T>> {
        Ok(match link {
            Some(link) if link.connection.is_broken() => {
                return Err(Error::Lost(std::io::Error::other("an earlier call was cut short")));
            }
            Some(link) => link,
            None => {
                let daemon = &self.location.daemon;
                let connection = Connection::new((daemon.open_line()?, daemon.number()), None);
                link.insert(Link { connection, state: T::default() })
            }
        })
    }
}
