//! What a call brings back: a copy of a small value, or a large one where it lies.
#![allow(unsafe_code, reason = "lending shared memory as bytes")]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use sng_shm::{MmapMut, Word};
use sng_wire::limits::NAME_BYTES;

use crate::account::Room;
use crate::chunks::Extent;
use crate::error::{Error, OrDamaged, Result, ensure};
use crate::heap::{Pin, Purpose};
use crate::layout::Store;
use crate::limits::{LARGE_BYTES, PAGE_BYTES};
use crate::memory::{DAEMON, low};
use crate::waiters::{IDLE, SERVED, WaiterId};

/// A large value, which stays as it is until this is dropped.
pub struct Loan {
    store: Arc<Store>,
    pin: Pin,
    pub(crate) extent: Extent,
    bytes: NonNull<[u8]>,
}

// SAFETY: the bytes belong to the store, which any thread may use.
unsafe impl Send for Loan {}
// SAFETY: the same.
unsafe impl Sync for Loan {}

impl Loan {
    /// It takes over the pin.
    pub(crate) fn new(store: &Arc<Store>, pin: Pin, extent: Extent) -> Result<Self> {
        let bytes = NonNull::new(extent.span(&store.memory)?.as_ptr()).or_damaged()?;
        Ok(Self { store: store.clone(), pin, extent, bytes })
    }

    /// Lends it to another member as well, and returns what that passes to [`Self::accept`].
    pub fn offer(&self, member: u32) -> Result<[u32; 4]> {
        let Extent { page, skip, len } = self.extent;
        Ok([self.store.heap()?.pin(page, member)?, page, skip, len])
    }

    /// Its bytes, to be changed in private. They hold only while the loan lasts.
    pub fn copy_on_write(&self) -> Option<MmapMut> {
        self.store.memory.region.copy_on_write(self.extent.offset(), self.len())
    }

    /// The other side of [`Self::offer`].
    pub fn accept(store: &Arc<Store>, [pin, page, skip, len]: [u32; 4]) -> Result<Self> {
        Self::new(store, pin, Extent { page, skip, len })
    }
}

impl Deref for Loan {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the store keeps them mapped, and the pin keeps every sound process from writing
        // them. One that does so all the same changes only bytes that steer nothing here.
        unsafe { self.bytes.as_ref() }
    }
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let (store, memory) = (&self.store, &self.store.memory);
        if memory.process.is_inherited() || memory.check().is_err() {
            return;
        }
        // A signal handler may have interrupted this thread's own use of the heap.
        let heap = if store.heap_lock().is_ours(memory) { Err(Error::Busy) } else { store.heap() };
        match heap.and_then(|heap| heap.unpin(self.pin)) {
            Ok(()) => tell_of_room(store),
            Err(Error::Busy) => {
                store.unreturned().push(self.pin);
                store.has_unreturned.store(true, SeqCst);
            }
            Err(error) => _ = memory.spread(error),
        }
    }
}

/// Gives back the loans that were dropped while the heap was busy.
#[inline]
pub(crate) fn return_loans(store: &Store) -> Result<()> {
    if store.has_unreturned.load(SeqCst) {
        let heap = store.heap()?;
        store.has_unreturned.store(false, SeqCst);
        let pins = std::mem::take(&mut *store.unreturned());
        pins.into_iter().try_for_each(|pin| heap.unpin(pin))?;
        tell_of_room(store);
    }
    Ok(())
}

fn tell_of_room(store: &Store) {
    // It pairs with the fence in `Keeper::make_room`.
    Word::fence(SeqCst);
    if store.account().header.is_short.get() != 0 {
        store.memory.notify_daemon();
    }
}

/// Pages for a large value that is yet to be put. Nobody else sees them.
pub struct Draft {
    loan: Loan,
    is_zero: bool,
}

impl Draft {
    /// They hold anything.
    pub fn new(store: &Arc<Store>, len: usize, room: Room) -> Result<Self> {
        Self::allocate(store, len, room).map_err(|error| store.memory.spread(error))
    }

    /// The same, with a copy of `bytes`.
    pub fn copy(store: &Arc<Store>, bytes: &[u8], room: Room) -> Result<Self> {
        let draft = Self::new(store, bytes.len(), room)?;
        draft.loan.extent.span(&store.memory)?.write(bytes);
        Ok(draft)
    }

