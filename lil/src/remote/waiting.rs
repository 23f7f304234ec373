//! Waits that can be given up: for a reply on any of several connections, until a deadline.
//!
//! The daemon has no timers. A client that has waited enough sends a cancel, and its request gets one
//! answer, whichever side wins the race. So no tuple is lost to a timeout.

use std::ptr;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::time::TimeSpec;
use sng_wire::frame::Outcome;
use sng_wire::net::POLL_MARK;
use sng_wire::request::Request;

use super::connection::Connection;
use crate::error::{Error, Result};
use crate::signals;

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

/// Like [`Connection::call`], for a request that waits. It misses if the deadline passes.
#[inline]
pub(crate) fn call_until(
    connection: &mut Connection,
    request: &Request<'_>,
    deadline: Option<Instant>,
) -> Result<Outcome> {
    if deadline.is_none() && !signals::are_heeded() {
        return connection.call(request);
    }
    loop {
        connection.queue(request)?;
        let woken = await_reply(&mut [connection], deadline)?;
        if woken != Woken::Reply {
            connection.cancel(request)?;
        }
        match (connection.outcome()?, woken) {
            (Outcome::Miss, Woken::Interrupted) => return Err(Error::Interrupted),
            // A replay of the signal that a dead predecessor got.
            (Outcome::Miss, _) if deadline.is_none() => {}
            (outcome, _) => return Ok(outcome),
        }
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
        return match connection.stream.await_input() {
            Err(error) if error.raw_os_error() == Some(libc::ECANCELED) => Ok(Woken::Interrupted),
            result => connection.check(result).map(|()| Woken::Reply),
        };
    }
    while !connections.iter().any(|it| it.stream.has_input()) {
        let now = Instant::now();
        if deadline.is_some_and(|deadline| now >= deadline) {
            return Ok(Woken::Deadline);
        }
        if !sleep(connections, deadline.map(|deadline| deadline - now))? && signals::end_the_call()
        {
            return Ok(Woken::Interrupted);
        }
    }
    Ok(Woken::Reply)
}

/// False if a signal has woken it.
fn sleep(connections: &mut [&mut Connection], time: Option<Duration>) -> Result<bool> {
    if let Some(connection) = connections.iter_mut().find(|it| !it.stream.line().may_sleep()) {
        let heard = connection.stream.await_input();
        return connection.check(heard).map(|()| true);
    }
    let entry = |connection: &mut &mut Connection| {
        let fd = connection.stream.line().socket.raw();
        connection.check(fd).map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 })
    };
    let mut entries: Vec<_> = connections.iter_mut().map(entry).collect::<Result<_>>()?;
    match poll(&mut entries, time) {
        Err(Errno::EINTR) => return Ok(false),
        result => result.map_err(|error| Error::Lost(error.into()))?,
    }
    let woken = connections.iter_mut().zip(entries).filter(|(_, it)| it.revents != 0);
    for (connection, _) in woken.filter(|(connection, _)| connection.stream.line().hear()) {
        let heard = connection.stream.await_input();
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
