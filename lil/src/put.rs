//! A put: into the store if that can take it now, and otherwise by way of the daemon.

use sng_store::Error::{Dealt, Declined, Exhausted, NoRoom};
use sng_store::{Ahead, Draft, Room, Value};
use sng_wire::control::Branch;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::request::{Request, TooLong};

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::order;
use crate::record::Operation;
use crate::thread::Local;

/// What a put did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Put {
    /// The tuple was stored, or handed to a waiting get.
    Stored,
    /// It replaced the value of a tuple of that name.
    Replaced,
}

impl Put {
    #[inline]
    fn having(replaced: bool) -> Self {
        if replaced { Self::Replaced } else { Self::Stored }
    }

    #[inline]
    pub(crate) fn of(outcome: Outcome) -> Result<Self> {
        match outcome {
            Outcome::Done => Ok(Self::Stored),
            Outcome::Replaced => Ok(Self::Replaced),
            _ => Err(Error::bad_reply()),
        }
    }
}

/// Why a put has not been made.
pub(crate) enum Unput {
    /// The daemon must be asked, with these flags.
    Declined(u8),
    Failed(Error),
}

impl Unput {
    #[cold]
    fn after(error: sng_store::Error, port: Local, room: Room) -> Self {
        match error {
            NoRoom | Dealt | Declined | Exhausted(_) => {
                Self::Declined(if room == Room::Reserve { flag::RESERVE } else { 0 })
            }
            error => Self::Failed(port.fail(error)),
        }
    }
}

/// The port for a put, and how much of the memory limit that may fill.
#[inline]
fn begin_put(
    name: &[u8],
    bytes: &[u8],
    enter: impl FnOnce() -> Result<Option<Local>>,
) -> std::result::Result<(Local, Room), Unput> {
    TooLong::check(name, bytes).map_err(|part| Unput::Failed(part.into()))?;
    let mut port = enter().map_err(Unput::Failed)?.ok_or(Unput::Declined(0))?;
    let room = port.next_room();
    Ok((port, room))
}

/// Puts into the store on this host, and never waits for room. `draft` is given if the bytes are
/// the start of one.
#[inline]
pub(crate) fn put_locally(
    space: &Location,
    name: &[u8],
    bytes: &[u8],
    draft: Option<&Draft>,
) -> std::result::Result<Put, Unput> {
    let (mut port, room) = begin_put(name, bytes, || space.daemon.local())?;
    // A draft of another store is one from before the daemon took this process for dead.
    let (value, granted) = match draft.filter(|it| it.is_in(port.store())) {
        Some(draft) => (Value::Large(draft.value(bytes.len())), Room::Granted),
        None => (Value::Bytes(bytes), room),
    };
    match port.put(space.object, name, value, granted) {
        Ok(replaced) => Ok(Put::having(replaced)),
        Err(error) => Err(Unput::after(error, port, room)),
    }
}

/// The same into the log of a space's branch.
fn put_ahead(
    space: &Location,
    branch: Branch,
    name: &[u8],
    bytes: &[u8],
) -> std::result::Result<Put, Unput> {
    let (mut port, room) = begin_put(name, bytes, || space.daemon.branches())?;
    match (Ahead { port: &mut port, space: space.object, branch }).put(name, bytes) {
        Ok(()) => order::get_ahead(space.daemon.number()),
        Err(error) => return Err(Unput::after(error, port, room)),
    }
    Ok(Put::Stored)
}

#[inline(never)]
pub(crate) fn put(
    space: &Location,
    name: &[u8],
    bytes: &[u8],
    draft: Option<&Draft>,
) -> Result<Put> {
    let mut call = space.label.call();
    call.named(name);
    if let Some(journal) = space.daemon.journal() {
        TooLong::check(name, bytes)?;
        if let Some(replaced) = journal.put(space.object, name, bytes)? {
            call.did(Operation::Put, bytes.len());
            return Ok(Put::having(replaced));
        }
    }
    let put = match space.branch {
        None => put_locally(space, name, bytes, draft),
        Some(branch) => put_ahead(space, branch, name, bytes),
    };
    let put = match put {
        Ok(put) => put,
        Err(unput) => put_by_socket(space, name, bytes, unput)?,
    };
    call.did(Operation::Put, bytes.len());
    Ok(put)
}

#[inline(never)]
fn put_by_socket(space: &Location, name: &[u8], body: &[u8], unput: Unput) -> Result<Put> {
    let request = Request { name, body, ..Request::new(Op::Put, space.object) };
    match unput {
        Unput::Declined(flags) => {
            Put::of(space.daemon.lease()?.call(&Request { flags, ..request })?)
        }
        Unput::Failed(Error::MidCall) => space.daemon.put_behind(&request).map(|()| Put::Stored),
        Unput::Failed(error) => Err(error),
    }
}
