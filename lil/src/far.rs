//! A get or a read that goes by a socket. A large value that is read comes through this host's cache.

use sng_store::{Loan, Patience};
use sng_wire::frame::{Op, Outcome, Reference, flag};
use sng_wire::request::Request;
use zerocopy::IntoBytes;

use crate::daemon::{Daemon, Location};
use crate::error::{Error, Result};
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::record::{Call, Operation};
use crate::remote::call_until;
use crate::thread::Lease;

enum Value {
    /// It comes next on this connection.
    Coming(Lease),
    Lent(Loan),
}

pub(crate) enum Answer {
    Final(Option<Incoming<'static>>),
    /// This host's branch has older matches, so the call goes on there.
    Dealt(Call),
}

pub(crate) fn find(
    space: &Location,
    asked: (&[u8], Fetch),
    patience: Patience,
    call: Call,
) -> Result<Option<Incoming<'static>>> {
    match ask(space, asked, patience, call)? {
        Answer::Final(found) => Ok(found),
        Answer::Dealt(_) => Err(Error::bad_reply()),
    }
}

#[inline(never)]
pub(crate) fn ask(
    space: &Location,
    (pattern, how): (&[u8], Fetch),
    patience: Patience,
    mut call: Call,
) -> Result<Answer> {
    let (mut home, mut request) = (space.daemon.lease()?, how.request(space.object, pattern));
    let relay = space.daemon.relay().filter(|_| how.op == Op::Read);
    if relay.is_some() {
        request.flags |= flag::REFER;
    }
    let outcome = match patience {
        Patience::None => home.call(&request),
        Patience::Until(deadline) => call_until(&mut home, &request, Some(deadline)),
        Patience::Endless => call_until(&mut home, &request, None),
    };
    let lease = match (outcome?, relay) {
        (Outcome::Tuple, _) => home,
        (Outcome::Reference, Some(relay)) => {
            let name = home.name().to_vec();
            match follow(space, home, &name, relay)? {
                Value::Coming(lease) => lease,
                Value::Lent(loan) => {
                    call.fetched(&name, loan.len());
                    return Ok(Answer::Final(Some(Incoming::lent(&name, loan))));
                }
            }
        }
        (Outcome::Miss, _) => {
            call.did(Operation::Miss, 0);
            return Ok(Answer::Final(None));
        }
        (Outcome::Dealt, _) => return Ok(Answer::Dealt(call)),
        (Outcome::TooLarge, _) => return Err(home.misfit(how.ask().limit as usize)),
        _ => return Err(Error::bad_reply()),
    };
    call.fetched(lease.name(), lease.unread());
    Ok(Answer::Final(Some(Incoming::leased(lease, call))))
}

/// Asks for the value that the reply on `home` refers to: of the cache, and of the home if that fails.
fn follow(space: &Location, mut home: Lease, name: &[u8], relay: &Daemon) -> Result<Value> {
    let mut reference = [0; size_of::<Reference>()];
    home.read_body(&mut reference)?;
    let request = Request { name, body: &reference, ..Request::new(Op::Value, space.object) };
    let body = &[&reference[..], &space.daemon.identity().to_le_bytes()].concat();
    if let Ok(value) = ask_cache(relay, Request { op: Op::CachedValue, body, ..request }) {
        // If this fails, so does the next call. The tuple is ours either way.
        let release = Request { flags: flag::QUIET, ..Request::new(Op::Release, 0) };
        let _ = home.queue(&release).and_then(|()| home.flush());
        return Ok(value);
    }
    let is_sent = home.call(&request)? == Outcome::Tuple;
    is_sent.then_some(Value::Coming(home)).ok_or_else(Error::bad_reply)
}

fn ask_cache(relay: &Daemon, request: Request<'_>) -> Result<Value> {
    let store = relay.local()?.map(|port| port.store().clone());
    let (flags, tag) = store.as_ref().map_or((0, 0), |store| (flag::MAP, store.member()));
    let (mut lease, mut offer) = (relay.lease()?, [0_u32; 4]);
    match (lease.call(&Request { flags, tag, ..request })?, store) {
        (Outcome::Tuple, _) => Ok(Value::Coming(lease)),
        (Outcome::Loan, Some(store)) => {
            lease.read_body(offer.as_mut_bytes())?;
            Ok(Value::Lent(Loan::accept(&store, offer)?))
        }
        _ => Err(Error::bad_reply()),
    }
}
