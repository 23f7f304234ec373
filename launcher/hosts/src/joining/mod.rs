//! `sng join`: lending this machine, or this allocation's hosts, to a run that is going on elsewhere.
//!
//! Each host gets an ordinary agent, and this process passes its stream on to the run's launcher.

mod departure;
mod failure;
mod offers;
mod relay;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use sng_join::Invitation;
use sng_run::limits::HOST_TIME;
use sng_run::reach::Reach;

use self::departure::Departure;
pub use self::failure::Failure;
use crate::Source;

/// Adds so many workers, or one for each slot, until the run ends, a signal comes, or the time is up.
/// `tell` is given news for the user. It takes over this process's signals.
pub fn join(
    invitation: &Invitation,
    (workers, time): (Option<usize>, Option<Duration>),
    tell: fn(&str),
) -> anyhow::Result<Vec<Failure>> {
    let departure = Arc::new(Departure::default());
    departure.watch(time, tell)?;
    let pool = Source::Own.pool()?;
    let address = match sng_join::find(invitation) {
        Ok(address) => address,
        Err(refusal) => return Ok(vec![refusal.into()]),
    };
    let reach = Reach::new(std::env::current_exe()?, pool.origin, HOST_TIME);
    let way = relay::Way { reach: &reach, invitation, address, departure: &departure };
    thread::scope(|scope| {
        let serve = |(host, offer)| {
            let host = (host, &pool.hosts[host]);
            thread::Builder::new().spawn_scoped(scope, move || way.serve(host, &offer))
        };
        let threads =
            offers::of(&pool, workers).into_iter().map(serve).collect::<Result<Vec<_>, _>>();
        let threads = threads.inspect_err(|_| departure.leave())?;
        Ok(threads.into_iter().filter_map(|thread| thread.join().ok()?.err()).collect())
    })
}
