//! What a borrowed tuple or a reserved buffer lies in: a mapped block, or the library's own memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sng_wire::block::Extent;
use zerocopy::{FromZeros, IntoBytes};

use crate::connection::Connection;
use crate::fork::Descriptor;
use crate::stream::Stream;
use crate::{Error, Result};

/// Bytes that are aligned for any C type, and have an address of their own even if there are none.
pub(crate) struct Buffer {
    words: Vec<u128>,
    len: usize,
}

impl Buffer {
    pub(crate) fn zeroed(len: usize) -> Result<Self> {
        let words = u128::new_vec_zeroed(len.div_ceil(size_of::<u128>()).max(1));
        Ok(Self { words: words.map_err(|_| Error::NoMemory(len))?, len })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.words.as_bytes()[..self.len]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.words.as_mut_bytes()[..self.len]
    }
}

/// Bounds how many blocks of one kind the process holds.
pub(crate) struct Quota {
    used: AtomicUsize,
    limit: usize,
}

/// One unit of a quota, until it is dropped.
pub(crate) struct Permit(&'static Quota);

impl Quota {
    pub(crate) const fn new(limit: usize) -> Self {
        Self { used: AtomicUsize::new(0), limit }
    }

    pub(crate) fn take(&'static self) -> Option<Permit> {
        let permit = Permit(self);
        (self.used.fetch_add(1, Relaxed) < self.limit).then_some(permit)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.used.fetch_sub(1, Relaxed);
    }
}

impl Connection {
    /// The rest of a reply that brings a block. It has no descriptor if we had none to spare.
    pub(crate) fn read_block(&mut self) -> Result<(Extent, Option<Descriptor>)> {
        let mut extent = Extent::new_zeroed();
        self.read_body(extent.as_mut_bytes())?;
        let Stream::Ring(ring) = self.stream() else { return Err(Error::bad_reply()) };
        let descriptor = ring.passed_descriptor();
        Ok((extent, self.check(descriptor)?))
    }
}
