//! The calls that sleep: one table for the store, and for each object its queues through that table.
//!
//! A waiter is filed by the fixed bytes at its pattern's two ends. A name is looked up once for each
//! pair of lengths in use, and is tried only against the patterns whose ends it has. The truth is
//! each waiter's state; the queues are made anew from those after a death.

use sng_shm::{Word, shared};
use sng_wire::tasks::hash;

use crate::ask::Ask;
use crate::chunks::Extent;
use crate::error::{Error, Result, ensure};
use crate::heap::Pin;
use crate::limits::WAITERS;
use crate::memory::{DAEMON, halves, join, low, nth};
use crate::name::SharedName;
use crate::pattern::{fixed_ends, matches};

/// A place in the table of waiters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaiterId(pub(crate) u32);

/// The values of [`Waiter::state`].
pub(crate) const IDLE: u64 = 0;
pub(crate) const WAITING: u64 = 1;
pub(crate) const SERVED: u64 = 2;

/// The shape of those who wait for room, and not for a name.
const FOR_ROOM: u64 = u64::MAX;

shared! {
    pub(crate) struct Waiter {
        /// Its thread sleeps on this.
        pub(crate) state: Word,
        /// The member that has this place, or zero.
        pub(crate) member: Word,
        pub(crate) module: Word,
        pub(crate) object: Word,
        pub(crate) arrival: Word,
        ask: Word,
        shape: Word,
        key: Word,
        /// The next and the last in its queue, each plus one.
        links: Word,
        /// What it is served: a value's page and offset, and its length and any pin plus one.
        value: [Word; 2],
        pub(crate) version: Word,
        pub(crate) name: SharedName,
        pub(crate) pattern: SharedName,
        _apart: [Word; 4],
    }
}

impl Waiter {
    pub(crate) fn ask(&self) -> Ask {
        Ask::from_word(self.ask.get())
    }

    pub(crate) fn give_value(&self, pin: Option<Pin>, Extent { page, skip, len }: Extent) {
        self.value[0].set(join(page, skip));
        self.value[1].publish(join(len, pin.map_or(0, |pin| pin + 1)));
    }

    /// Whether it was served a match, and not merely let go. No value lies in the first page.
    pub(crate) fn is_answered(&self) -> bool {
        self.value[0].get() != 0
    }

    /// The length of the value that it was served.
    pub(crate) fn value_len(&self) -> u32 {
        low(self.value[1].get())
    }

    /// That value and its pin, if it was given one.
    pub(crate) fn value(&self) -> Option<(Pin, Extent)> {
        let ((page, skip), (len, pin)) = (halves(self.value[0].get()), halves(self.value[1].get()));
        Some((pin.checked_sub(1)?, Extent { page, skip, len }))
    }

    /// The same, after which it has none.
    pub(crate) fn take_value(&self) -> Option<(Pin, Extent)> {
        let value = self.value();
        self.value.iter().for_each(|word| word.set(0));
        value
    }

    pub(crate) fn is_daemons(&self) -> bool {
        self.member.get() == u64::from(DAEMON)
    }

    pub(crate) fn wants_room(&self) -> bool {
        self.shape.get() == FOR_ROOM
    }

    pub(crate) fn waits_at(&self, object: u32) -> bool {
        self.state.acquire() == WAITING && self.object.get() == u64::from(object)
    }
}

shared! {
    pub(crate) struct Table {
        /// Where to look for a free place, and how many have ever been used.
        vacancy: Word,
        end: Word,
        /// A bit for each of the daemon's waiters that has been served, and one for each word of those.
        summary: [Word; WAITERS as usize / 64 / 64],
        served: [Word; WAITERS as usize / 64],
        _apart: [Word; 14],
        places: [Waiter; WAITERS as usize],
    }
}

/// Clears a word of bits, and gives their numbers counting from `64 * number`.
fn take_bits(number: u32, word: &Word) -> impl Iterator<Item = u32> + use<> {
    let bits = if word.get() == 0 { 0 } else { word.update(|_| 0) };
    (0..u64::BITS - bits.leading_zeros())
        .filter(move |bit| bits >> bit & 1 != 0)
        .map(move |bit| 64 * number + bit)
}

impl Table {
    pub(crate) fn get(&self, id: WaiterId) -> Result<&Waiter> {
        nth(&self.places, id.0)
    }

