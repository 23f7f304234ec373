//! Keeps a forked child away from its parent's connections.
//!
//! A child that held them would hide the parent's death, and one that used them would garble its
//! frames. So the child closes them all at once, and state from before the fork is never used.
#![allow(unsafe_code, reason = "pthread_atfork, and what a child closes and remaps")]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use nix::libc;

/// How many forks lie between the first process and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// What a child gives up: descriptors, and the shared pages at these addresses, by their lengths.
struct Heritage {
    descriptors: Vec<RawFd>,
    pages: BTreeMap<usize, usize>,
    /// Made just before a fork, since the parent may change the pages before the child runs.
    copies: Vec<Snapshot>,
}

/// No fork happens while this is locked.
static OPEN: Mutex<Heritage> =
    Mutex::new(Heritage { descriptors: Vec::new(), pages: BTreeMap::new(), copies: Vec::new() });

type Open = MutexGuard<'static, Heritage>;

thread_local! {
    /// The lock, from just before a fork to just after. It has no destructor, so it outlives those.
    static HELD: Cell<Option<ManuallyDrop<Open>>> = const { Cell::new(None) };
}

/// Changes in a forked child, and nowhere else.
#[inline]
pub(crate) fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

fn lock() -> Open {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        // SAFETY: the handlers take no arguments, do not unwind, and live as long as the library.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn before() {
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.copies =
        open.pages.iter().filter_map(|(&address, &len)| Snapshot::of(address, len)).collect();
    HELD.set(Some(ManuallyDrop::new(open)));
}

extern "C" fn in_parent() {
    if let Some(mut open) = HELD.take().map(ManuallyDrop::into_inner) {
        open.copies.drain(..).for_each(Snapshot::discard);
    }
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    if let Some(mut open) = HELD.take().map(ManuallyDrop::into_inner) {
        for fd in open.descriptors.drain(..) {
            // SAFETY: its `Descriptor` belongs to the last generation now, so it neither lends
            // the number nor closes it again.
            unsafe { libc::close(fd) };
        }
        open.pages.clear();
        open.copies.drain(..).for_each(Snapshot::install);
    }
}

/// A private copy of shared pages, by the addresses of both.
struct Snapshot {
    pages: usize,
    copy: usize,
    len: usize,
}

impl Snapshot {
    /// If there is no memory for one, the pages stay shared.
    fn of(pages: usize, len: usize) -> Option<Self> {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: an `Unshared` keeps the pages mapped, and the new mapping is that long.
        unsafe {
            let copy = libc::mmap(std::ptr::null_mut(), len, access, flags, -1, 0);
            (copy != libc::MAP_FAILED).then(|| {
                copy.copy_from(pointer(pages), len);
                Self { pages, copy: copy.expose_provenance(), len }
            })
        }
    }

    fn install(self) {
        let (Self { pages, copy, len }, flags) = (self, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: the copy is ours, and a child has no other thread to see it take their place.
        unsafe { libc::mremap(pointer(copy), len, len, flags, pointer(pages)) };
    }

    fn discard(self) {
        // SAFETY: the copy is ours, and nothing refers to it.
        unsafe { libc::munmap(pointer(self.copy), self.len) };
    }
}

fn pointer(address: usize) -> *mut libc::c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

/// Gives forked children copies of their own of some shared pages, which must outlive it.
pub(crate) struct Unshared {
    address: usize,
    generation: u32,
}

impl Unshared {
    pub(crate) fn new(pages: &[u8]) -> Self {
        let address = pages.as_ptr().expose_provenance();
        lock().pages.insert(address, pages.len());
        Self { address, generation: generation() }
    }
}

impl Drop for Unshared {
    fn drop(&mut self) {
        if self.generation == generation() {
            lock().pages.remove(&self.address);
        }
    }
}

/// Like [`OnceLock::get_or_init`], but no child inherits the cell half made. `make` must be brief.
#[inline]
pub(crate) fn get_or_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let _no_fork = lock();
        cell.get_or_init(make)
    })
}

/// A file descriptor that exists only in the process that opened it.
pub(crate) struct Descriptor {
    fd: ManuallyDrop<OwnedFd>,
    generation: u32,
}

impl Descriptor {
    pub(crate) fn open(open: impl FnOnce() -> io::Result<OwnedFd>) -> io::Result<Self> {
        let mut all = lock();
        let fd = open()?;
        all.descriptors.push(fd.as_raw_fd());
        Ok(Self { fd: ManuallyDrop::new(fd), generation: generation() })
    }

    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        self.generation != generation()
    }

    #[inline]
    pub(crate) fn get(&self) -> io::Result<BorrowedFd<'_>> {
        if self.is_inherited() {
            return Err(io::Error::other("it belongs to the parent of this forked process"));
        }
        Ok(self.fd.as_fd())
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if !self.is_inherited() {
            let mut all = lock();
            all.descriptors.retain(|&fd| fd != self.fd.as_raw_fd());
            // SAFETY: `fd` is not used again.
            unsafe { ManuallyDrop::drop(&mut self.fd) };
        }
    }
}

/// A value that starts afresh in each forked child, where the parent's may be locked for ever.
pub(crate) struct PerProcess<T> {
    generation: u32,
    value: T,
    child: OnceLock<Box<Self>>,
}

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        Self { generation: generation(), value: T::default(), child: OnceLock::new() }
    }
}

impl<T: Default> PerProcess<T> {
    pub(crate) fn get(&self) -> &T {
        let mut link = self;
        while link.generation != generation() {
            link = get_or_init(&link.child, Box::default).as_ref();
        }
        &link.value
    }
}
