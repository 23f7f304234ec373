//! A get from another host's space under `--batch`: of a tuple that has been dealt to this host, and
//! otherwise of the home.

use std::time::Instant;

use sng_store::pattern::is_exact;
use sng_store::{Ahead, Patience};
use sng_wire::control::Branch;
use sng_wire::frame::Op;

use crate::daemon::Location;
use crate::error::{Error, Result};
use crate::far::{self, Answer};
use crate::fetch::Fetch;
use crate::incoming::Incoming;
use crate::order;
use crate::record::Call;

pub(crate) fn find(
    space: &Location,
    branch: Branch,
    (pattern, how): (&[u8], Fetch),
    patience: Patience,
    mut call: Call,
) -> Result<Option<Incoming<'static>>> {
    let (ask, mut asked) = (how.ask(), None::<Instant>);
    loop {
        let port = space.daemon.branches()?.filter(|_| how.op == Op::Get && !is_exact(pattern));
        let mut is_repeat = false;
        if let Some(mut port) = port {
            let mut ahead = Ahead { port: &mut port, space: space.object, branch };
            asked.into_iter().for_each(|it| ahead.asked_in_vain(it.elapsed()));
            let looked = ahead.take(pattern, ask, patience).and_then(|is_found| {
                is_repeat = !is_found && ahead.asks_home(pattern)?;
                Ok(is_found)
            });
            match looked {
                Ok(true) => {
                    // What the thread does next must not outlive a take that is lost with this host.
                    if space.daemon.journal().is_some() {
                        order::get_ahead(space.daemon.number());
                    }
                    return Incoming::deliver(port, ask, call).map(Some);
                }
                Ok(false) => {}
                Err(error) => return Err(port.fail(error)),
            }
        }
        let how = if is_repeat { how.taking_dealt() } else { how };
        asked = Some(Instant::now());
        match far::ask(space, (pattern, how), patience, call)? {
            Answer::Final(found) => return Ok(found),
            Answer::Dealt(same) if is_repeat => call = same,
            Answer::Dealt(_) => return Err(Error::bad_reply()),
        }
    }
}
