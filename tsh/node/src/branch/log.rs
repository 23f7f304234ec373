//! What a host's modules have logged for one home, and shipping that.

use std::sync::Arc;

use sng_store::limits::TAPED_BYTES;
use sng_store::{Block, Outgoing, Result, Store};
use sng_wire::journal::TapeRequest;
use sng_wire::link::{Kind, Lane};
use zerocopy::IntoBytes;

use crate::link::{Sender, frame};
use crate::tapes::Tapes;

/// About what a small put takes on a tape.
const ENTRY_BYTES: u64 = 128;

pub(super) struct Log {
    /// Its object in the store.
    pub(super) number: u32,
    /// That object's puts when it was last shipped.
    shipped: u64,
    /// In a run that recovers, they stand in for that object. Each has its thread's module.
    pub(super) tapes: Option<Tapes<(u32, TapeRequest)>>,
    entries: Vec<u8>,
}

impl Log {
    pub(super) fn new(store: &Store, number: u32, is_taped: bool) -> Self {
        Self { number, shipped: 0, tapes: is_taped.then(|| Tapes::new(store)), entries: Vec::new() }
    }

    /// About how many puts wait.
    #[inline]
    pub(super) fn waiting(&self, store: &Store) -> u64 {
        match &self.tapes {
            None => store.puts(self.number).wrapping_sub(self.shipped),
            Some(tapes) => tapes.unread(store).div_ceil(ENTRY_BYTES),
        }
    }

    /// Has the next put bring news. False if one has come already.
    pub(super) fn await_put(&self, store: &Arc<Store>) -> Result<bool> {
        Ok(Outgoing::lock(store, self.number)?.await_put() && self.waiting(store) == 0)
    }

    /// True if there was anything in it.
    pub(super) fn ship(
        &mut self,
        store: &Arc<Store>,
        block: &mut Block,
        sender: &mut Sender,
    ) -> Result<bool> {
        if self.tapes.is_some() {
            return self.ship_tapes(store, sender);
        }
        let puts = store.puts(self.number);
        let mut left = puts.wrapping_sub(self.shipped);
        while left > 0 {
            let count = Outgoing::lock(store, self.number)?.drain(block)?;
            sender.send_block(Lane::ToHome, frame(Kind::Put, 0, 0), block);
            left = if count == 0 { 0 } else { left.saturating_sub(count) };
        }
        Ok(std::mem::replace(&mut self.shipped, puts) != puts)
    }

    fn ship_tapes(&mut self, store: &Store, sender: &mut Sender) -> Result<bool> {
        let (Self { tapes: Some(tapes), entries, .. }, mut has_any) = (self, false) else {
            return Ok(false);
        };
        for lent in tapes.lent.iter_mut().filter(|it| it.reader.unread(store) > 0) {
            let (module, TapeRequest { attempt, thread, .. }) = lent.thread;
            let mut send = |entries: &mut Vec<u8>| {
                let header = frame(Kind::Taped, module, thread.get());
                sender.send(Lane::ToHome, header, attempt.as_bytes(), entries);
                entries.clear();
            };
            lent.reader.collect(store, &mut tapes.buffer, |_, bytes| {
                if entries.len() + bytes.len() > TAPED_BYTES {
                    send(entries);
                }
                entries.extend_from_slice(bytes);
            })?;
            send(entries);
            has_any = true;
        }
        Ok(has_any)
    }
}
