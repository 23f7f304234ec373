//! Tuples on their way out of the store, in the form in which they cross a link.

use std::sync::Arc;

use sng_wire::link::{BLOCK_BYTES, ITEM_HEAD_BYTES, item_head};

use crate::chunks::Place;
use crate::error::Result;
use crate::layout::Store;
use crate::loan::Loan;

/// Small tuples, and then perhaps a large one.
pub struct Block {
    bytes: Box<[u8]>,
    len: usize,
    /// Its name and its value.
    pub large: Option<(Vec<u8>, Loan)>,
}

impl Default for Block {
    fn default() -> Self {
        Self { bytes: vec![0; BLOCK_BYTES].into(), len: 0, large: None }
    }
}

impl Block {
    /// The small ones.
    pub fn items(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    pub(crate) fn clear(&mut self) {
        (self.len, self.large) = (0, None);
    }

    #[inline]
    pub(crate) fn has_room(&self, place: Place) -> bool {
        let len = ITEM_HEAD_BYTES + place.name_len() + place.body_len();
        self.large.is_none() && self.len + len <= BLOCK_BYTES
    }

    /// Adds a record for which it has room.
    #[inline]
    pub(crate) fn add(&mut self, store: &Arc<Store>, place: Place) -> Result<()> {
        let memory = &store.memory;
        if place.is_large() {
            let value = place.value(memory)?;
            let pin = store.heap()?.pin(value.page, memory.member)?;
            self.large = Some((place.name(memory)?.to_vec(), Loan::new(store, pin, value)?));
            return Ok(());
        }
        let (head, record) = self.bytes[self.len..].split_at_mut(ITEM_HEAD_BYTES);
        head.copy_from_slice(&item_head(place.name_len(), place.body_len()));
        place.record(memory)?.read(record);
        self.len += ITEM_HEAD_BYTES + place.name_len() + place.body_len();
        Ok(())
    }
}
