//! A stream of bytes each way between two processes, in two rings.
//!
//! Neither side makes a system call while the other is awake. One that is about to sleep says what it
//! waits for, and the other then rings its bell, which is the caller's business.

use std::io::{self, ErrorKind};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use crate::{Part, Region, Word, shared};

const RING_BYTES: u64 = Duplex::BYTES as u64;

const HEADER_BYTES: u64 = 4096;

shared! {
    /// What one side writes. The counts only grow.
    struct Side {
        written: Word,
        read: Word,
        _apart: [Word; 14],
        /// Bits of a [`Wish`]. The other side clears them as it rings.
        wish: Word,
        _end: [Word; 15],
    }
}

/// What a side that sleeps is to be woken for.
#[derive(Clone, Copy)]
pub struct Wish {
    /// Bytes to read.
    pub input: bool,
    /// Room to write.
    pub room: bool,
}

impl Wish {
    /// Only that.
    pub const INPUT: Self = Self { input: true, room: false };
    /// Only that.
    pub const ROOM: Self = Self { input: false, room: true };

    fn bits(self) -> u64 {
        u64::from(self.input) | u64::from(self.room) << 1
    }
}

/// One side's view. The other can spoil the bytes, or make calls fail, and no more.
pub struct Duplex {
    region: Arc<Region>,
    sides: Part<[Side]>,
    /// 0 for its maker.
    ours: usize,
}

impl Duplex {
    /// What each ring holds.
    pub const BYTES: usize = 128 * 1024;

    /// A new one, and the descriptor that the other side opens.
    pub fn create() -> io::Result<(Self, OwnedFd)> {
        let len = usize::try_from(HEADER_BYTES + 2 * RING_BYTES).map_err(io::Error::other)?;
        let (region, descriptor) = Region::create(c"sng-rings", len)?;
        Ok((Self::on(region, 0)?, descriptor))
    }

    /// The other side of [`Self::create`].
    pub fn open(descriptor: BorrowedFd<'_>) -> io::Result<Self> {
        Self::on(Region::open(descriptor)?, 1)
    }

    fn on(region: Region, ours: usize) -> io::Result<Self> {
        let region = Arc::new(region);
        let sides = Part::new(&region, |it| it.array(0, 2)).ok_or(ErrorKind::InvalidData)?;
        Ok(Self { region, sides, ours })
    }

    /// The bytes in the ring that this side writes.
    #[inline]
    fn held(&self, writer: usize) -> u64 {
        self.sides[writer].written.acquire().wrapping_sub(self.sides[1 - writer].read.acquire())
    }

    /// The same, checked.
    #[inline]
    fn checked(&self, writer: usize) -> io::Result<usize> {
        let held = Some(self.held(writer))
            .filter(|&it| it <= RING_BYTES)
            .and_then(|it| it.try_into().ok());
        held.ok_or_else(|| {
            io::Error::new(ErrorKind::InvalidData, "its shared memory has been overwritten")
        })
    }

    /// Calls `copy` for the one or two parts of a ring that so many bytes take from this count on.
    #[inline]
    fn parts(
        &self,
        writer: usize,
        count: u64,
        len: usize,
        mut copy: impl FnMut(crate::Span<'_>, usize),
    ) -> io::Result<()> {
        let (start, mut done) = (HEADER_BYTES + writer as u64 * RING_BYTES, 0);
        while done < len {
            let at = count.wrapping_add(done as u64) % RING_BYTES;
            let part = (len - done).min(usize::try_from(RING_BYTES - at).unwrap_or(usize::MAX));
            copy(self.region.span(start + at, part as u64).ok_or(ErrorKind::InvalidData)?, done);
            done += part;
        }
        Ok(())
    }

    /// The bytes that can be written now.
    #[inline]
    pub fn room(&self) -> io::Result<usize> {
        Ok(Self::BYTES - self.unread()?)
    }

    /// The bytes that have been written, and that the other side has yet to read.
    #[inline]
    pub fn unread(&self) -> io::Result<usize> {
        self.checked(self.ours)
    }

    /// Writes as many bytes as fit, and returns how many. [`Self::must_ring`] must follow.
    #[inline]
    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let (len, written) = (bytes.len().min(self.room()?), &self.sides[self.ours].written);
        self.parts(self.ours, written.get(), len, |part, done| part.write_near(&bytes[done..]))?;
        written.publish(written.get().wrapping_add(len as u64));
        Ok(len)
    }

    /// Reads as many as there are. [`Self::must_ring`] must follow, unless that is none.
    #[inline]
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let (len, read) =
            (buffer.len().min(self.checked(1 - self.ours)?), &self.sides[self.ours].read);
        if len > 0 {
            self.parts(1 - self.ours, read.get(), len, |part, done| {
                part.read(&mut buffer[done..])
            })?;
            read.publish(read.get().wrapping_add(len as u64));
        }
        Ok(len)
    }

    /// Whether the other side sleeps, and waits for what this one has `given`.
    #[inline]
    pub fn must_ring(&self, given: Wish) -> bool {
        // It pairs with the fence in `may_sleep`.
        Word::fence(SeqCst);
        let wish = &self.sides[1 - self.ours].wish;
        wish.get() & given.bits() != 0 && wish.update(|_| 0) != 0
    }

    /// Asks to be rung. False if what it wishes for has come already.
    #[inline]
    pub fn may_sleep(&self, wish: Wish) -> bool {
        self.sides[self.ours].wish.set(wish.bits());
        Word::fence(SeqCst);
        let has_come = wish.input && self.held(1 - self.ours) != 0
            || wish.room && self.held(self.ours) != RING_BYTES;
        if has_come {
            self.sides[self.ours].wish.set(0);
        }
        !has_come
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    fn pair() -> (Duplex, Duplex) {
        let (maker, descriptor) = Duplex::create().unwrap();
        (maker, Duplex::open(descriptor.as_fd()).unwrap())
    }

    #[test]
    fn bytes_arrive_in_order_around_the_end_of_a_ring() {
        let (a, b) = pair();
        let sent = Vec::from_iter((0..1_000_000_u32).map(|it| (it % 251) as u8));
        for (writer, reader) in [(&a, &b), (&b, &a)] {
            let (mut written, mut received, mut buffer) = (0, Vec::<u8>::new(), [0; 30_011]);
            while received.len() < sent.len() {
                written += writer.write(&sent[written..sent.len().min(written + 70_001)]).unwrap();
                let count = reader.read(&mut buffer).unwrap();
                received.extend(&buffer[..count]);
                assert_eq!(writer.unread().unwrap(), written - received.len());
            }
            assert!(received == sent);
        }
    }

    #[test]
    fn a_sleeper_is_rung_once_and_only_for_what_it_waits_for() {
        let (a, b) = pair();
        assert!(!a.may_sleep(Wish::ROOM) && !b.must_ring(Wish::ROOM) && a.may_sleep(Wish::INPUT));
        b.write(b"x").unwrap();
        assert_eq!(
            [Wish::ROOM, Wish::INPUT, Wish::INPUT].map(|it| b.must_ring(it)),
            [false, true, false]
        );
        assert!(!a.may_sleep(Wish::INPUT));
    }

    #[test]
    fn an_impossible_count_fails_the_calls() {
        let (a, b) = pair();
        b.sides[1].written.set(RING_BYTES + 1);
        b.sides[1].read.set(1);
        assert!(a.read(&mut [0]).is_err() && a.write(b"x").is_err());
    }
}
