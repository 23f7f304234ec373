//! For `--batch`: the puts that other hosts have logged, and the credit that lets them.
//!
//! Such a put has returned already, so it must neither fail nor wait for room. A host has credit only
//! while the home has room to spare. Without credit, its puts are requests like any other.

use sng_store::{Error, Locked, Room, Store, Value, cost_of};
use sng_wire::journal::Entry;
use sng_wire::link::{Kind, Lane, SPACE_BYTES};

use super::shipments::Shipment;
use super::state::State;
use crate::dealer::Need;
use crate::journal::JournalId;
use crate::limits::{BATCH_SHARE, LOGGED_PUTS};
use crate::link::{Frame, Garbled, Sender, Tuples, Unhandled, frame};

#[derive(Clone, Copy, Default)]
struct Account {
    /// The most credit that the link may have.
    budget: u64,
    credit: u64,
    /// The cost of its largest tuple since the last grant.
    largest: u64,
    /// The tuples of its next frame that are stored already, or the bytes of a tape's.
    stored: usize,
}

impl Account {
    #[inline]
    fn charge(&mut self, cost: u64) -> Result<(), Garbled> {
        self.credit = self.credit.checked_sub(cost).ok_or(Garbled)?;
        self.largest = self.largest.max(cost);
        Ok(())
    }
}

pub(super) struct Intake(Vec<Account>);

impl Intake {
    pub(super) fn new(budgets: &[u64]) -> Self {
        Self(
            budgets
                .iter()
                .map(|&budget| Account { budget, largest: budget, ..Account::default() })
                .collect(),
        )
    }

    /// Grants credit to those that have used a quarter of theirs.
    #[inline]
    pub(super) fn grant(&mut self, store: &Store, senders: &mut [Sender]) {
        for (account, sender) in self.0.iter_mut().zip(senders) {
            let full = account.budget.min(account.largest * LOGGED_PUTS);
            let owed = full.saturating_sub(account.credit);
            if owed > full / 4 && store.allows(2 * store.limit() / BATCH_SHARE, Room::Ordinary) {
                sender.send(
                    Lane::FromHome,
                    frame(Kind::Credit, 0, owed.try_into().unwrap_or(0)),
                    &[],
                    &[],
                );
                (account.credit, account.largest) = (full, 0);
            }
        }
    }

    /// Stores a frame's tuples. If the rest must wait, the frame is to be given again.
    pub(super) fn store(
        &mut self,
        link: usize,
        tuples: Tuples<'_>,
        state: &mut State,
    ) -> Result<(), Unhandled> {
        let (account, store) = (&mut self.0[link], state.keeper.store().clone());
        let mut space = None;
        state.dealer.set_held_up(link, false);
        for tuple in tuples.skip(account.stored) {
            let (label, value) = tuple?;
            let (number, name) = label.split_first_chunk::<SPACE_BYTES>().ok_or(Garbled)?;
            let number = u32::from_le_bytes(*number);
            let object = state
                .objects
                .all
                .get_mut(number as usize)
                .filter(|it| it.pipe.is_none())
                .ok_or(Garbled)?;
            match put(&store, &mut space, number, (name, value)) {
                Err(Error::Dealt) if state.dealer.hold_up(number, Need::Recall) => {
                    state.dealer.set_held_up(link, true);
                    return Err(Unhandled::HeldUp);
                }
                put => put?,
            }
            account.charge(cost_of(label.len(), value.len()))?;
            account.stored += 1;
            if object.refused.stored(name) {
                state.route_puts();
            }
        }
        account.stored = 0;
        Ok(())
    }

    /// The same for a frame of a tape.
    pub(super) fn carry_out(
        &mut self,
        frame: &Frame<'_>,
        state: &mut State,
    ) -> Result<(), Unhandled> {
        let (account, store) = (&mut self.0[frame.link], state.keeper.store().clone());
        let id = JournalId { module: frame.header.object.get(), thread: frame.header.tag.get() };
        let attempt = u32::from_le_bytes(frame.name.try_into().map_err(|_| Garbled)?);
        let journals = &state.clients.journaling.as_ref().ok_or(Garbled)?.journals;
        let id = journals.is_current(id.module, attempt).then_some(id);
        let mut shipment = Shipment::new(&store, frame.link, id);
        let mut carry_out = || {
            while let Some(rest @ [_, ..]) = frame.body.get(account.stored..) {
                let entry = Entry::parse(rest).ok().flatten().ok_or(Garbled)?;
                account.charge(shipment.carry_out(&entry, state)?)?;
                account.stored += entry.size();
            }
            account.stored = 0;
            Ok(())
        };
        let result = carry_out();
        state.dealer.set_held_up(frame.link, matches!(result, Err(Unhandled::HeldUp)));
        shipment.finish()?;
        result
    }
}

/// Keeps the last space locked.
#[inline(always)]
fn put<'a>(
    store: &'a std::sync::Arc<Store>,
    last: &mut Option<(u32, Locked<'a>)>,
    number: u32,
    (name, value): (&[u8], Value<'_>),
) -> sng_store::Result<()> {
    match last {
        Some((its, space)) if *its == number => space.put_granted(name, value),
        _ => {
            *last = None;
            last.insert((number, Locked::new(store, number)?)).1.put_granted(name, value)
        }
    }
}
