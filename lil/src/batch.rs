//! The calls on another host's space under `--batch`. They are made in its branch on this host, and
//! go to the home only where that will not do.

use sng_store::Ahead;
use sng_store::Error::{Declined, Exhausted, NoRoom};
use sng_store::pattern::is_exact;
use sng_wire::control::Branch;
use sng_wire::frame::Op;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::far::{self, Answer};
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::record::Call;

/// Logs a put. False if the home must be asked.
pub(crate) fn put(space: &Location, branch: Branch, name: &[u8], bytes: &[u8]) -> Result<bool> {
    let Some(mut port) = space.daemon.branches()? else { return Ok(false) };
    let put = Ahead { port: &mut port, space: space.object, branch }.put(name, bytes);
    match put {
        Ok(()) => space.daemon.note_put_ahead(),
        Err(NoRoom | Declined | Exhausted(_)) => return Ok(false),
        Err(error) => return Err(port.fail(error)),
    }
    Ok(true)
}

pub(crate) fn find(
    space: &Location,
    branch: Branch,
    (pattern, how): (&[u8], Fetch),
    mut call: Call,
) -> Result<Option<Incoming<'static>>> {
    let (ask, patience) = (how.ask(), how.patience());
    loop {
        let port = space.daemon.branches()?.filter(|_| how.op == Op::Get && !is_exact(pattern));
        let mut is_repeat = false;
        if let Some(mut port) = port {
            let mut ahead = Ahead { port: &mut port, space: space.object, branch };
            let looked = ahead.take(pattern, ask, patience).and_then(|is_found| {
                is_repeat = !is_found && ahead.asks_home(pattern)?;
                Ok(is_found)
            });
            match looked {
                Ok(true) => return Incoming::deliver(port, ask, call).map(Some),
                Ok(false) => {}
                Err(error) => return Err(port.fail(error)),
            }
        }
        let how = if is_repeat { how.taking_dealt() } else { how };
        match far::ask(space, (pattern, how), patience, call)? {
            Answer::Final(found) => return Ok(found),
            Answer::Dealt(same) if is_repeat => call = same,
            Answer::Dealt(_) => return Err(Error::bad_reply()),
        }
    }
}
