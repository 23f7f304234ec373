//! The requests on a space: the store's own calls, made for a client.

use sng_store::{Form, Found, Locked, Room, Store, Value};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::request::Request;

use super::clients::{Asker, Clients};
use super::failure::Result;
use super::waits::Waits;
use crate::journal::Event;
use crate::link::Peers;
use crate::tuple::Tuple;

pub(super) struct SpaceCall<'a> {
    pub(super) asker: Asker,
    pub(super) store: &'a Store,
    pub(super) clients: &'a mut Clients,
    pub(super) waits: &'a mut Waits,
    pub(super) found: &'a mut Found,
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
        match request.op {
            Op::Put => return self.put(space, request, value).map(Some),
            Op::Get | Op::Read | Op::Watch => self.fetch(space, request)?,
            Op::Cancel => self.cancel(space, name)?,
            Op::Count => self.send_number(space.count(name)?),
            Op::Waiters => self.send_number(space.waiters(name, |ask| ask.takes)?),
            Op::Note => match request.word() {
                Some(note) => self.send_number(note),
                None => caller.answer(Outcome::Miss, self.peers),
            },
            Op::Clear => {
                space.clear()?;
                self.clients.record(caller.peer, Event::Cleared);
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
        if let Some(id) = client.journal {
            self.clients.journals.put(id, request.name, request.body, replaced);
        }
        Ok(if replaced { Outcome::Replaced } else { Outcome::Done })
    }

    #[inline]
    fn fetch(self, space: &mut Locked<'_>, request: &Request<'_>) -> Result<()> {
        let Self { asker: asker @ Asker { caller, object, .. }, clients, found, peers, .. } = self;
        let (ask, client) = (clients.ask_of(&asker), &mut clients.all[caller.peer]);
        if request.op != Op::Read {
            client.latencies.asks(self.store, object);
        }
        if space.fetch(request.name, ask, found)? {
            if ask.removes(found.len) {
                client.latencies.took(self.store, object, 1);
            }
            clients.send_found(asker, found, peers);
        } else if request.has(flag::NO_WAIT) {
            clients.record(caller.peer, Event::Saw(None));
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
                self.clients.record(caller.peer, Event::Saw(None));
            }
            let client = &mut self.clients.all[caller.peer];
            client.latencies.gives_up(object);
            client.stop_waiting(caller.peer, self.peers);
            caller.answer(Outcome::Miss, self.peers);
        }
        Ok(())
    }

    /// It goes as a nameless tuple, so that it is journaled and replayed as a read is.
    fn send_number(self, number: u64) {
        self.clients.send_tuple(self.asker, Tuple::copy(b"", &number.to_le_bytes()), self.peers);
    }
}
