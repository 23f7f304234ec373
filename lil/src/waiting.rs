//! Waits that can be given up: for a reply on any of several connections, until a deadline.
//!
//! The daemon has no timers. A client that has waited enough sends a cancel, and its request gets one
//! answer, whichever side wins the race. So no tuple is lost to a timeout.

use std::io::{self, BufRead};
use std::os::fd::RawFd;
use std::ptr;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::time::TimeSpec;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::net::POLL_MARK;
use sng_wire::ring::Want;

use crate::connection::{Connection, Request};
use crate::stream::Stream;
use crate::{Error, Result, signals};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Woken {
    Reply,
    Deadline,
    Interrupted,
}

/// A time too distant for the clock is none.
#[inline]
pub(crate) fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    timeout.and_then(|timeout| Instant::now().checked_add(timeout))
}

impl Connection {
    /// Like [`Self::call`], for a request that waits. It misses if the deadline passes.
    #[inline]
    pub(crate) fn call_until(
        &mut self,
        request: &Request<'_>,
        deadline: Option<Instant>,
    ) -> Result<Outcome> {
        if deadline.is_none() && !signals::are_heeded() {
            return self.call(request);
        }
        self.call_or_cancel(request, deadline)
    }

    fn call_or_cancel(
        &mut self,
        request: &Request<'_>,
        deadline: Option<Instant>,
    ) -> Result<Outcome> {
        loop {
            self.queue(request)?;
            let woken = await_reply(&mut [self], deadline)?;
            if woken != Woken::Reply {
                self.cancel(request)?;
            }
            match (self.outcome()?, woken) {
                (Outcome::Miss | Outcome::Dealt, Woken::Interrupted) => {
                    return Err(Error::Interrupted);
                }
                // A replay of the signal that a dead predecessor got.
                (Outcome::Miss, _) if deadline.is_none() => {}
                (outcome, _) => return Ok(outcome),
            }
        }
    }

    pub(crate) fn cancel(&mut self, request: &Request<'_>) -> Result<()> {
        self.queue_aside(&Request { op: Op::Cancel, flags: flag::QUIET, body: &[], ..*request })
    }
}

/// Sends what is queued, and waits until a reply has begun to arrive on one of the connections.
pub(crate) fn await_reply(
    connections: &mut [&mut Connection],
    deadline: Option<Instant>,
) -> Result<Woken> {
    for connection in &mut *connections {
        let sent = connection.expect_reply();
        connection.check(sent)?;
    }
    if let ([connection], None) = (&mut *connections, deadline) {
        return match connection.stream().block() {
            Err(error) if error.raw_os_error() == Some(libc::ECANCELED) => Ok(Woken::Interrupted),
            result => connection.check(result).map(|()| Woken::Reply),
        };
    }
    let start = Instant::now();
    while !connections.iter_mut().any(|it| it.stream().has_reply()) {
        let now = Instant::now();
        if deadline.is_some_and(|deadline| now >= deadline) {
            return Ok(Woken::Deadline);
        }
        if !connections.iter_mut().any(|it| it.stream().linger(now - start))
            && connections.iter_mut().all(|it| it.stream().may_sleep())
            && !sleep(connections, deadline.map(|deadline| deadline - now))?
            && signals::end_the_call()
        {
            return Ok(Woken::Interrupted);
        }
    }
    Ok(Woken::Reply)
}

/// False if a signal has woken it.
fn sleep(connections: &mut [&mut Connection], time: Option<Duration>) -> Result<bool> {
    let entry = |connection: &mut &mut Connection| {
        let fd = connection.stream().descriptor();
        connection.check(fd).map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 })
    };
    let mut entries: Vec<_> = connections.iter_mut().map(entry).collect::<Result<_>>()?;
    match poll(&mut entries, time) {
        Err(Errno::EINTR) => return Ok(false),
        result => result.map_err(|error| Error::Lost(error.into()))?,
    }
    for (connection, _) in connections.iter_mut().zip(entries).filter(|(_, it)| it.revents != 0) {
        let heard = connection.stream().listen();
        connection.check(heard)?;
    }
    Ok(true)
}

#[allow(unsafe_code, reason = "the C library's `ppoll` cannot pass the mark")]
fn poll(entries: &mut [libc::pollfd], time: Option<Duration>) -> nix::Result<()> {
    let mut time = time.map(TimeSpec::from_duration);
    let time =
        time.as_mut().map_or(ptr::null_mut(), |it| ptr::from_mut::<libc::timespec>(it.as_mut()));
    let (count, no_mask) = (entries.len(), ptr::null::<libc::sigset_t>());
    // SAFETY: the kernel writes only to the entries and the time, which we have borrowed mutably.
    let result = unsafe {
        libc::syscall(libc::SYS_ppoll, entries.as_mut_ptr(), count, time, no_mask, POLL_MARK)
    };
    Errno::result(result).map(drop)
}

impl Stream {
    fn has_reply(&mut self) -> bool {
        match self {
            Self::Ring(ring) => ring.has_reply(),
            Self::Socket { socket, .. } => !socket.buffer().is_empty(),
        }
    }

    /// Only a ring can be polled without a system call.
    fn linger(&self, waited: Duration) -> bool {
        matches!(self, Self::Ring(ring) if ring.linger(waited))
    }

    fn block(&mut self) -> io::Result<()> {
        match self {
            Self::Ring(ring) => ring.wait(Want::Reply),
            Self::Socket { socket, .. } => socket.fill_buf().map(drop),
        }
    }

    /// Makes sure that a reply will make the descriptor readable. False if one has come.
    fn may_sleep(&mut self) -> bool {
        match self {
            Self::Ring(ring) => ring.end.may_sleep(Want::Reply).unwrap_or(false),
            Self::Socket { .. } => true,
        }
    }

    fn descriptor(&self) -> io::Result<RawFd> {
        match self {
            Self::Ring(ring) => ring.bell.raw(),
            Self::Socket { socket, .. } => socket.get_ref().socket.raw(),
        }
    }

    /// Takes in what has made the descriptor readable.
    fn listen(&mut self) -> io::Result<()> {
        match self {
            Self::Ring(ring) => ring.listen(),
            Self::Socket { socket, .. } => socket.fill_buf().map(drop),
        }
    }
}