    /// Every place that has ever been used.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (WaiterId, &Waiter)> {
        (0..low(self.end.acquire())).map(WaiterId).zip(&self.places)
    }

    pub(crate) fn claim(&self, member: u32) -> Result<WaiterId> {
        let start = low(self.vacancy.get()).min(WAITERS);
        for number in (start..WAITERS).chain(0..start) {
            let owner = &self.places[number as usize].member;
            if owner.get() == 0 {
                self.end.update(|end| end.max(u64::from(number) + 1));
                if owner.swap_if(0, member.into()) {
                    self.vacancy.set(u64::from(number) + 1);
                    return Ok(WaiterId(number));
                }
            }
        }
        Err(Error::Exhausted("too many calls are waiting"))
    }

    pub(crate) fn vacate(&self, id: WaiterId) -> Result<()> {
        self.get(id)?.member.publish(0);
        self.vacancy.set(self.vacancy.get().min(id.0.into()));
        Ok(())
    }

    pub(crate) fn flag(&self, WaiterId(number): WaiterId) -> Result<()> {
        nth(&self.served, number / 64)?.update(|bits| bits | 1 << (number % 64));
        nth(&self.summary, number / 64 / 64)?.update(|bits| bits | 1 << (number / 64 % 64));
        Ok(())
    }

    pub(crate) fn take_flagged(&self) -> impl Iterator<Item = WaiterId> {
        let used = self.summary.iter().take(low(self.end.acquire()).div_ceil(64 * 64) as usize);
        let words = (0..).zip(used).flat_map(|(number, word)| take_bits(number, word));
        words.flat_map(|number| take_bits(number, &self.served[number as usize])).map(WaiterId)
    }
}

shared! {
    pub(crate) struct QueuesHeader {
        pub(crate) count: Word,
        arrivals: Word,
        /// The lengths of two ends, and how many waiters have them. The first is that of no ends,
        /// which also serves when the others are taken.
        shapes: [Word; 16],
        /// The first and the last of each queue, each plus one.
        buckets: [Word; 2048],
    }
}

/// One object's waiters, under its lock.
#[derive(Clone, Copy)]
pub(crate) struct Queues<'a> {
    pub(crate) header: &'a QueuesHeader,
    pub(crate) table: &'a Table,
}

/// What a name or a pattern is filed under, given the lengths of the ends.
fn key_of(text: &[u8], lengths: u32) -> Option<u64> {
    let (prefix, rest) = text.split_at_checked(lengths as usize % 256)?;
    let suffix = &rest[rest.len().checked_sub(lengths as usize / 256)?..];
    Some(hash(prefix) ^ hash(suffix).rotate_left(32))
}

