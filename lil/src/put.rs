//! A put: into the store if that can take it now, and otherwise by way of the daemon.

use sng_store::Error::{Declined, Exhausted, NoRoom};
use sng_store::{Draft, Room, Value};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::request::{Request, TooLong};

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::record::Operation;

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
    pub(crate) fn of(outcome: Outcome) -> Result<Self> {
        match outcome {
            Outcome::Done => Ok(Self::Stored),
            Outcome::Replaced => Ok(Self::Replaced),
            _ => Err(Error::bad_reply()),
        }
    }
}

/// `draft` is given if the bytes are the start of one.
#[inline]
pub(crate) fn put(
    space: &Location,
    name: &[u8],
    bytes: &[u8],
    draft: Option<&Draft>,
) -> Result<Put> {
    let mut call = space.label.call();
    call.named(name);
    TooLong::check(name, bytes)?;
    let request =
        |flags| Request { flags, name, body: bytes, ..Request::new(Op::Put, space.object) };
    let put = match space.daemon.local() {
        Ok(Some(mut port)) => {
            let room = port.next_room();
            // A draft of another store is one from before the daemon took this process for dead.
            let result = match draft.filter(|it| it.is_in(port.store())) {
                Some(draft) => port.put(
                    space.object,
                    name,
                    Value::Large(draft.value(bytes.len())),
                    Room::Granted,
                ),
                None => port.put(space.object, name, Value::Bytes(bytes), room),
            };
            match result {
                Ok(false) => Put::Stored,
                Ok(true) => Put::Replaced,
                Err(NoRoom | Declined | Exhausted(_)) => ask_daemon(
                    space,
                    &request(if room == Room::Reserve { flag::RESERVE } else { 0 }),
                )?,
                Err(error) => return Err(port.fail(error)),
            }
        }
        Ok(None) => ask_daemon(space, &request(0))?,
        Err(Error::MidCall) => space.daemon.put_behind(&request(0)).map(|()| Put::Stored)?,
        Err(error) => return Err(error),
    };
    call.did(Operation::Put, bytes.len());
    Ok(put)
}

#[inline(never)]
fn ask_daemon(space: &Location, request: &Request<'_>) -> Result<Put> {
    Put::of(space.daemon.lease()?.call(request)?)
}
