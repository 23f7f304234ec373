//! A tuple that has been found, and is yet to be received.
//!
//! It gives its port or its connection back as soon as it needs nothing more from that, since
//! programs keep it for its name.

use std::cell::Cell;
use std::ops::Range;

use sng_shm::copy;
use sng_store::Loan;

use crate::error::Result;
use crate::memory::InStore;
use crate::record::Call;
use crate::remote::Connection;
use crate::thread::{Lease, Local};

/// A tuple's name and value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuple {
    /// Its name.
    pub name: Vec<u8>,
    /// Its bytes.
    pub value: Vec<u8>,
}

/// A tuple whose bytes may still be on their way. Dropping it discards them.
pub struct Incoming<'a> {
    source: Source<'a>,
    /// The part of a value that is at hand, and has not been received.
    unread: Range<usize>,
    /// It lasts until the bytes have come.
    call: Call,
}

enum Source<'a> {
    Found(Local),
    Leased(Lease),
    Borrowed(&'a mut Connection),
    Kept(Kept),
}

/// A name and then the value, unless that is lent.
struct Kept {
    bytes: Vec<u8>,
    name_len: usize,
    loan: Option<InStore<Loan>>,
}

thread_local! {
    /// The last [`Kept::bytes`], which saves an allocation for each tuple.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Kept {
    #[inline]
    fn new(name: &[u8], value: &[u8], loan: Option<Loan>) -> Self {
        let mut bytes = SPARE.try_with(Cell::take).unwrap_or_default();
        bytes.clear();
        bytes.extend_from_slice(name);
        bytes.extend_from_slice(value);
        Self { bytes, name_len: name.len(), loan: loan.map(InStore::new) }
    }
}

impl Drop for Kept {
    #[inline]
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.bytes)));
    }
}

impl<'a> Incoming<'a> {
    /// The first `len` bytes of what the port has found.
    #[inline]
    pub(crate) fn found(port: Local, len: usize, call: Call) -> Self {
        Self { source: Source::Found(port), unread: 0..len, call }
    }

    #[inline]
    pub(crate) fn leased(lease: Lease, call: Call) -> Self {
        Self { source: Source::Leased(lease), unread: 0..0, call }
    }

    pub(crate) fn borrowed(connection: &'a mut Connection) -> Self {
        Self { source: Source::Borrowed(connection), unread: 0..0, call: Call::NONE }
    }

    #[inline]
    pub(crate) fn copied(name: &[u8], value: &[u8]) -> Self {
        Self {
            source: Source::Kept(Kept::new(name, value, None)),
            unread: 0..value.len(),
            call: Call::NONE,
        }
    }

    pub(crate) fn lent(name: &[u8], loan: Loan, call: Call) -> Self {
        Self { unread: 0..loan.len(), source: Source::Kept(Kept::new(name, &[], Some(loan))), call }
    }

    /// The tuple's name.
    #[inline]
    pub fn name(&self) -> &[u8] {
        match &self.source {
            Source::Found(port) => port.found.name(),
            Source::Leased(lease) => lease.name(),
            Source::Borrowed(connection) => connection.name(),
            Source::Kept(kept) => &kept.bytes[..kept.name_len],
        }
    }

    /// The number of bytes that are yet to be received.
    #[inline]
    pub fn size(&self) -> usize {
        match &self.source {
            Source::Leased(lease) => lease.unread(),
            Source::Borrowed(connection) => connection.unread(),
            Source::Found(_) | Source::Kept(_) => self.unread.len(),
        }
    }

    /// Those bytes, unless they are on a connection.
    #[inline]
    fn at_hand(&self) -> Option<&[u8]> {
        let value = match &self.source {
            Source::Found(port) => port.found.value(),
            Source::Kept(Kept { loan: Some(loan), .. }) => loan,
            Source::Kept(kept) => &kept.bytes[kept.name_len..],
            Source::Leased(_) | Source::Borrowed(_) => return None,
        };
        value.get(self.unread.clone())
    }

    /// Receives as many of the bytes as fit in `buffer`, and returns their number.
    #[inline]
    pub fn read_into(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.receive(buffer).inspect(|_| self.let_go())
    }

    /// Receives the tuple into memory of its own.
    #[inline]
    pub fn into_tuple(mut self) -> Result<Tuple> {
        Ok(Tuple { value: self.receive_all()?, name: self.name().to_vec() })
    }

    #[inline]
    pub(crate) fn receive_all(&mut self) -> Result<Vec<u8>> {
        if let Some(bytes) = self.at_hand() {
            return Ok(bytes.to_vec());
        }
        let mut value = vec![0; self.size()];
        self.receive(&mut value).map(|_| value)
    }

    /// Like [`Self::read_into`], for a caller that drops the tuple before its next call.
    #[inline]
    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match &mut self.source {
            Source::Leased(lease) => lease.read_body(buffer),
            Source::Borrowed(connection) => connection.read_body(buffer),
            Source::Found(_) | Source::Kept(_) => {
                let bytes = self.at_hand().unwrap_or_default();
                let count = buffer.len().min(bytes.len());
                copy::receive(&mut buffer[..count], &bytes[..count]);
                self.unread.start += count;
                Ok(count)
            }
        }
    }

    /// Takes the value where it lies, if it is in a store and `may_keep` that store's memory.
    pub(crate) fn take_loan(
        &mut self,
        may_keep: impl FnOnce(&sng_store::Store) -> bool,
    ) -> Option<InStore<Loan>> {
        match &mut self.source {
            Source::Found(port) => {
                may_keep(port.store()).then(|| port.found.loan.take())?.map(InStore::new)
            }
            Source::Kept(kept) => kept.loan.take(),
            Source::Leased(_) | Source::Borrowed(_) => None,
        }
    }

    /// Gives it up unread. A daemon takes back a tuple whose getter hangs up on it.
    pub(crate) fn hang_up(&mut self) {
        if let Source::Leased(lease) = &mut self.source {
            lease.hang_up();
        }
    }

    /// Ends the call, if nothing more of the tuple is to come.
    #[inline]
    pub(crate) fn let_go(&mut self) {
        let kept = match &mut self.source {
            Source::Found(port) => match port.found.loan.take() {
                None => Kept::new(port.found.name(), port.found.value(), None),
                loan => Kept::new(port.found.name(), &[], loan),
            },
            Source::Leased(lease) if lease.unread() == 0 => Kept::new(lease.name(), &[], None),
            _ => return,
        };
        (self.source, self.call) = (Source::Kept(kept), Call::NONE);
    }
}
