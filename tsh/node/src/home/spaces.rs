//! The requests on a space: the store's own calls, made for a client.

use sng_store::{Error, Form, Found, Locked, Room, Store, Value};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal::Answer;
use sng_wire::request::Request;

use super::clients::{Asker, Clients};
use super::failure::{Failure, Result};
use super::journaling::Ending;
use super::waits::Waits;
use crate::connection::Peers;
use crate::dealer::{Dealer, Need};
use crate::tuple::Tuple;

pub(super) struct SpaceCall<'a> {
    pub(super) asker: Asker,
    pub(super) store: &'a Store,
    pub(super) clients: &'a mut Clients,
    pub(super) waits: &'a mut Waits,
    pub(super) found: &'a mut Found,
    pub(super) dealer: &'a mut Dealer,
    pub(super) peers: &'a mut Peers,
}

impl SpaceCall<'_> {
    /// A put's answer is returned, to be sent after those of the requests that it has served.
    #[inline]
    pub(super) fn make(
        self,
        space: &mut Locked<'_>,
        request: &Request<'_>,
        value: Value<'_>,
    ) -> Result<Option<Outcome>> {
        let (caller, name) = (self.asker.caller, request.name);
        if !matches!(request.op, Op::Put | Op::Get)
            && self.dealer.guarded_pattern(request.object).is_some()
        {
            space.overlook_fence();
        }
        match request.op {
            Op::Put => return self.put(space, request, value).map(Some),
            Op::Get | Op::Read | Op::Watch => self.fetch(space, request)?,
            Op::Cancel => self.cancel(space, name)?,
            Op::Count => self.send_number(space.count(name)?),
            Op::Waiters => self.send_number(space.waiters(name, |ask| ask.takes)?),
            Op::Clear => {
                space.clear()?;
                self.clients.record(caller.peer, Ending::Plain(Answer::Done));
                caller.answer(Outcome::Done, self.peers);
            }
            _ => {
                let value = request.word().and_then(|version| self.clients.pinned(version));
                let value = value.ok_or("that value is no longer kept")?;
                caller.send_value(name, value, value.len(), self.peers);
            }
        }
        Ok(None)
    }

    /// Admission has found room for it.
    #[inline]
    fn put(
        self,
        space: &mut Locked<'_>,
        request: &Request<'_>,
        value: Value<'_>,
    ) -> Result<Outcome> {
        let (caller, replaced) =
            (self.asker.caller, space.put(request.name, value, Room::Granted)?);
        let client = &mut self.clients.all[caller.peer];
        client.reserved_puts = client.reserved_puts.saturating_sub(1);
        let answer = if replaced { Answer::Replaced } else { Answer::Done };
        self.clients.record(caller.peer, Ending::Wrote(answer, value.bytes()));
        Ok(if replaced { Outcome::Replaced } else { Outcome::Done })
    }

    #[inline]
    fn fetch(self, space: &mut Locked<'_>, request: &Request<'_>) -> Result<()> {
        let Self { mut asker, clients, found, dealer, peers, .. } = self;
        let (Asker { caller, object, .. }, pattern) = (asker, request.name);
        let has_branch = |&link: &usize| dealer.knows(link) && !clients.is_joiner(caller.peer);
        let link = clients.all[caller.peer].link.filter(|it| asker.ask.takes && has_branch(it));
        let (ask, client) = (asker.ask, &mut clients.all[caller.peer]);
        if let Some(link) = link {
            if request.has(flag::DEAL) && dealer.has_dealt(object, pattern, link) {
                client.latencies.lose_track(object);
                client.hold.end(caller.peer, peers);
                caller.answer(Outcome::Dealt, peers);
                return Ok(());
            }
            // Takers on one host keep their order.
            if dealer.holds(object, pattern, link) {
                return Err(Failure::Dealt(Need::Recall));
            }
        }
        let is_turn = ask.takes && dealer.deals_by(object, pattern);
        asker.player = link.filter(|_| is_turn && request.has(flag::DEAL));
        let is_found = space.fetch(pattern, ask, found).map_err(|error| match error {
            Error::Dealt if is_turn && !request.has(flag::NO_WAIT) => Failure::Dealt(Need::Turn),
            error => error.into(),
        })?;
        if request.op != Op::Read {
            client.latencies.asks(self.store, object);
        }
        if is_found {
            if ask.removes(found.len) {
                client.latencies.took(self.store, object, 1);
            }
            if is_turn {
                dealer.served(object, asker.player);
            }
            client.hold.end(caller.peer, peers);
            clients.send_found(asker, found, peers);
        } else if request.has(flag::NO_WAIT) {
            client.hold.end(caller.peer, peers);
            clients.record(caller.peer, Ending::Plain(Answer::Missed));
            caller.answer(Outcome::Miss, peers);
        } else {
            self.waits.add(space.enlist(request.name, ask, client.module)?, asker, request.name);
            client.start_waiting();
            if ask.takes {
                client.latencies.waits(object);
            }
        }
        Ok(())
    }

    /// Does nothing if the request has been served, so that it has one answer either way.
    fn cancel(self, space: &mut Locked<'_>, pattern: &[u8]) -> Result<()> {
        if let Some(id) = self.waits.find(&self.asker, pattern)
            && space.cancel(id)?
            && let Some(Asker { caller, object, ask, .. }) = self.waits.remove(id)
        {
            if ask.form != Form::Notice {
                self.clients.record(caller.peer, Ending::Plain(Answer::Missed));
            }
            let client = &mut self.clients.all[caller.peer];
            client.latencies.gives_up(object);
            client.stop_waiting(caller.peer, self.peers);
            caller.answer(Outcome::Miss, self.peers);
        }
        Ok(())
    }

    /// It goes as a nameless tuple, and is journaled as one.
    fn send_number(self, number: u64) {
        self.clients.send_tuple(self.asker, Tuple::copy(b"", &number.to_le_bytes()), self.peers);
    }
}
