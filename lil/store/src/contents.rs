//! What an object holds, as the holder of its lock sees it: adding entries, and clearing up after
//! those that have gone.

use std::ops::Range;

use crate::account::{Room, record_cost};
use crate::chunks::{Chunks, Extent, Place};
use crate::cursors::Cursor;
use crate::error::{Error, Result, ensure};
use crate::heap::{Purpose, address};
use crate::layout::{Object, Store};
use crate::limits::{CHUNK_BYTES, LEAST_ENTRIES, TUPLES};
use crate::log::{Entry, Kind, Log, Ring, State};
use crate::memory::low;
use crate::names::{self, Names, hash_of};
use crate::ordered::{Node, Ordered, Side};
use crate::tape::honour;

/// A ring is worth shrinking once it takes one part in so many of the memory limit.
const RING_SHARE: u64 = 64;

/// What follows a record's name.
#[derive(Clone, Copy)]
pub(crate) enum Body<'a> {
    Bytes(&'a [u8]),
    Large(Extent),
}

impl Body<'_> {
    #[inline]
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Large(extent) => extent.len as usize,
        }
    }
}

pub(crate) struct Contents<'a> {
    pub(crate) store: &'a Store,
    pub(crate) number: u32,
    pub(crate) object: &'a Object,
    pub(crate) log: Log<'a>,
    /// The daemon knows that nothing is dealt, whatever the fence says.
    pub(crate) overlooks_fence: bool,
}

/// The entries of a ring that so many live ones leave room in.
fn capacity_for(live: u64) -> u64 {
    (live.min(TUPLES) * 8 / 5 + 2).next_power_of_two().max(LEAST_ENTRIES)
}

impl<'a> Contents<'a> {
    #[inline(always)]
    pub(crate) fn open(store: &'a Store, number: u32, object: &'a Object) -> Result<Self> {
        let log = Log::open(&store.memory, Ring(object.ring.get()))?;
        Ok(Self { store, number, object, log, overlooks_fence: false })
    }

    /// Gives a new object its first ring.
    pub(crate) fn format(store: &'a Store, number: u32) -> Result<()> {
        let mut contents = Self::open(store, number, store.object(number)?)?;
        contents.log = contents.new_ring(LEAST_ENTRIES, 0)?;
        contents.object.ring.publish(contents.log.ring.0);
        Ok(())
    }

    /// The positions from the floor to the tail.
    #[inline(always)]
    pub(crate) fn used(&self) -> Result<Range<u64>> {
        let used = self.object.front.floor.get()..self.object.tail.get();
        let is_sound = used.start <= used.end && used.end - used.start < self.log.ring.capacity();
        ensure(is_sound && used.end < 1 << 62).map(|()| used)
    }

