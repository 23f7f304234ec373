//! A tuple that has been found, and is yet to be received.
//!
//! It gives its connection back as soon as it needs nothing more from it. Programs keep it for its
//! name, and their next put would otherwise take another connection, and could overtake their last.

use std::cell::Cell;

use crate::connection::Connection;
use crate::daemon::Lease;
use crate::record::Call;
use crate::{Result, Tuple};

/// A tuple whose bytes may still be on their way. Dropping it discards them.
pub struct Incoming<'a>(Source<'a>);

enum Source<'a> {
    /// The call lasts until its bytes have come.
    Leased {
        lease: Lease,
        _call: Call,
    },
    Borrowed(&'a mut Connection),
    Arrived(Arrived),
}

/// The name at the start of `head`, and the unread bytes at its end.
struct Arrived {
    head: Vec<u8>,
    name_len: usize,
    unread: usize,
}

thread_local! {
    /// The last [`Arrived::head`], which saves an allocation for each tuple.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Drop for Arrived {
    #[inline]
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.head)));
    }
}

impl<'a> Incoming<'a> {
    #[inline]
    pub(crate) fn leased(lease: Lease, call: Call) -> Self {
        Self(Source::Leased { lease, _call: call })
    }

    pub(crate) fn borrowed(connection: &'a mut Connection) -> Self {
        Self(Source::Borrowed(connection))
    }

    /// The tuple's name.
    #[inline]
    pub fn name(&self) -> &[u8] {
        match &self.0 {
            Source::Leased { lease, .. } => lease.name(),
            Source::Borrowed(connection) => connection.name(),
            Source::Arrived(Arrived { head, name_len, .. }) => &head[..*name_len],
        }
    }

    /// The number of bytes that are yet to be received.
    #[inline]
    pub fn size(&self) -> usize {
        match &self.0 {
            Source::Leased { lease, .. } => lease.unread(),
            Source::Borrowed(connection) => connection.unread(),
            Source::Arrived(arrived) => arrived.unread,
        }
    }

    /// Receives as many of the bytes as fit in `buffer`, and returns their number.
    #[inline]
    pub fn read_into(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.receive(buffer).inspect(|_| self.let_go())
    }

    /// Receives the tuple into memory of its own.
    pub fn into_tuple(mut self) -> Result<Tuple> {
        let mut value = vec![0; self.size()];
        self.receive(&mut value)?;
        Ok(Tuple { name: self.name().to_vec(), value })
    }

    /// Like [`Self::read_into`], for a caller that drops the tuple before its next call.
    #[inline]
    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> Result<usize> {
        match &mut self.0 {
            Source::Leased { lease, .. } => lease.read_body(buffer),
            Source::Borrowed(connection) => connection.read_body(buffer),
            Source::Arrived(Arrived { head, unread, .. }) => {
                let count = buffer.len().min(*unread);
                buffer[..count].copy_from_slice(&head[head.len() - *unread..][..count]);
                *unread -= count;
                Ok(count)
            }
        }
    }

    /// Ends the call, if nothing more of the tuple is to come.
    #[inline]
    pub(crate) fn let_go(&mut self) {
        if let Source::Leased { lease, .. } = &mut self.0
            && lease.has_whole_reply()
        {
            let (name_len, unread) = (lease.name().len(), lease.unread());
            let head = lease.replace_head(SPARE.try_with(Cell::take).unwrap_or_default());
            self.0 = Source::Arrived(Arrived { head, name_len, unread });
        }
    }
}
