//! Which puts may go on near the memory limit, and the connections that wait for room.
//!
//! A module of this host brings its put here too when the store has no room for it.

use sng_store::limits::{PIPE_BYTES, RESERVE_SHARE};
use sng_store::{Locked, Room, Store, cost_of};
use sng_wire::frame::Op;
use sng_wire::request::Request;

use super::failure::{Failure, Result};
use crate::connection::Peer;

#[derive(Default)]
pub(super) struct Shortage {
    /// Each with the object that it puts in, longest waiting first.
    pub(super) waiting: Vec<(Peer, u32)>,
    /// Every take has been counted, and modules tell of each further one.
    pub(super) is_measured: bool,
    /// Something has happened that may let one of them through.
    pub(super) is_worth_trying: bool,
    /// Puts fail rather than wait, until there is room again.
    pub(super) has_given_up: bool,
    /// Modules have been told of that, and bring all their puts here.
    pub(super) sees_all_puts: bool,
}

impl Shortage {
    /// Checks that there is room for a request with a body of `len` bytes, at the object `name`.
    ///
    /// The reserve is for puts that keep the run moving: the results of a task in hand, and those
    /// that add nothing because they replace a tuple or go straight to a waiter.
    #[inline]
    pub(super) fn admit(
        &mut self,
        (store, locked, name): (&Store, &Locked<'_>, &str),
        (request, len): (&Request<'_>, usize),
        is_result: bool,
    ) -> Result<()> {
        // A pipe bounds itself, except for the size of one message.
        if !(request.op == Op::Put || request.op == Op::Send && len > PIPE_BYTES) {
            return Ok(());
        }
        let (needs, limit) = (cost_of(request.name.len(), len), store.limit());
        if store.allows(needs, Room::Ordinary) {
            self.has_given_up = false;
            return Ok(());
        }
        let growth = if request.op == Op::Put { locked.growth(request.name, len)? } else { needs };
        // Takes that are not counted yet may have ended the give-up.
        let is_hopeless = self.has_given_up && self.is_measured;
        let may_use_reserve = is_result || needs > limit - limit / RESERVE_SHARE || is_hopeless;
        let cause = if needs > limit {
            "it can never fit"
        } else if growth == 0 || may_use_reserve && store.allows(growth, Room::Reserve) {
            return Ok(());
        } else if is_hopeless {
            "every module is waiting, so nobody can make room"
        } else {
            return Err(Failure::Full);
        };
        Err(Failure::Refused(format!(
            "no room for {len} bytes in {name:?}: {cause}; the daemon holds {} bytes and its limit \
             is {limit}, which `sng prun --memory` sets",
            store.used()
        )))
    }
}
