//! The values that lie in blocks of shared memory, and how one is lent to a module.
//!
//! Such a value is ordinary [`Bytes`] to the rest of the daemon. Its descriptor is found by its
//! address, in a table that is the whole process's, as the descriptors and mappings are.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use nix::sys::resource::{Resource, getrlimit};
use sng_wire::block::{self, BLOCK_BYTES, Extent, View};
use sng_wire::frame::{Header, Outcome};
use zerocopy::IntoBytes;

use crate::limits::{BLOCKS, DESCRIPTOR_SHARE};
use crate::link::{Carrier, Peer, Peers};
use crate::pipe::Caller;
use crate::server::send_value;

/// The blocks that are open, and their bytes.
static COUNT: AtomicUsize = AtomicUsize::new(0);
static BYTES: AtomicUsize = AtomicUsize::new(0);

fn by_address() -> MutexGuard<'static, BTreeMap<usize, Block>> {
    static SEALED: Mutex<BTreeMap<usize, Block>> = Mutex::new(BTreeMap::new());
    SEALED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The memory in blocks, which is not the allocator's.
#[inline]
pub fn block_memory() -> usize {
    BYTES.load(Relaxed)
}

/// An open block, counted against the limit.
pub(crate) struct Block {
    file: File,
    len: usize,
}

impl Block {
    /// An empty block, unless there are too many or the system has none to give.
    pub(crate) fn new(len: usize) -> Option<Self> {
        Self::counted(len, || block::create(len).ok())
    }

    fn counted(len: usize, make: impl FnOnce() -> Option<File>) -> Option<Self> {
        let descriptors = getrlimit(Resource::RLIMIT_NOFILE).ok()?.0 / DESCRIPTOR_SHARE;
        let count = COUNT.load(Relaxed);
        if count >= BLOCKS || count as u64 >= descriptors {
            return None;
        }
        let file = make()?;
        COUNT.fetch_add(1, Relaxed);
        BYTES.fetch_add(len, Relaxed);
        Some(Self { file, len })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn descriptor(&self) -> Option<OwnedFd> {
        self.file.try_clone().ok().map(Into::into)
    }

    /// The first `len` bytes as a value, unless somebody can still write them.
    pub(crate) fn into_value(self, len: usize) -> Option<Bytes> {
        block::seal(&self.file).ok()?;
        let view = View::open(self.file.as_fd(), len).ok()?;
        by_address().insert(view.as_ref().as_ptr().addr(), self);
        Some(Bytes::from_owner(Sealed(view)))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        COUNT.fetch_sub(1, Relaxed);
        BYTES.fetch_sub(self.len, Relaxed);
    }
}

struct Sealed(View);

impl AsRef<[u8]> for Sealed {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref()
    }
}

impl Drop for Sealed {
    fn drop(&mut self) {
        by_address().remove(&self.as_ref().as_ptr().addr());
    }
}

pub(crate) fn is_block(value: &[u8]) -> bool {
    value.len() >= BLOCK_BYTES && by_address().contains_key(&value.as_ptr().addr())
}

/// Only a ring of this daemon has a socket beside it that descriptors can cross.
pub(crate) fn can_map(peer: Peer, peers: &Peers) -> bool {
    peers.carrier(peer) == Carrier::Ring
}

/// Moves a large value into a block, for all its readers to share. True if it has moved.
pub(crate) fn move_in(value: &mut Bytes) -> bool {
    if value.len() < BLOCK_BYTES || is_block(value) {
        return false;
    }
    let block = Block::counted(value.len(), || block::copy_of(value).ok());
    let moved = block.and_then(|block| block.into_value(value.len()));
    moved.map(|moved| *value = moved).is_some()
}

/// Answers with the value's block if it has one and the caller `maps`, and otherwise with its bytes.
pub(crate) fn lend(caller: Caller, maps: bool, name: &[u8], value: &Bytes, peers: &mut Peers) {
    let descriptor = || by_address().get(&value.as_ptr().addr())?.descriptor();
    match (maps && can_map(caller.peer, peers)).then(descriptor).flatten() {
        Some(descriptor) => {
            send_block(caller, name, Extent::new(0, value.len()), descriptor, peers)
        }
        None => send_value(caller, name, value, peers),
    }
}

pub(crate) fn send_block(
    caller: Caller,
    name: &[u8],
    extent: Extent,
    descriptor: OwnedFd,
    peers: &mut Peers,
) {
    peers.pass(caller.peer, descriptor);
    let header = Header::new(Outcome::Block as u8, caller.tag, name.len(), size_of::<Extent>());
    let outbox = peers.to(caller.peer);
    [header.as_bytes(), name, extent.as_bytes()].into_iter().for_each(|part| outbox.push(part));
}
