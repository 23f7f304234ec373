//! Buffers that become tuples without being copied.

use std::ops::{Deref, DerefMut};

use sng_wire::block::{self, BLOCK_BYTES, Draft, Extent};
use sng_wire::frame::{Op, Outcome};
use sng_wire::limits::{NAME_BYTES, VALUE_BYTES};
use zerocopy::IntoBytes;

use crate::borrowed::release;
use crate::connection::Request;
use crate::fork::{self, Descriptor};
use crate::memory::{Buffer, Permit, Quota};
use crate::record::Operation;
use crate::{Error, Put, Result, Space};

/// Each holds one of the program's descriptors, of which it may have only 1,024.
static SHARED: Quota = Quota::new(64);

/// Zeroed bytes, aligned to 16, to fill and then put. Dropping them puts nothing.
pub struct Reserved {
    space: Space,
    generation: u32,
    memory: Memory,
    len: usize,
    /// The daemon's number for the block, while it keeps that for us.
    reservation: Option<u64>,
}

enum Memory {
    Shared { draft: Draft, descriptor: Descriptor, _permit: Permit },
    Private(Buffer),
}

impl Space {
    /// A buffer for a tuple of this space. A large one is memory that the daemon can take over.
    ///
    /// ```
    /// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/run.rs"));
    /// # let tasks = lil::Module::join()?.space("tasks")?;
    /// let mut matrix = tasks.reserve(8 << 20)?;
    /// matrix.view_mut::<[f64]>()?.fill(1.0);
    /// matrix.put("B")?;
    /// assert_eq!(tasks.get("B")?.value.len(), 8 << 20);
    /// # Ok::<(), lil::Error>(())
    /// ```
    pub fn reserve(&self, len: usize) -> Result<Reserved> {
        if len > VALUE_BYTES {
            return Err(Error::TooLarge(len));
        }
        let _call = self.0.label.call();
        let (memory, reservation) = match self.reserve_block(len)? {
            Some((memory, number)) => (memory, Some(number)),
            None => (Memory::Private(Buffer::zeroed(len)?), None),
        };
        Ok(Reserved {
            space: self.clone(),
            generation: fork::generation(),
            memory,
            len,
            reservation,
        })
    }

    fn reserve_block(&self, len: usize) -> Result<Option<(Memory, u64)>> {
        let may_share = len >= BLOCK_BYTES && self.0.daemon.is_local();
        let Some(_permit) = may_share.then(|| SHARED.take()).flatten() else { return Ok(None) };
        let (mut lease, wanted) = (self.0.daemon.lease()?, Extent::new(0, len));
        let request = Request { body: wanted.as_bytes(), ..Request::new(Op::Reserve, 0) };
        if lease.call(&request)? != Outcome::Block {
            return Ok(None);
        }
        let (extent, descriptor) = lease.read_block()?;
        let number = extent.reservation.get();
        match descriptor.and_then(|it| Some((Draft::open(it.get().ok()?, len).ok()?, it))) {
            Some((draft, descriptor)) => {
                Ok(Some((Memory::Shared { draft, descriptor, _permit }, number)))
            }
            None => release(&mut lease, number).map(|()| None),
        }
    }
}

impl Reserved {
    /// Keeps only the first `len` bytes, if there are more.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Stores the bytes as a tuple, as [`Space::put`] does.
    pub fn put(mut self, name: impl AsRef<[u8]>) -> Result<Put> {
        let len = self.len;
        self.put_first(len, name.as_ref())
    }

    /// After a failure, the bytes are as they were and can be put again.
    pub(crate) fn put_first(&mut self, len: usize, name: &[u8]) -> Result<Put> {
        let invalid = |problem| Err(Error::Invalid(problem));
        if self.generation != fork::generation() {
            return invalid("the buffer was reserved by the parent of this forked process".into());
        }
        if len > self.len {
            return invalid(format!("{len} bytes is more than the {} reserved", self.len));
        }
        if name.len() > NAME_BYTES {
            return Err(Error::NameTooLong);
        }
        match self.hand_over(len, name)? {
            Outcome::Miss => {
                // Otherwise the put could wait for the room that its own reservation takes.
                self.give_up();
                self.space.put(name, &self[..len])
            }
            outcome => Put::of(outcome),
        }
    }

    /// A miss means that the bytes must be copied after all.
    fn hand_over(&mut self, len: usize, name: &[u8]) -> Result<Outcome> {
        let (Memory::Shared { draft, descriptor, .. }, Some(number)) =
            (&mut self.memory, self.reservation)
        else {
            return Ok(Outcome::Miss);
        };
        let (remote, extent) = (&self.space.0, Extent::new(number, len));
        let mut call = remote.label.call();
        let mut lease = remote.daemon.lease()?;
        if !block::suits(len, draft.len())
            || descriptor.get().and_then(|fd| draft.detach(fd)).is_err()
        {
            return Ok(Outcome::Miss);
        }
        // What is written from now on does not reach the block, so it is offered only once.
        self.reservation = None;
        let body = extent.as_bytes();
        let outcome = lease
            .call(&Request { name, body, ..Request::new(Op::PutBlock, remote.object) })
            .inspect_err(|_| drop(release(&mut lease, number)))?;
        if outcome != Outcome::Miss {
            call.named(name);
            call.did(Operation::Put, len);
        }
        Ok(outcome)
    }

    fn give_up(&mut self) {
        if let Some(number) = self.reservation.take()
            && self.generation == fork::generation()
            && let Ok(mut lease) = self.space.0.daemon.lease()
        {
            // A daemon that cannot be told has dropped it already.
            let _ = release(&mut lease, number);
        }
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        self.give_up();
    }
}

impl Deref for Reserved {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.memory {
            Memory::Shared { draft, .. } => &draft[..self.len],
            Memory::Private(buffer) => &buffer.bytes()[..self.len],
        }
    }
}

impl DerefMut for Reserved {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Shared { draft, .. } => &mut draft[..self.len],
            Memory::Private(buffer) => &mut buffer.bytes_mut()[..self.len],
        }
    }
}