impl<'a> Queues<'a> {
    fn bucket(self, key: u64) -> &'a Word {
        &self.header.buckets[low(key) as usize % self.header.buckets.len()]
    }

    /// Queues a waiter for a match or, with no pattern, for room.
    pub(crate) fn enlist(
        self,
        id: WaiterId,
        object: u32,
        pattern: Option<&[u8]>,
        ask: Ask,
    ) -> Result<()> {
        let waiter = self.table.get(id)?;
        self.header.arrivals.add(1);
        waiter.object.set(object.into());
        waiter.arrival.set(self.header.arrivals.get());
        waiter.ask.set(ask.to_word());
        waiter.value.iter().for_each(|word| word.set(0));
        waiter.pattern.set(pattern.unwrap_or_default());
        self.file(id, pattern)?;
        waiter.state.publish(WAITING);
        Ok(())
    }

    fn file(self, id: WaiterId, pattern: Option<&[u8]>) -> Result<()> {
        let (shape, key) = pattern.map_or((FOR_ROOM, FOR_ROOM), |pattern| self.shape_for(pattern));
        let (waiter, bucket) = (self.table.get(id)?, self.bucket(key));
        let (first, last) = halves(bucket.get());
        waiter.shape.set(shape);
        waiter.key.set(key);
        waiter.links.set(join(0, last));
        self.relink(last, |(_, before)| (id.0 + 1, before))?;
        bucket.set(join(if first == 0 { id.0 + 1 } else { first }, id.0 + 1));
        self.header.count.add(1);
        Ok(())
    }

    /// Counts a waiter under a shape, and returns that and its key.
    fn shape_for(self, pattern: &[u8]) -> (u64, u64) {
        let ((prefix, suffix), shapes) = (fixed_ends(pattern), &self.header.shapes);
        let wanted = low((prefix.len() + 256 * suffix.len()) as u64);
        let same = shapes.iter().position(|it| low(it.get()) == wanted);
        let vacant = || (1..shapes.len()).find(|&at| halves(shapes[at].get()).1 == 0);
        let (shape, lengths) = same.or_else(vacant).map_or((0, 0), |shape| (shape, wanted));
        shapes[shape].set(join(lengths, halves(shapes[shape].get()).1.wrapping_add(1)));
        (shape as u64, key_of(pattern, lengths).unwrap_or(0))
    }

    fn relink(self, link: u32, change: impl FnOnce((u32, u32)) -> (u32, u32)) -> Result<()> {
        if let Some(number) = link.checked_sub(1) {
            let links = &self.table.get(WaiterId(number))?.links;
            let (next, last) = change(halves(links.get()));
            links.set(join(next, last));
        }
        Ok(())
    }

    /// Takes a waiter out of its queue, and gives it a new state.
    pub(crate) fn remove(self, id: WaiterId, state: u64) -> Result<()> {
        let waiter = self.table.get(id)?;
        let ((next, before), bucket) = (halves(waiter.links.get()), self.bucket(waiter.key.get()));
        self.relink(before, |(_, last)| (next, last))?;
        self.relink(next, |(after, _)| (after, before))?;
        let (first, last) = halves(bucket.get());
        bucket.set(join(
            if before == 0 { next } else { first },
            if next == 0 { before } else { last },
        ));
        if !waiter.wants_room() {
            nth(&self.header.shapes, low(waiter.shape.get()))?.subtract(join(0, 1));
        }
        self.header.count.subtract(1);
        waiter.state.publish(state);
        Ok(())
    }

    /// The first waiter under a key that `is_it` says so of.
    fn search(self, key: u64, mut is_it: impl FnMut(&Waiter) -> bool) -> Result<Option<WaiterId>> {
        let (mut link, mut arrival) = (low(self.bucket(key).get()), 0);
        while let Some(id) = link.checked_sub(1).map(WaiterId) {
            let waiter = self.table.get(id)?;
            ensure(waiter.state.get() == WAITING && waiter.arrival.get() > arrival)?;
            if waiter.key.get() == key && is_it(waiter) {
                return Ok(Some(id));
            }
            (link, arrival) = (low(waiter.links.get()), waiter.arrival.get());
        }
        Ok(None)
    }

    /// The earliest waiter whose pattern matches, and whose ask `is_it` says so of.
    pub(crate) fn first(
        self,
        name: &[u8],
        mut is_it: impl FnMut(Ask) -> bool,
    ) -> Result<Option<WaiterId>> {
        let mut first = None;
        for (shape, word) in (0..).zip(&self.header.shapes) {
            let (lengths, count) = halves(word.get());
            if count > 0
                && let Some(key) = key_of(name, lengths)
                && let Some(id) = self.search(key, |it| {
                    it.shape.get() == shape && matches(&it.pattern.get(), name) && is_it(it.ask())
                })?
            {
                let found = (self.table.get(id)?.arrival.get(), id);
                first = Some(found.min(first.unwrap_or(found)));
            }
        }
        Ok(first.map(|(_, id)| id))
    }

    pub(crate) fn first_for_room(self) -> Result<Option<WaiterId>> {
        self.search(FOR_ROOM, Waiter::wants_room)
    }

    /// All of the object's waiters, by their states alone.
    pub(crate) fn in_order(self, object: u32) -> Vec<(WaiterId, &'a Waiter)> {
        let mut waiting = Vec::from_iter(self.table.iter().filter(|(_, it)| it.waits_at(object)));
        waiting.sort_by_cached_key(|(_, waiter)| waiter.arrival.get());
        waiting
    }

    pub(crate) fn repair(self, object: u32) -> Result<()> {
        let QueuesHeader { count, shapes, buckets, .. } = self.header;
        shapes.iter().chain(buckets).chain([count]).for_each(|word| word.set(0));
        self.in_order(object).into_iter().try_for_each(|(id, waiter)| {
            let pattern = waiter.pattern.get();
            self.file(id, (!waiter.wants_room()).then_some(&pattern))
        })
    }
}
