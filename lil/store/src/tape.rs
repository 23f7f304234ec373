//! A *tape*: a ring on which one thread journals the calls that it makes on the store itself, and from
//! which the daemon collects them.
//!
//! An entry and its effect must happen together, whenever the thread dies. So the entry is written
//! first, past the tape's head. The effect leaves a *claim* in the store, which names the tape and the
//! entry's end. The thread then moves the head there, and so does anyone who would erase the claim.

use sng_wire::journal::{Answer, Call, Entry, HEAD_BYTES, Question, checksum};
use zerocopy::IntoBytes;

use crate::error::{Error, Result, ensure};
use crate::layout::Store;
use crate::limits::{TAPE_BYTES, TAPED_BYTES, TAPES};
use crate::reel::STRIDE;

const NUMBER_BITS: u32 = TAPES.ilog2() + 1;

/// Moves a tape's head past the entry that a claim names, since its effect has happened. Zero is none.
#[inline(always)]
pub(crate) fn honour(store: &Store, claim: u64) -> Result<()> {
    let Some(number) = (claim % (1 << NUMBER_BITS)).checked_sub(1) else { return Ok(()) };
    let (head, end) = (&store.reel(number)?.head, claim >> NUMBER_BITS);
    if head.get() < end {
        head.update(|it| it.max(end));
    }
    Ok(())
}

/// What a tape is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taping {
    /// The entries of its thread's journal.
    Calls,
    /// The same, with the checksums of puts.
    CheckedCalls,
    /// For a home on another host: puts with their values, and the names of the dealt tuples taken.
    Shipment,
}

/// A thread's end of its tape.
pub(crate) struct Tape {
    number: u64,
    /// Where its bytes lie in the region.
    start: u64,
    head: u64,
    /// The end of the entry that was last written.
    end: u64,
    /// Where the daemon is next told to collect.
    bell: u64,
    taping: Taping,
    /// For a shipment: the space whose dealt tuples are being taken.
    pub(crate) space: u32,
}

impl Tape {
    pub(crate) fn new(store: &Store, number: u64, taping: Taping) -> Result<Self> {
        let (head, start) = (store.reel(number)?.head.acquire(), store.tape_start(number));
        Ok(Self { number, start, head, end: head, bell: head + TAPE_BYTES / 2, taping, space: 0 })
    }

    /// Fails if it is shut. An effect under a lock must ask again there, which the daemon counts on.
    #[inline(always)]
    pub(crate) fn check(&self, store: &Store) -> Result<()> {
        if store.reel(self.number)?.is_shut.get() == 0 { Ok(()) } else { Err(Error::Declined) }
    }

    /// Writes an entry that does not count yet, and returns its claim.
    #[inline(always)]
    pub(crate) fn write(&mut self, store: &Store, entry: &Entry<'_>) -> Result<u64> {
        let (reel, size) = (store.reel(self.number)?, entry.size());
        let end = self.head + size as u64;
        let is_full = end.wrapping_sub(reel.tail.acquire()) > TAPE_BYTES;
        if size > TAPED_BYTES || is_full || reel.is_shut.get() != 0 {
            return Err(Error::Declined);
        }
        let (at, text) = (self.start + self.head % TAPE_BYTES, entry.question.text);
        let first = (HEAD_BYTES + text.len()) as u64;
        store.memory.span(at, first)?.write_both(entry.head().as_bytes(), text);
        if size as u64 > first {
            store.memory.span(at + first, size as u64 - first)?.write_both(entry.name, entry.value);
        }
        self.end = end;
        Ok(end << NUMBER_BITS | (self.number + 1))
    }

    /// The same for a put or a send that replaces nothing.
    #[inline(always)]
    pub(crate) fn write_put(
        &mut self,
        store: &Store,
        object: u32,
        (name, value): (&[u8], &[u8]),
    ) -> Result<u64> {
        let call = if store.object(object)?.is_pipe.get() == 0 { Call::Put } else { Call::Send };
        let detail = if self.taping == Taping::CheckedCalls { checksum(value) } else { 0 };
        let entry = Entry::new(Question { call, object, text: name }, Answer::Done);
        self.write(store, &Entry { detail, ..entry })
    }

