//! What each thread keeps between calls: its ways into stores, and its connections.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{Ordering, compiler_fence};

use sng_store::Port;

use crate::error::{Error, Result};
use crate::fork;
use crate::order;
use crate::remote::Connection;
use crate::signals;

/// Tells a daemon from every other, and this process from those that it was forked from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key(u64);

impl Key {
    #[inline]
    pub(crate) fn new(daemon: u32) -> Self {
        Self(u64::from(daemon) << 32 | u64::from(fork::generation()))
    }

    #[inline]
    fn daemon(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

struct Thread {
    /// It is at work in a store. A call that finds this set has been made by a signal handler.
    is_busy: Cell<bool>,
    /// Only the call that has set that touches these: the port that was used last, and the others.
    port: RefCell<Option<(Key, Box<Port>)>>,
    ports: RefCell<Vec<(Key, Box<Port>)>>,
    /// The connections that no call is using, the last used last.
    idle: RefCell<Vec<(Key, Box<Connection>)>>,
    /// That of the puts which a handler could not wait for.
    behind: Cell<Option<Lease>>,
    is_behind: Cell<bool>,
}

thread_local! {
    /// Exit handlers run after it is gone, and start afresh in each call.
    static THREAD: Thread = const {
        Thread {
            is_busy: Cell::new(false),
            port: RefCell::new(None),
            ports: RefCell::new(Vec::new()),
            idle: RefCell::new(Vec::new()),
            behind: Cell::new(None),
            is_behind: Cell::new(false),
        }
    };
}

impl Thread {
    /// False if it was busy already.
    #[inline]
    fn enter(&self) -> bool {
        let was_idle = !self.is_busy.replace(true);
        compiler_fence(Ordering::SeqCst);
        was_idle
    }

    #[inline]
    fn leave(&self) {
        compiler_fence(Ordering::SeqCst);
        // First, since a handler's call that found the thread idle would overtake those puts.
        if self.is_behind.get() {
            catch_up();
        }
        compiler_fence(Ordering::SeqCst);
        self.is_busy.set(false);
    }

    #[cold]
    fn swap_port(&self, key: Key, last: Option<(Key, Box<Port>)>) -> Option<Box<Port>> {
        let mut ports = self.ports.borrow_mut();
        ports.extend(last);
        ports.iter().position(|it| it.0 == key).map(|at| ports.swap_remove(at).1)
    }
}

/// Makes a call that never waits on the port that this thread used last, if that is to this daemon.
#[inline(always)]
pub(crate) fn at_once<T>(key: Key, call: impl FnOnce(&mut Port) -> Option<T>) -> Option<T> {
    let result = THREAD.try_with(
        #[inline(always)]
        move |thread| {
            if !thread.enter() {
                return None;
            }
            let result = match thread.port.try_borrow_mut().as_deref_mut() {
                Ok(Some((its, port))) if *its == key => call(port),
                _ => None,
            };
            thread.leave();
            result
        },
    );
    result.ok()?
}

/// Does something that may take one of a store's locks, outside any call.
pub(crate) fn busily<T>(work: impl FnOnce() -> T) -> T {
    let has_entered = THREAD.try_with(Thread::enter).unwrap_or(false);
    let result = work();
    if has_entered {
        THREAD.with(Thread::leave);
    }
    result
}

/// Sole use of a port, which goes back to the thread afterwards.
pub(crate) struct Local {
    key: Key,
    port: Option<Box<Port>>,
    /// Otherwise it is within another call, or the thread has ended.
    has_entered: bool,
}

impl Local {
    /// This thread's port for a daemon, if it has one or `open` makes one. That is told whether
    /// another call of this thread may be in progress.
    #[inline]
    pub(crate) fn enter(
        key: Key,
        open: impl FnOnce(bool) -> Result<Option<Box<Port>>>,
    ) -> Result<Option<Self>> {
        order::before_call(key.daemon())?;
        let entered = THREAD.try_with(|thread| {
            thread.enter().then(|| match thread.port.take() {
                Some((its, port)) if its == key => Some(port),
                last => thread.swap_port(key, last),
            })
        });
        let entered = entered.ok().flatten();
        let mut local = Self { key, has_entered: entered.is_some(), port: entered.flatten() };
        if local.port.is_none() {
            local.port = open(!local.has_entered)?;
        }
        Ok(local.port.is_some().then_some(local))
    }

    /// Gives up the port, if the error is one that outlasts the call.
    #[cold]
    pub(crate) fn fail(mut self, error: sng_store::Error) -> Error {
        self.port.take_if(|_| error == sng_store::Error::Abandoned);
        error.into()
    }
}

impl Deref for Local {
    type Target = Port;

    #[inline]
    fn deref(&self) -> &Port {
        self.port.as_ref().expect("present until dropped")
    }
}

impl DerefMut for Local {
    #[inline]
    fn deref_mut(&mut self) -> &mut Port {
        self.port.as_mut().expect("present until dropped")
    }
}

impl Drop for Local {
    #[inline]
    fn drop(&mut self) {
        if let Some(port) = &mut self.port {
            port.found.loan = None;
        }
        if self.has_entered {
            let _ = THREAD.try_with(|thread| {
                thread.port.replace(self.port.take().map(|port| (self.key, port)));
                thread.leave();
            });
        }
    }
}

/// Sole use of a connection, which goes back to the thread afterwards.
pub(crate) struct Lease {
    key: Key,
    connection: Option<Box<Connection>>,
}

impl Lease {
    /// This thread's connection to a daemon, which `open` makes if there is none.
    #[inline]
    pub(crate) fn take(key: Key, open: impl FnOnce() -> Result<Box<Connection>>) -> Result<Self> {
        let idle = THREAD.try_with(|thread| {
            let mut idle = thread.idle.try_borrow_mut().ok()?;
            let at = idle.iter().rposition(|it| it.0 == key)?;
            Some(idle.remove(at).1)
        });
        Ok(Self { key, connection: Some(idle.ok().flatten().map_or_else(open, Ok)?) })
    }

    /// The connection that [`Self::leave_behind`] was last given, if that is to this daemon.
    pub(crate) fn behind(key: Key) -> Option<Self> {
        THREAD.try_with(|thread| thread.behind.take()).ok().flatten().filter(|it| it.key == key)
    }

    /// Has its answers awaited as soon as this thread holds no lock.
    pub(crate) fn leave_behind(self) {
        let _ = THREAD.try_with(|thread| {
            thread.behind.set(Some(self));
            thread.is_behind.set(true);
        });
    }
}

/// Waits for the puts that were [left behind](Lease::leave_behind). The daemon reports any failure.
#[cold]
pub(crate) fn catch_up() {
    if !THREAD.try_with(|thread| thread.is_behind.get()).unwrap_or(false) {
        return;
    }
    // A further handler's put would overtake them.
    let _held = signals::hold();
    let behind = THREAD.try_with(|thread| {
        thread.is_behind.set(false);
        thread.behind.take()
    });
    if let Ok(Some(mut lease)) = behind {
        while lease.unanswered() > 0 && lease.answer().is_ok() {}
    }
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
            let _ = THREAD.try_with(|thread| {
                thread.idle.try_borrow_mut().map(|mut it| it.push((self.key, connection)))
            });
        }
    }
}
