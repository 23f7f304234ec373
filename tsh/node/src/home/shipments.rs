//! `--batch` in a run that recovers: the tapes that other hosts ship.
//!
//! Such a tape is its thread's only log. Each entry is carried out here and journaled in one step, so
//! whatever part of it arrives, the journal says what has happened. A take names a dealt tuple.

use std::sync::Arc;

use sng_store::{Error, Locked, Store, Value, cost_of};
use sng_wire::journal::{Answer, Call, Entry, Question};
use sng_wire::limits::NAME_BYTES;

use super::state::{Chore, State};
use crate::dealer::Need;
use crate::journal::JournalId;
use crate::link::{Garbled, Unhandled};

/// One frame's entries, on their way into the store.
pub(super) struct Shipment<'a> {
    store: &'a Arc<Store>,
    link: usize,
    /// `None` if its attempt has been replaced, so that nothing of it counts.
    id: Option<JournalId>,
    spaces: Vec<(u32, Locked<'a>)>,
}

impl<'a> Shipment<'a> {
    pub(super) fn new(store: &'a Arc<Store>, link: usize, id: Option<JournalId>) -> Self {
        Self { store, link, id, spaces: Vec::new() }
    }

    #[inline]
    fn lock(&mut self, number: u32) -> sng_store::Result<&mut Locked<'a>> {
        let at = self.spaces.iter().position(|it| it.0 == number);
        if at.is_none() {
            self.spaces.push((number, Locked::new(self.store, number)?));
        }
        let at = at.unwrap_or(self.spaces.len() - 1);
        Ok(&mut self.spaces[at].1)
    }

    /// Returns what the entry has cost its host in credit.
    #[inline]
    pub(super) fn carry_out(
        &mut self,
        entry: &Entry<'_>,
        state: &mut State,
    ) -> Result<u64, Unhandled> {
        let Question { call, object, text } = entry.question;
        let is_space = state.objects.all.get(object as usize).is_some_and(|it| it.pipe.is_none());
        match call {
            _ if !is_space || text.len().max(entry.name.len()) > NAME_BYTES => {
                Err(Unhandled::Garbled)
            }
            Call::Put => self.put(entry, state).map(|()| cost_of(text.len(), entry.value.len())),
            Call::Get => self.take(object, entry.name, state).map(|()| 0),
            _ => Err(Unhandled::Garbled),
        }
    }

    #[inline]
    fn put(&mut self, entry: &Entry<'_>, state: &mut State) -> Result<(), Unhandled> {
        let (Some(id), Question { object, text: name, .. }) = (self.id, entry.question) else {
            return Ok(());
        };
        match self.lock(object)?.put_granted(name, Value::Bytes(entry.value)) {
            Err(Error::Dealt) if state.dealer.hold_up(object, Need::Recall) => {
                return Err(Unhandled::HeldUp);
            }
            put => put?,
        }
        let journals = &mut state.clients.journaling.as_mut().ok_or(Garbled)?.journals;
        let detail = journals.checksum(id, entry.value);
        journals.follow(id, &Entry { detail, ..Entry::new(entry.question, Answer::Done) });
        if state.objects.all[object as usize].refused.stored(name) {
            state.route_puts();
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, object: u32, name: &[u8], state: &mut State) -> Result<(), Unhandled> {
        let (hand, id) = ((object, self.link), self.id);
        let State { dealer, found, clients, chores, .. } = state;
        let journals = &mut clients.journaling.as_mut().ok_or(Garbled)?.journals;
        let Some(id) = id else {
            match (dealer.undo_take(self.lock(object)?, hand, name)?, chores.last_mut()) {
                (Some(tuple), Some(Chore::Restore(its, tuples))) if *its == object => {
                    tuples.push(tuple)
                }
                (Some(tuple), _) => chores.push(Chore::Restore(object, vec![tuple])),
                (None, _) => {}
            }
            return Ok(());
        };
        dealer.take(self.lock(object)?, hand, (name, found), |text, value| {
            let asked = Entry::new(Question { call: Call::Get, object, text }, Answer::Done);
            journals.follow(id, &Entry { name, value, ..asked });
        })
    }

    /// Lets go of the spaces.
    pub(super) fn finish(mut self) -> sng_store::Result<()> {
        // The first has the heap's lock for all.
        while let Some((_, mut space)) = self.spaces.pop() {
            space.tidy(self.store.limit())?;
        }
        Ok(())
    }
}
