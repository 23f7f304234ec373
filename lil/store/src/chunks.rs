//! Records, and the chunks that they lie in. A record is a name, and a value or where to find one.
//!
//! It is never changed, so a getter can copy it with no lock. A chunk is freed with its last record.

use sng_shm::{Span, Word, shared};

use crate::account::cost_of;
use crate::error::{Result, ensure};
use crate::heap::address;
use crate::limits::{CHUNK_BYTES, LARGE_BYTES};
use crate::memory::{Memory, halves, join, low};
use crate::name::Name;
use crate::pattern::matches;
use crate::runs::Runs;

const ALIGNMENT: u64 = 8;

/// Where a record lies: a page (30 bits), an offset in words (13), and its lengths (7 and 13).
/// The highest bit says that its bytes are an [`Extent`].
#[derive(Clone, Copy)]
pub(crate) struct Place(pub(crate) u64);

impl Place {
    #[inline]
    fn bits(self, lowest: u32, count: u32) -> u32 {
        low(self.0 >> lowest) & ((1 << count) - 1)
    }

    #[inline]
    pub(crate) fn page(self) -> u32 {
        self.bits(0, 30)
    }

    #[inline]
    fn offset(self) -> u64 {
        u64::from(self.bits(30, 13)) * ALIGNMENT
    }

    #[inline]
    pub(crate) fn name_len(self) -> usize {
        self.bits(43, 7) as usize
    }

    /// The bytes after the name.
    #[inline]
    pub(crate) fn body_len(self) -> usize {
        self.bits(50, 13) as usize
    }

    #[inline]
    pub(crate) fn is_large(self) -> bool {
        self.0 >> 63 != 0
    }

    /// The bytes that it counts for: a large value has its own account.
    #[inline]
    pub(crate) fn counted_len(self) -> u64 {
        (self.name_len() + if self.is_large() { 0 } else { self.body_len() }) as u64
    }

    #[inline]
    pub(crate) fn size(self) -> u64 {
        size_of_record(self.name_len() + self.body_len())
    }

    #[inline]
    pub(crate) fn record(self, memory: &Memory) -> Result<Span<'_>> {
        memory.span(address(self.page()) + self.offset(), self.size())
    }

    #[inline]
    pub(crate) fn name(self, memory: &Memory) -> Result<Name> {
        Ok(Name::read(self.record(memory)?, self.name_len()))
    }

    #[inline(never)]
    pub(crate) fn matches(self, memory: &Memory, pattern: &[u8]) -> Result<bool> {
        Ok(matches(pattern, &self.name(memory)?))
    }

    /// What its tuple counts for.
    #[inline]
    pub(crate) fn cost(self, memory: &Memory) -> Result<u64> {
        Ok(cost_of(self.name_len(), self.value(memory)?.len as usize))
    }

    /// Where the value is.
    #[inline(always)]
    pub(crate) fn value(self, memory: &Memory) -> Result<Extent> {
        let (skip, len) = (low(self.offset() + self.name_len() as u64), self.bits(50, 13));
        let body = Extent { page: self.page(), skip, len };
        if !self.is_large() {
            return Ok(body);
        }
        let mut bytes = [0; Extent::BYTES];
        body.span(memory)?.read(&mut bytes);
        let [page, skip, len] =
            std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
        Ok(Extent { page, skip, len })
    }
}

const _: () = assert!(CHUNK_BYTES / ALIGNMENT <= 1 << 13 && LARGE_BYTES <= 1 << 13);

/// An empty one takes room too, so that it keeps its chunk.
#[inline]
pub(crate) fn size_of_record(len: usize) -> u64 {
    ((len as u64).saturating_sub(1) | (ALIGNMENT - 1)) + 1
}

/// Bytes within a run of pages.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) page: u32,
    pub(crate) skip: u32,
    pub(crate) len: u32,
}

impl Extent {
    pub(crate) const BYTES: usize = 12;

    #[inline]
    pub(crate) fn span(self, memory: &Memory) -> Result<Span<'_>> {
        memory.span(self.offset(), self.len.into())
    }

    pub(crate) fn offset(self) -> u64 {
        address(self.page) + u64::from(self.skip)
    }

    pub(crate) fn to_bytes(self) -> [u8; Self::BYTES] {
        let parts = [self.page, self.skip, self.len].map(u32::to_le_bytes);
        std::array::from_fn(|at| parts.as_flattened()[at])
    }
}