    /// The same for a take.
    #[inline(always)]
    pub(crate) fn write_take(
        &mut self,
        store: &Store,
        (object, pattern): (u32, &[u8]),
        (name, value): (&[u8], &[u8]),
    ) -> Result<u64> {
        let (question, value) = match self.taping {
            Taping::Shipment => {
                (Question { call: Call::Get, object: self.space, text: &[] }, &[][..])
            }
            _ => (question(store, object, (pattern, true))?, value),
        };
        self.write(store, &Entry { name, value, ..Entry::new(question, Answer::Done) })
    }

    /// Makes the entry that was last written count.
    #[inline(always)]
    pub(crate) fn confirm(&mut self, store: &Store) {
        self.head = self.end;
        store.reel(self.number).into_iter().for_each(|reel| reel.head.publish(self.end));
    }

    /// To follow each call, once no lock is held.
    #[inline(always)]
    pub(crate) fn ring_if_due(&mut self, store: &Store) {
        if self.head >= self.bell {
            self.bell = self.head + TAPE_BYTES / 2;
            store.memory.notify_daemon();
        }
    }

    pub(crate) fn finish(&self, store: &Store) {
        if !store.memory.process.is_inherited() && store.check().is_ok() {
            store.reel(self.number).into_iter().for_each(|reel| reel.is_finished.publish(1));
        }
    }
}

/// What a get or a read of an object is journaled as.
#[inline(always)]
pub(crate) fn question<'a>(
    store: &Store,
    object: u32,
    (pattern, takes): (&'a [u8], bool),
) -> Result<Question<'a>> {
    Ok(match (store.object(object)?.is_pipe.get() != 0, takes) {
        (true, _) => Question { call: Call::Receive, object, text: &[] },
        (_, true) => Question { call: Call::Get, object, text: pattern },
        _ => Question { call: Call::Read, object, text: pattern },
    })
}

/// The daemon's end of a tape.
pub struct TapeReader {
    number: u64,
    tail: u64,
}

impl TapeReader {
    /// One for each of the store's tapes.
    pub fn all(store: &Store) -> Vec<Self> {
        (0..store.tapes()).map(|number| Self { number, tail: 0 }).collect()
    }

    /// What [`Port::journal_on`](crate::Port::journal_on) takes.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Readies it for another thread.
    pub fn lend(&self, store: &Store) -> Result<()> {
        let reel = store.reel(self.number)?;
        reel.is_finished.set(0);
        reel.is_shut.publish(0);
        let pages = store.memory.span(store.tape_start(self.number), STRIDE)?;
        pages.populate().map_err(|_| Error::Exhausted("the host is out of memory"))
    }

    /// Once it is shut, and each lock has been free since, only one take can still be under way.
    pub fn set_shut(&self, store: &Store, is_shut: bool) {
        store.reel(self.number).into_iter().for_each(|reel| reel.is_shut.publish(is_shut.into()));
    }

    /// Whether its thread has said that it will write no more.
    pub fn is_finished(&self, store: &Store) -> bool {
        store.reel(self.number).is_ok_and(|reel| reel.is_finished.acquire() != 0)
    }

    /// The bytes that wait to be collected.
    #[inline]
    pub fn unread(&self, store: &Store) -> u64 {
        store.reel(self.number).map_or(0, |reel| reel.head.acquire().wrapping_sub(self.tail))
    }

    /// Shows each entry that waits, and its bytes. They are copied to `buffer` first, since the thread
    /// can write there.
    #[inline]
    pub fn collect(
        &mut self,
        store: &Store,
        buffer: &mut [u8; TAPED_BYTES],
        mut each: impl FnMut(&Entry<'_>, &[u8]),
    ) -> Result<()> {
        let unread = self.unread(store);
        ensure(unread <= TAPE_BYTES)?;
        let head = self.tail + unread;
        while self.tail < head {
            let at = self.tail % TAPE_BYTES;
            let len = (head - self.tail).min(TAPED_BYTES as u64);
            store.memory.span(store.tape_start(self.number) + at, len)?.read(buffer);
            let (bytes, mut used) = (&buffer[..crate::memory::low(len) as usize], 0);
            while at + (used as u64) < TAPE_BYTES
                && let Some(entry) = Entry::parse(&bytes[used..]).map_err(|_| Error::Damaged)?
            {
                each(&entry, &bytes[used..][..entry.size()]);
                used += entry.size();
            }
            ensure(used > 0)?;
            self.tail += used as u64;
            store.reel(self.number)?.tail.publish(self.tail);
        }
        Ok(())
    }
}
