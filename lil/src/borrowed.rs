//! Tuples that are used where they lie.

use std::ops::Deref;

use sng_shm::MmapMut;
use sng_store::{Loan, Room};

use crate::error::Result;
use crate::incoming::Incoming;
use crate::memory::{Buffer, InStore};

/// A tuple's bytes, aligned to 16, which stay as they are until this is dropped.
///
/// Whatever happens to the tuple in its space meanwhile, and on whichever thread.
pub struct Borrowed {
    name: Vec<u8>,
    value: Value,
}

enum Value {
    /// With the length that was asked for.
    Lent(InStore<Loan>, usize),
    Copied(Buffer),
}

impl Borrowed {
    /// A tuple that was `taken` is copied where the store is short of room, since puts may be
    /// waiting for its memory.
    pub(crate) fn new(mut tuple: Incoming<'_>, is_taken: bool) -> Result<Self> {
        let (name, len) = (tuple.name().to_vec(), tuple.size());
        if let Some(loan) = tuple.take_loan(|store| !is_taken || store.allows(0, Room::Spare)) {
            return Ok(Self { name, value: Value::Lent(loan, len) });
        }
        let value = match Buffer::zeroed(len) {
            Ok(mut buffer) => tuple.receive(buffer.bytes_mut()).map(|_| Value::Copied(buffer))?,
            Err(error) => Value::Lent(
                tuple.take_loan(|_| true).ok_or(error).inspect_err(|_| tuple.hang_up())?,
                len,
            ),
        };
        Ok(Self { name, value })
    }

    /// The tuple's name.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// Internal: its bytes, to be changed in private, if that needs no copy now. They hold only
    /// while this does. It takes a module that is [exempt](crate::Module::exempt).
    #[doc(hidden)]
    pub fn copy_on_write(&self) -> Option<MmapMut> {
        match &self.value {
            Value::Lent(loan, len) if *len == loan.len() => loan.copy_on_write(),
            _ => None,
        }
    }
}

impl Deref for Borrowed {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.value {
            Value::Lent(loan, len) => &loan[..*len],
            Value::Copied(buffer) => buffer.bytes(),
        }
    }
}