shared! {
    /// One object's chunks. Each one's note is the bytes of its records, and more while it is open.
    pub(crate) struct Chunks {
        /// The page of the one that is being filled, and the bytes that are left in it.
        open: Word,
        /// The bytes of all records.
        record_bytes: Word,
        count: Word,
    }
}

/// What an open chunk's note starts at.
const OPEN_BYTES: u64 = 2 * CHUNK_BYTES;

impl Chunks {
    #[inline]
    pub(crate) fn has_room(&self, len: usize) -> bool {
        size_of_record(len) <= halves(self.open.get()).1.into()
    }

    /// Writes a record, for which there must be room.
    #[inline(always)]
    pub(crate) fn write(
        &self,
        memory: &Memory,
        name: &[u8],
        body: &[u8],
        is_large: bool,
    ) -> Result<Place> {
        let ((page, left), size) =
            (halves(self.open.get()), size_of_record(name.len() + body.len()));
        ensure(u64::from(left) <= CHUNK_BYTES && size <= left.into())?;
        let offset = CHUNK_BYTES - u64::from(left);
        let start = address(page) + offset;
        memory.span(start, size)?.write_both(name, body);
        self.open.set(join(page, left - low(size)));
        self.record_bytes.add(size);
        let lengths = u64::from(is_large) << 20 | (body.len() as u64) << 7 | name.len() as u64;
        Ok(Place(lengths << 43 | (offset / ALIGNMENT) << 30 | u64::from(page)))
    }

    /// Goes on in the chunk at `page`, and returns the last one if nothing is left in that.
    pub(crate) fn open(&self, runs: Runs<'_>, page: u32) -> Result<Option<u32>> {
        runs.get(page)?.note.set(OPEN_BYTES);
        self.count.add(1);
        let (last, left) = halves(self.open.get());
        self.open.set(join(page, low(CHUNK_BYTES)));
        match last {
            0 => Ok(None),
            _ => self.shrink(runs, last, OPEN_BYTES - CHUNK_BYTES + u64::from(left)),
        }
    }

    /// Forgets records of so many bytes in one chunk, and returns that if nothing is left in it.
    #[inline]
    pub(crate) fn erase(&self, runs: Runs<'_>, page: u32, bytes: u64) -> Result<Option<u32>> {
        self.record_bytes.subtract(bytes);
        self.shrink(runs, page, bytes)
    }

    #[inline]
    fn shrink(&self, runs: Runs<'_>, page: u32, bytes: u64) -> Result<Option<u32>> {
        let note = &runs.get(page)?.note;
        note.subtract(bytes);
        if note.get() != 0 {
            return Ok(None);
        }
        self.count.subtract(1);
        Ok(Some(page))
    }

    /// Whether the gaps that dead records have left are worth closing. Far from the memory limit
    /// they may be as large as the records, which bounds the copying.
    #[inline]
    pub(crate) fn is_sparse(&self, limit: u64) -> bool {
        let bytes = self.record_bytes.get();
        let gaps = (bytes / 4).max(bytes.min(limit / 64)) + 4 * CHUNK_BYTES;
        self.count.get().saturating_mul(CHUNK_BYTES) > bytes.saturating_add(gaps)
    }

    /// Whether a record should leave its chunk when the gaps are closed.
    pub(crate) fn is_stranded(runs: Runs<'_>, place: Place) -> Result<bool> {
        Ok(runs.get(place.page())?.note.get() < CHUNK_BYTES - CHUNK_BYTES / 7)
    }

    /// Counts anew, given every record. No chunk is open afterwards.
    pub(crate) fn repair(&self, runs: Runs<'_>, places: &[Place]) -> Result<()> {
        [&self.open, &self.record_bytes, &self.count].into_iter().for_each(|word| word.set(0));
        for place in places {
            runs.get(place.page())?.note.set(0);
        }
        for place in places {
            let note = &runs.get(place.page())?.note;
            self.count.add(u64::from(note.get() == 0));
            note.add(place.size());
            self.record_bytes.add(place.size());
        }
        Ok(())
    }
}
