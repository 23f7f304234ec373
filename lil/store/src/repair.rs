//! Makes an object whole again after its lock's holder has died, at whatever step.
//!
//! The truth is the state of each entry and of each waiter, and each changes in one store. All else
//! is worked out anew from those.

use std::collections::HashSet;

use crate::account::{Room, record_cost};
use crate::contents::Contents;
use crate::error::{Error, Result};
use crate::log::Kind;
use crate::memory::low;
use crate::tape::honour;
use crate::waiters::{Queues, SERVED, WaiterId};

/// The caller holds the heap's lock too, and must then match the waiters that are left.
pub(crate) fn repair(contents: &mut Contents<'_>, queues: Queues<'_>) -> Result<()> {
    let Contents { store, object, log, number, .. } = *contents;
    let (heap, mut places, mut bytes) = (store.heap()?, Vec::new(), 0_u64);
    let floor = object.front.floor.get().max(heap.runs.get(log.ring.page())?.note.get());
    let tail = log.find_tail(floor)?;
    if tail > object.claimed.get() {
        honour(store, object.claim.get())?;
    }
    object.claim.publish(0);
    let mut kept = HashSet::from([log.ring.page()]);
    for entry in (floor..tail).map(|position| log.entry(position)) {
        entry.freeze();
        let (state, place) = (entry.state(), entry.place());
        match state.kind() {
            Kind::Dead => continue,
            Kind::Frozen | Kind::Dealt => {
                let value = place.value(&store.memory)?;
                bytes += u64::from(value.len);
                kept.extend([place.page(), value.page]);
                places.push(place);
                continue;
            }
            Kind::Given => {
                let waiter = queues.table.get(WaiterId(low(state.detail())))?;
                if waiter.waits_at(number) {
                    waiter.state.publish(SERVED);
                }
            }
            Kind::Taken => {}
            Kind::Empty | Kind::Live => return Err(Error::Damaged),
        }
        contents.bury(entry)?;
    }
    // A getter that is still in an older ring must see that before it sees the floor.
    object.front.renew(1);
    object.front.floor.publish(floor);
    object.tail.set(tail);
    object.counts.gone.set(object.counts.puts.get().wrapping_sub(places.len() as u64));
    object.counts.bytes_gone.set(object.counts.bytes_in.get().wrapping_sub(bytes));
    object.ledger.spent.set(places.iter().map(|it| record_cost(it.counted_len())).sum());
    store.account().draw(&object.ledger, 0, Room::Granted)?;
    object.ordered.iter().for_each(|index| _ = index.forget());
    object.chunks.repair(heap.runs, &places)?;
    heap.sweep(number, |page| kept.contains(&page))?;
    for (_, waiter) in queues.table.iter().filter(|(_, it)| it.waits_at(number)) {
        waiter.take_value().map_or(Ok(()), |(pin, _)| heap.unpin(pin))?;
    }
    queues.repair(number)?;
    contents.rebuild(&[], 0)
}
