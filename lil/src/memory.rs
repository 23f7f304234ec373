//! What a borrowed tuple or a reserved buffer lies in: a store, or the library's own memory.

use std::ops::{Deref, DerefMut};

use zerocopy::{FromZeros, IntoBytes};

use crate::error::{Error, Result};
use crate::thread::busily;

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

/// Pages of a store that outlast a call. Giving them back takes a lock, which a signal handler's
/// call must know of.
pub(crate) struct InStore<T>(Option<T>);

impl<T> InStore<T> {
    pub(crate) fn new(pages: T) -> Self {
        Self(Some(pages))
    }
}

impl<T> Deref for InStore<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("present until dropped")
    }
}

impl<T> DerefMut for InStore<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("present until dropped")
    }
}

impl<T> Drop for InStore<T> {
    fn drop(&mut self) {
        busily(|| self.0 = None);
    }
}
