//! The records that come in on one link.

use sng_wire::link::{Lane, RECORD_BYTES};
use sng_wire::seal::{Key, LENGTH_BYTES, TAG_BYTES};
use zerocopy::TryFromBytes;

use crate::connection::gather;

/// A record was altered, repeated or left out, or makes no sense.
pub(crate) struct Garbled;

pub(super) struct Receiver {
    key: Key,
    record: Vec<u8>,
    /// That has been opened and shown.
    is_spent: bool,
}

impl Receiver {
    pub(super) fn new(key: Key) -> Self {
        Self { key, record: Vec::new(), is_spent: false }
    }

    /// Consumes input up to the end of a record, and opens that. `None` if the input ends first.
    #[inline]
    pub(super) fn next(&mut self, input: &mut &[u8]) -> Result<Option<(Lane, &[u8])>, Garbled> {
        if std::mem::take(&mut self.is_spent) {
            self.record.clear();
        }
        gather(&mut self.record, LENGTH_BYTES, input);
        let Some(&length) = self.record.first_chunk() else { return Ok(None) };
        let length = u32::from_le_bytes(length) as usize;
        if length > RECORD_BYTES {
            return Err(Garbled);
        }
        if !gather(&mut self.record, LENGTH_BYTES + length + TAG_BYTES, input) {
            return Ok(None);
        }
        self.is_spent = true;
        let payload = self.key.open(&mut self.record).ok_or(Garbled)?;
        Lane::try_read_from_prefix(payload).map(Some).map_err(|_| Garbled)
    }
}