    fn allocate(store: &Arc<Store>, len: usize, room: Room) -> Result<Self> {
        store.memory.check()?;
        if store.member() != DAEMON {
            return_loans(store)?;
        }
        let (heap, bytes) = (store.heap()?, (len as u64).max(1).next_multiple_of(PAGE_BYTES));
        let len =
            u32::try_from(len).ok().filter(|_| store.allows(bytes, room)).ok_or(Error::NoRoom)?;
        let block = heap.allocate(bytes, Purpose::Value)?;
        let pin = heap.pin(block.page, store.member());
        heap.free_if_unused(block.page)?;
        drop(heap);
        let loan = Loan::new(store, pin?, Extent { page: block.page, skip: 0, len })?;
        if block.is_cold && loan.extent.span(&store.memory)?.populate().is_err() {
            return Err(Error::Exhausted("the host is out of memory"));
        }
        Ok(Self { loan, is_zero: block.is_cold })
    }

    /// Whether it is in this view of a store.
    pub fn is_in(&self, store: &Arc<Store>) -> bool {
        Arc::ptr_eq(&self.loan.store, store)
    }

    /// Makes a new one's bytes zero.
    pub fn clear(&mut self) {
        if !self.is_zero {
            self.fill(0);
        }
    }

    /// Keeps only the first `len` bytes, and ends the writing.
    pub fn finish(mut self, len: usize) -> Loan {
        let len = len.min(self.len());
        self.loan.extent.len = len.try_into().unwrap_or(u32::MAX);
        self.loan.bytes = NonNull::slice_from_raw_parts(self.loan.bytes.cast(), len);
        self.loan
    }

    /// Its first `len` bytes, to put. Only if that fails may it be written again.
    pub fn value(&self, len: usize) -> Large<'_> {
        let bytes = &self.loan[..len.min(self.len())];
        Large { bytes, extent: Extent { len: low(bytes.len() as u64), ..self.loan.extent } }
    }
}

impl Deref for Draft {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.loan
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for a loan, and nobody else has these pages.
        unsafe { self.loan.bytes.as_mut() }
    }
}

/// A large value that is pinned while it is put.
#[derive(Clone, Copy)]
pub struct Large<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) extent: Extent,
}

impl<'a> From<&'a Loan> for Large<'a> {
    fn from(loan: &'a Loan) -> Self {
        Self { bytes: loan, extent: loan.extent }
    }
}

/// The tuple that a thread's last call has found.
pub struct Found {
    /// Its name, and then its value if that is small.
    pub(crate) record: [u8; NAME_BYTES + LARGE_BYTES + 1],
    pub(crate) name_len: usize,
    /// The length of its whole value, whatever was delivered.
    pub len: usize,
    /// Tells a large value from every other. It is zero for a small one.
    pub version: u64,
    /// Its value, if that is large and was delivered.
    pub loan: Option<Loan>,
}

impl Default for Found {
    fn default() -> Self {
        Self { record: [0; _], name_len: 0, len: 0, version: 0, loan: None }
    }
}

impl Found {
    /// Its name.
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.record[..self.name_len]
    }

    /// Its whole value, if the call has accepted that.
    #[inline]
    pub fn value(&self) -> &[u8] {
        match &self.loan {
            Some(loan) => loan,
            None => &self.record[self.name_len..][..self.len.min(LARGE_BYTES)],
        }
    }

    /// Takes the answer of a waiter that has been served, and frees its place.
    pub fn collect(&mut self, store: &Arc<Store>, id: WaiterId) -> Result<()> {
        let table = store.waiters();
        let waiter = table.get(id)?;
        ensure(waiter.state.acquire() == SERVED)?;
        self.describe(&waiter.name.get(), waiter.value_len(), waiter.version.get());
        let value = waiter.value();
        if let (Some((_, extent)), 0) = (value, self.version) {
            self.copy(store, extent)?;
        }
        // Until this step, its process's death would put the tuple back.
        waiter.state.publish(IDLE);
        table.vacate(id)?;
        let loan = value.map(|(pin, extent)| Loan::new(store, pin, extent)).transpose()?;
        self.loan = loan.filter(|_| self.version != 0);
        Ok(())
    }

    /// Takes a name and a length, and no value yet.
    pub(crate) fn describe(&mut self, name: &[u8], len: u32, version: u64) {
        self.loan = None;
        self.record[..name.len()].copy_from_slice(name);
        (self.name_len, self.len, self.version) = (name.len(), len as usize, version);
    }

    /// Copies a small value.
    pub(crate) fn copy(&mut self, store: &Store, value: Extent) -> Result<()> {
        ensure(self.len < LARGE_BYTES)?;
        value.span(&store.memory)?.read(&mut self.record[self.name_len..]);
        Ok(())
    }
}
