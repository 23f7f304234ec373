//! What requests act on, and the answering of those that have waited.

use sng_store::{Error, Found, Keeper, Locked, Result, Value, WaiterId};
use sng_wire::control::Report;
use sng_wire::journal::TapeRequest;

use super::clients::Clients;
use super::objects::Objects;
use super::room::Shortage;
use super::waits::Waits;
use crate::branch::Wanted;
use crate::connection::{Caller, Peer, Peers};
use crate::dealer::Dealer;
use crate::tuple::Tuple;

/// A request that is for another part of the daemon.
pub(crate) enum Handoff {
    /// This socket now stands for this member of the store.
    Member(Peer, u32),
    /// This socket now wakes either side of a connection to this daemon of another host.
    Carry(Peer, u32),
    /// Answer from the host's cache.
    Value(Wanted),
    /// Lend this module a tape that is shipped to its home.
    Tape(Caller, u32, TapeRequest),
}

/// What a connection that has closed leaves to be done, once a lock can be had. Each may make room.
pub(super) enum Chore {
    /// Free what a member has held.
    Bury,
    Withdraw(WaiterId),
    Restore(u32, Vec<Tuple>),
}

pub(super) struct State {
    pub(super) keeper: Keeper,
    pub(super) objects: Objects,
    pub(super) clients: Clients,
    pub(super) waits: Waits,
    pub(super) shortage: Shortage,
    /// Connections whose next request needs a lock that a module had.
    pub(super) blocked: Vec<Peer>,
    /// Those whose next request waits for tuples of this space that are dealt, or for joiners' tasks.
    pub(super) held_up: Vec<(Peer, u32)>,
    pub(super) dealer: Dealer,
    pub(super) chores: Vec<Chore>,
    pub(super) found: Box<Found>,
    pub(super) handoffs: Vec<Handoff>,
    pub(super) reports: Vec<Report>,
    pub(super) has_failed: bool,
}

impl State {
    /// Answers the waiting requests that any process has served.
    #[inline]
    pub(super) fn answer_served(&mut self, peers: &mut Peers) {
        if let Err(error) = self.collect(peers) {
            self.fail(error);
        }
    }

    #[inline]
    fn collect(&mut self, peers: &mut Peers) -> Result<()> {
        let (mut served, store) = (self.keeper.served()?, self.keeper.store());
        served.sort_by_key(|&id| self.waits.arrival(id));
        for id in served {
            if let Some(asker) = self.waits.remove(id) {
                self.found.collect(store, id)?;
                let client = &mut self.clients.all[asker.caller.peer];
                client.stop_waiting(asker.caller.peer, peers);
                if asker.ask.removes(self.found.len) {
                    client.latencies.took(store, asker.object, 1);
                } else if asker.ask.takes {
                    client.latencies.gives_up(asker.object);
                }
                if asker.player.is_some() {
                    self.dealer.served(asker.object, asker.player);
                }
                self.clients.send_found(asker, &mut self.found, peers);
            } else if self.objects.woken(id) {
                self.found.collect(store, id)?;
            }
        }
        Ok(())
    }

    /// Whether a tuple is on its way back to its space.
    pub(super) fn is_restoring(&self) -> bool {
        self.chores.iter().any(|it| matches!(it, Chore::Restore(..)))
    }

    /// Has modules bring their puts here while one could make a refusal good, or end a give-up.
    #[cold]
    pub(super) fn route_puts(&mut self) {
        self.shortage.sees_all_puts = self.shortage.has_given_up;
        for (number, object) in (0..).zip(&self.objects.all) {
            let must_see = self.shortage.has_given_up || !object.refused.is_empty();
            self.keeper.set_refusals(number, must_see);
        }
    }

    /// Does the chores and settles the pipes that it can. False if any is left.
    #[inline]
    pub(super) fn catch_up(&mut self, peers: &mut Peers) -> bool {
        if self.shortage.sees_all_puts != self.shortage.has_given_up {
            self.route_puts();
        }
        self.do_chores();
        self.answer_served(peers);
        if !self.objects.stirred.is_empty() {
            self.settle_pipes(peers);
            // That may have served our own waiters, and no module would tell of those.
            self.answer_served(peers);
        }
        // Last, since all of the above may have dropped loans under a lock.
        let cleared = self.keeper.clear_up();
        self.is_done(cleared) && self.chores.is_empty() && self.objects.stirred.is_empty()
    }

    #[inline]
    fn do_chores(&mut self) {
        for chore in std::mem::take(&mut self.chores) {
            let result = match &chore {
                Chore::Bury => self.keeper.clear_up(),
                Chore::Withdraw(id) => self.keeper.withdraw(*id),
                Chore::Restore(object, tuples) => {
                    let tuples = Vec::from_iter(
                        tuples.iter().map(|it| (it.name(), Value::Bytes(it.value()))),
                    );
                    Locked::new(self.keeper.store(), *object).and_then(|mut it| it.restore(&tuples))
                }
            };
            self.shortage.is_worth_trying |= result.is_ok();
            if !self.is_done(result) {
                self.chores.push(chore);
            }
        }
    }

    fn settle_pipes(&mut self, peers: &mut Peers) {
        for number in std::mem::take(&mut self.objects.stirred) {
            let settled = self.objects.settle(
                number,
                (&self.keeper, &mut self.found),
                &mut self.clients,
                peers,
            );
            self.shortage.is_worth_trying |= settled.is_ok();
            if !self.is_done(settled) {
                self.objects.stirred.insert(number);
            }
        }
    }

    /// Whether the daemon's own work on the store need not be tried again. A failure ends the run.
    #[inline]
    pub(super) fn is_done(&mut self, result: Result<()>) -> bool {
        match result {
            Ok(()) => {}
            Err(Error::Busy) => return false,
            Err(error) => self.fail(error),
        }
        true
    }

    #[cold]
    pub(super) fn fail(&mut self, error: Error) {
        self.keeper.spread(error);
        if !std::mem::replace(&mut self.has_failed, true) {
            self.reports.push(Report::Fault(error.to_string()));
        }
    }
}