    /// A pipe has none.
    #[inline(always)]
    fn names_of(&self, log: Log<'a>) -> Result<Option<Names<'a>>> {
        (self.object.is_pipe.get() == 0).then(|| Names::open(&self.store.memory, log)).transpose()
    }

    /// The live entry of that name.
    #[inline]
    pub(crate) fn position_of(&self, name: &[u8], hash: u32) -> Result<Option<u64>> {
        let Some(names) = self.names_of(self.log)? else { return Ok(None) };
        names.find(&self.store.memory, name, hash, &self.used()?)
    }

    /// Fails if an entry is dealt.
    #[inline]
    pub(crate) fn check_is_here(&self, position: u64) -> Result<()> {
        if self.log.entry(position).state().kind() == Kind::Dealt {
            Err(Error::Dealt)
        } else {
            Ok(())
        }
    }

    /// Fails if any is.
    pub(crate) fn check_all_are_here(&self) -> Result<()> {
        if self.may_have_dealt() { Err(Error::Dealt) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn may_have_dealt(&self) -> bool {
        self.object.has_dealt() && !self.overlooks_fence
    }

    /// The state of an entry that getters have not seen yet.
    #[inline]
    pub(crate) fn live(&self) -> State {
        let serial = self.object.serial.get().wrapping_add(1);
        self.object.serial.set(serial);
        State::new(Kind::Live, serial)
    }

    /// The state with which a frozen or dealt entry goes on.
    fn thawed(&self, entry: &Entry) -> State {
        Some(entry.state()).filter(|it| it.kind() == Kind::Dealt).unwrap_or_else(|| self.live())
    }

    /// Makes room for one more entry and its record. Positions may change.
    #[inline]
    pub(crate) fn prepare(&mut self, name: &[u8], body: Body<'_>, room: Room) -> Result<()> {
        let len = name.len() + if let Body::Bytes(bytes) = body { bytes.len() } else { 0 };
        if self.has_room(&self.used()?, len) {
            Ok(())
        } else {
            self.make_way(record_cost(len as u64), room)
        }
    }

    #[inline(always)]
    fn has_room(&self, used: &Range<u64>, len: usize) -> bool {
        used.end - used.start + 2 <= self.log.ring.capacity()
            && self.object.chunks.has_room(len + Extent::BYTES)
            && self.object.ledger.covers(record_cost(len as u64))
    }

    /// The whole of a put that finds room ready, and its name new. False if it does not.
    #[inline(always)]
    pub(crate) fn push(&self, name: &[u8], bytes: &[u8]) -> Result<bool> {
        let (used, names) = (self.used()?, self.names_of(self.log)?);
        if !self.has_room(&used, name.len() + bytes.len()) {
            return Ok(false);
        }
        if let Some(names) = names {
            let hash = hash_of(name);
            if names.find(&self.store.memory, name, hash, &used)?.is_some() {
                return Ok(false);
            }
            names.add(hash, &used);
        }
        let place = self.write_record(name, bytes, false)?;
        self.object.counts.came(bytes.len() as u64);
        self.extend(used.end, place, self.live());
        Ok(true)
    }

    #[cold]
    fn make_way(&mut self, cost: u64, room: Room) -> Result<()> {
        self.tidy()?;
        if self.object.counts.items() >= TUPLES {
            return Err(Error::Exhausted("the space holds as many tuples as one can"));
        }
        self.store.account().draw(&self.object.ledger, cost, room)?;
        let (used, capacity) = (self.used()?, self.log.ring.capacity());
        if used.end - used.start > capacity / 4 * 3 {
            self.rebuild(&[], capacity)?;
        }
        Ok(())
    }

    /// Writes a record that no entry has yet.
    #[inline]
    pub(crate) fn write(&self, name: &[u8], body: Body<'_>) -> Result<Place> {
        let extent;
        let (bytes, is_large) = match body {
            Body::Bytes(bytes) => (bytes, false),
            Body::Large(value) => {
                extent = value.to_bytes();
                (&extent[..], true)
            }
        };
        if !self.object.chunks.has_room(name.len() + bytes.len()) {
            self.open_chunk()?;
        }
        if let Body::Large(value) = body {
            self.store.heap()?.adopt(value.page, self.number)?;
        }
        self.write_record(name, bytes, is_large)
    }

    #[inline(always)]
    fn write_record(&self, name: &[u8], bytes: &[u8], is_large: bool) -> Result<Place> {
        let counted_len = name.len() + if is_large { 0 } else { bytes.len() };
        let place = self.object.chunks.write(&self.store.memory, name, bytes, is_large)?;
        self.object.ledger.spent.add(record_cost(counted_len as u64));
        Ok(place)
    }

    #[cold]
    fn open_chunk(&self) -> Result<()> {
        let block = self.store.heap()?.allocate(CHUNK_BYTES, Purpose::Part(self.number))?;
        if block.is_cold
            && self.store.memory.span(address(block.page), CHUNK_BYTES)?.populate().is_err()
        {
            self.disown(block.page)?;
            return Err(Error::Exhausted("the host is out of memory"));
        }
        self.object.chunks.open(self.store.runs(), block.page)?.map_or(Ok(()), |it| self.disown(it))
    }

    #[cold]
    fn disown(&self, page: u32) -> Result<()> {
        self.store.heap()?.disown(page)
    }

    /// Forgets a record, but not any large value that it has.
    fn erase(&self, place: Place) -> Result<()> {
        self.erase_all(place.page(), place.size(), record_cost(place.counted_len()))
    }

    /// The same for records of one chunk, which have this size and this cost together.
    fn erase_all(&self, page: u32, size: u64, cost: u64) -> Result<()> {
        self.object.ledger.spent.subtract(cost);
        self.object
            .chunks
            .erase(self.store.runs(), page, size)?
            .map_or(Ok(()), |it| self.disown(it))
    }

    /// Adds an entry, after [`Self::prepare`], and returns its position.
    #[inline]
    pub(crate) fn append(&self, place: Place, hash: u32, state: State) -> Result<u64> {
        let used = self.used()?;
        self.names_of(self.log)?.inspect(|names| names.add(hash, &used));
        self.extend(used.end, place, state);
        Ok(used.end)
    }

    #[inline(always)]
    fn extend(&self, tail: u64, place: Place, state: State) {
        self.log.append(tail, place, state);
        self.object.tail.set(tail + 1);
    }

    /// Gives a frozen or dealt entry another record, and returns the length of its old value.
    pub(crate) fn replace(&self, position: u64, place: Place) -> Result<u32> {
        let (entry, memory) = (self.log.entry(position), &self.store.memory);
        let old = entry.place();
        let value = old.value(memory)?;
        entry.fill(place, self.thawed(entry));
        if old.is_large() && value.page != place.value(memory)?.page {
            self.disown(value.page)?;
        }
        self.erase(old).map(|()| value.len)
    }

    /// Makes an entry dead, without forgetting who has taken it.
    #[inline(always)]
    pub(crate) fn bury(&self, entry: &Entry) -> Result<()> {
        let state = entry.state();
        if state.kind() == Kind::Taken {
            honour(self.store, state.detail())?;
        }
        entry.set(State::new(Kind::Dead, 0));
        Ok(())
    }

    /// Ends an entry that getters can no longer take.
    pub(crate) fn remove(&self, position: u64, was_taken: bool) -> Result<()> {
        for side in [Side::Prefix, Side::Suffix] {
            if position < self.object.ordered[side as usize].end.get() {
                self.unindex(side, position)?;
            }
        }
        let entry = self.log.entry(position);
        let place = entry.place();
        let value = place.value(&self.store.memory)?;
        self.bury(entry)?;
        self.object.counts.took(1, value.len.into());
        if !was_taken {
            self.object.counts.dropped(value.len.into());
        }
        if place.is_large() {
            self.disown(value.page)?;
        }
        self.erase(place)
    }

    /// Removes entries that getters can no longer take, as having been taken.
    pub(crate) fn remove_all(&self, mut positions: Range<u64>) -> Result<()> {
        positions.clone().for_each(|it| self.log.entry(it).set(State::new(Kind::Taken, 0)));
        while !positions.is_empty() {
            positions.start = self.remove_taken(positions.clone())?;
        }
        Ok(())
    }

    /// Removes the taken entries at the start of `positions`, at least one, and returns the position
    /// after them. Small neighbours that no index has are counted together.
    fn remove_taken(&self, positions: Range<u64>) -> Result<u64> {
        let (start, log) = (positions.start, self.log);
        let first = log.entry(start).place();
        if first.is_large() || self.object.ordered.iter().any(|index| start < index.end.get()) {
            return self.remove(start, true).map(|()| start + 1);
        }
        let (mut end, mut bytes, mut size, mut cost) = (start, 0, 0, 0);
        while end < positions.end {
            let entry = log.entry(end);
            let (kind, place) = (entry.state().kind(), entry.place());
            if kind != Kind::Taken || place.is_large() || place.page() != first.page() {
                break;
            }
            self.bury(entry)?;
            (end, bytes) = (end + 1, bytes + place.body_len() as u64);
            (size, cost) = (size + place.size(), cost + record_cost(place.counted_len()));
        }
        ensure(end > start)?;
        self.object.counts.took(end - start, bytes);
        self.erase_all(first.page(), size, cost).map(|()| end)
    }

    /// Freezes an entry, unless it is dealt. False if it is dead, or is now that its take has been counted.
    pub(crate) fn seize(&self, position: u64) -> Result<bool> {
        let entry = self.log.entry(position);
        match if entry.freeze() { Kind::Frozen } else { entry.state().kind() } {
            Kind::Frozen | Kind::Dealt => Ok(true),
            Kind::Taken => self.remove(position, true).map(|()| false),
            Kind::Dead => Ok(false),
            Kind::Empty | Kind::Live | Kind::Given => Err(Error::Damaged),
        }
    }

    /// Moves a cursor to its oldest match, past the takes that were made by its pattern.
    pub(crate) fn advance(&self, cursor: &Cursor) -> Result<Option<u64>> {
        let (used, pattern) = (self.used()?, cursor.pattern.get());
        let is_match = |entry: &Entry| {
            Ok(*pattern == *b"*" || entry.place().matches(&self.store.memory, &pattern)?)
        };
        let stops_at_dealt = self.object.has_dealt() && !self.object.is_dealt_by(&pattern);
        let mut position = cursor.position.get().clamp(used.start, used.end);
        while position < used.end {
            let entry = self.log.entry(position);
            position = match entry.state().kind() {
                Kind::Live | Kind::Frozen if is_match(entry)? => break,
                Kind::Dealt if stops_at_dealt && is_match(entry)? => break,
                Kind::Taken => self.remove_taken(position..used.end)?,
                kind => ensure(kind != Kind::Empty).map(|()| position + 1)?,
            };
        }
        cursor.position.set(position);
        Ok((position < used.end).then_some(position))
    }

    /// Counts the takes that were made with no lock, and frees their records.
    pub(crate) fn reap(&self) -> Result<()> {
        self.object
            .cursors
            .in_use()
            .iter()
            .try_for_each(|cursor| self.advance(cursor).map(drop))?;
        let used = self.used()?;
        let floor = used.clone().find(|&it| self.log.entry(it).state().kind() != Kind::Dead);
        if floor.unwrap_or(used.end) != used.start {
            self.object.front.floor.publish(floor.unwrap_or(used.end));
        }
        self.store.account().settle(&self.object.ledger, false);
        Ok(())
    }

    /// Reaps, and gives up the memory that is left too empty. Positions may change.
    pub(crate) fn tidy(&mut self) -> Result<()> {
        self.reap()?;
        self.shrink(self.store.limit / RING_SHARE)
    }

    /// Whether [`Self::tidy`] has memory to give up, by the takes that are counted.
    #[inline]
    pub(crate) fn is_untidy(&self) -> bool {
        self.object.chunks.is_sparse(self.store.limit)
            || self.is_oversized(self.store.limit / RING_SHARE)
    }

    /// Closes the gaps between records, and shrinks a ring that is longer than `ring_bytes`.
    pub(crate) fn shrink(&mut self, ring_bytes: u64) -> Result<()> {
        if self.object.chunks.is_sparse(self.store.limit) {
            self.compact()?;
        }
        if self.is_oversized(ring_bytes) { self.rebuild(&[], 0) } else { Ok(()) }
    }

    #[inline]
    fn is_oversized(&self, ring_bytes: u64) -> bool {
        let capacity = self.log.ring.capacity();
        self.ring_bytes(capacity) > ring_bytes
            && capacity > LEAST_ENTRIES
            && self.object.counts.items() < capacity / 4
    }

    #[inline]
    fn ring_bytes(&self, capacity: u64) -> u64 {
        let names = if self.object.is_pipe.get() == 0 { names::BYTES_PER_ENTRY } else { 0 };
        capacity * (size_of::<Entry>() as u64 + names)
    }

    #[cold]
    fn compact(&self) -> Result<()> {
        let (memory, mut record) = (&self.store.memory, Vec::new());
        for position in self.used()? {
            let entry = self.log.entry(position);
            let old = entry.place();
            ensure(entry.state().kind() != Kind::Empty)?;
            if !entry.state().kind().is_present() || !Chunks::is_stranded(self.store.runs(), old)? {
                continue;
            }
            record.resize(old.name_len() + old.body_len(), 0);
            old.record(memory)?.read(&mut record);
            let (name, bytes) = record.split_at(old.name_len());
            let body =
                if old.is_large() { Body::Large(old.value(memory)?) } else { Body::Bytes(bytes) };
            let place = self.write(name, body)?;
            if entry.freeze() || entry.state().kind() == Kind::Dealt {
                self.replace(position, place).map(drop)
            } else {
                self.erase(place)
            }?;
        }
        Ok(())
    }

    fn new_ring(&self, capacity: u64, base: u64) -> Result<Log<'a>> {
        let page = self
            .store
            .heap()?
            .allocate(self.ring_bytes(capacity), Purpose::Part(self.number))?
            .page;
        // Whoever repairs after a death must know it as soon as the object has the ring.
        self.store.runs().get(page)?.note.set(base);
        let log = Log::open(&self.store.memory, Ring::new(page, capacity))?;
        log.entry(base).set(State::new(Kind::Empty, 0));
        self.names_of(log)?.inspect(|names| names.reset(base));
        Ok(log)
    }

    /// Moves the live entries to a ring of at least `capacity`, behind these records and hashes.
    #[cold]
    pub(crate) fn rebuild(&mut self, front: &[(Place, u32)], capacity: u64) -> Result<()> {
        let (object, used) = (self.object, self.used()?);
        let live = object.counts.items().min(used.end - used.start) + front.len() as u64;
        let base = used.end + 1;
        let log = self.new_ring(capacity.max(capacity_for(live)), base)?;
        let (old_names, names, mut tail) = (self.names_of(self.log)?, self.names_of(log)?, base);
        self.drop_indexes()?;
        let mut push = |(place, hash), state| {
            ensure(tail - base + 2 < log.ring.capacity())?;
            names.inspect(|names| names.add(hash, &(base..tail)));
            log.append(tail, place, state);
            tail += 1;
            Ok(())
        };
        front.iter().try_for_each(|&record| push(record, self.live()))?;
        for position in used {
            if self.seize(position)? {
                let (entry, hash) =
                    (self.log.entry(position), old_names.map_or(0, |it| it.hash_at(position)));
                push((entry.place(), hash), self.thawed(entry))?;
            }
        }
        object.ring.publish(log.ring.0);
        object.tail.set(tail);
        object.cursors.reset();
        object.front.renew(1);
        object.front.floor.publish(base);
        let old = std::mem::replace(&mut self.log, log);
        self.disown(old.ring.page())
    }

    fn index(&self, side: Side) -> Result<Ordered<'a>> {
        let (memory, header) = (&self.store.memory, &self.object.ordered[side as usize]);
        let nodes = memory.array(address(low(header.page.get())), self.log.ring.capacity())?;
        Ok(Ordered {
            memory,
            header,
            side,
            nodes,
            log: self.log,
            floor: self.object.front.floor.get(),
        })
    }

    #[inline(never)]
    fn unindex(&self, side: Side, position: u64) -> Result<()> {
        self.index(side)?.remove(position)
    }

    /// An index of every entry that is not dead, which is made if there is none.
    pub(crate) fn ordered(&self, side: Side) -> Result<Ordered<'a>> {
        let (header, used) = (&self.object.ordered[side as usize], self.used()?);
        if header.page.get() == 0 {
            let block =
                self.store.heap()?.allocate(self.index_bytes(), Purpose::Part(self.number))?;
            self.store.account().draw(&self.object.ledger, self.index_cost(), Room::Granted)?;
            self.object.ledger.spent.add(self.index_cost());
            header.page.set(block.page.into());
        }
        let index = self.index(side)?;
        for position in header.end.get().max(used.start)..used.end {
            match self.log.entry(position).state().kind() {
                Kind::Dead => {}
                kind => ensure(kind != Kind::Empty).and_then(|()| index.insert(position))?,
            }
        }
        header.end.set(used.end);
        Ok(index)
    }

    fn index_bytes(&self) -> u64 {
        self.log.ring.capacity() * size_of::<Node>() as u64
    }

    /// Only that of a ring which can shrink counts, so an empty space costs nothing.
    fn index_cost(&self) -> u64 {
        let capacity = self.log.ring.capacity();
        let counts =
            capacity > LEAST_ENTRIES && self.ring_bytes(capacity) > self.store.limit / RING_SHARE;
        if counts { self.index_bytes() } else { 0 }
    }

    fn drop_indexes(&self) -> Result<()> {
        for header in &self.object.ordered {
            if let page @ 1.. = header.forget() {
                self.object.ledger.spent.subtract(self.index_cost());
                self.disown(page)?;
            }
        }
        Ok(())
    }
}
