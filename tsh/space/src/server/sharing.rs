//! The requests that put and lend values in blocks. Where there is no block, the client copies.

use hashbrown::HashMap;
use sng_wire::block::{self, BLOCK_BYTES, Extent};
use sng_wire::frame::Outcome;
use sng_wire::limits::VALUE_BYTES;
use zerocopy::FromBytes;

use super::State;
use super::admission::Refusal;
use super::clients::answer;
use super::objects::Held;
use super::requests::Requests;
use crate::blocks::{self, Block};
use crate::decoder::Frame;
use crate::limits::RESERVATION_SHARE;
use crate::link::{Payload, Peer};
use crate::pipe::Caller;

/// A block that a module is filling. Any of its threads may put it or give it up.
struct Reservation {
    block: Block,
    module: u32,
    /// It lasts no longer than this connection.
    peer: Peer,
}

#[derive(Default)]
pub(super) struct Reservations {
    by_number: HashMap<u64, Reservation>,
    last_number: u64,
}

impl State {
    /// A reservation never waits, and leaves room for the puts that cannot do without it.
    fn may_reserve(&self, len: usize) -> bool {
        let reserved: usize = self.reservations.by_number.values().map(|it| it.block.len()).sum();
        (BLOCK_BYTES..=VALUE_BYTES).contains(&len)
            && reserved + len <= self.memory_limit / RESERVATION_SHARE
            && self.memory + len <= self.memory_limit / 2
    }

    fn take_reservation(&mut self, peer: Peer, extent: Extent) -> Option<Block> {
        let (all, number) = (&mut self.reservations.by_number, extent.reservation.get());
        all.get(&number).filter(|it| it.module == self.clients.module(peer))?;
        let block = all.remove(&number)?.block;
        self.memory -= block.len();
        Some(block)
    }

    pub(super) fn drop_reservations(&mut self, peer: Peer) {
        let dropped = self.reservations.by_number.extract_if(|_, it| it.peer == peer);
        self.memory -= dropped.map(|(_, it)| it.block.len()).sum::<usize>();
    }
}

/// Admission has checked the body's length.
fn extent_of(body: &[u8]) -> Extent {
    Extent::read_from_bytes(body).unwrap_or_else(|_| Extent::new(0, 0))
}

impl Requests<'_> {
    pub(super) fn reserve_block(&mut self, caller: Caller, body: &[u8]) {
        let (state, len) = (&mut *self.state, extent_of(body).bytes());
        let is_allowed = blocks::can_map(self.peer, self.peers) && state.may_reserve(len);
        let block = is_allowed.then(|| Block::new(len)).flatten();
        let Some((descriptor, block)) = block.and_then(|it| Some((it.descriptor()?, it))) else {
            return answer(caller, Outcome::Miss, self.peers);
        };
        state.memory += len;
        let Reservations { by_number, last_number } = &mut state.reservations;
        *last_number += 1;
        let module = state.clients.module(self.peer);
        by_number.insert(*last_number, Reservation { block, module, peer: self.peer });
        blocks::send_block(caller, &[], Extent::new(*last_number, len), descriptor, self.peers);
    }

    pub(super) fn put_block(&mut self, index: usize, Frame { header, name, body }: Frame<'_>) {
        let extent = extent_of(&body);
        let block = self.state.take_reservation(self.peer, extent);
        let block = block.filter(|block| block::suits(extent.bytes(), block.len()));
        match block.and_then(|block| block.into_value(extent.bytes())) {
            Some(value) => self.put(index, Frame { header, name, body: Payload::Shared(&value) }),
            None => answer(self.caller(&header), Outcome::Miss, self.peers),
        }
    }

    /// The client gives up a reservation, or has mapped what it was lent.
    pub(super) fn release_block(&mut self, body: &[u8]) {
        self.state.take_reservation(self.peer, extent_of(body));
        // A reference is so short that its ring would not report it read for a long time.
        self.state.clients.get(self.peer).loans.clear();
    }

    /// Lends a pinned value, having first moved it into a block if it is stored in none.
    pub(super) fn lend_value(
        &mut self,
        caller: Caller,
        index: usize,
        name: &[u8],
        version: u64,
    ) -> Result<(), Refusal> {
        let State { clients, objects, memory, memory_limit, .. } = &mut *self.state;
        let value = clients.pinned(index, version).ok_or("that value is no longer kept")?;
        // For a moment there are two copies.
        if blocks::can_map(self.peer, self.peers)
            && *memory + value.len() <= *memory_limit
            && blocks::move_in(value)
            && let Held::Space(space) = &mut objects[index].held
        {
            space.rehouse(name, version, value);
        }
        blocks::lend(caller, true, name, value, self.peers);
        Ok(())
    }
}
