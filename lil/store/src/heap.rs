//! Who has each run of pages, and how much memory the free ones may keep.
//!
//! A run stays while an object *owns* it or any process has a *pin* on it. Both are written down in
//! one store each, so the daemon can tell what a dead process held.

use sng_shm::{Span, Word, shared};

use crate::error::{Error, Result, ensure};
use crate::limits::{PAGE_BYTES, PINS};
use crate::lock::{Guard, Lock};
use crate::memory::{Memory, halves, join, low, nth};
use crate::runs::{COLD, Lists, Run, Runs, Tag, WARM};

/// A tag's lowest bit says that the run holds a large value. The rest is this or an object's.
const UNOWNED: Tag = 2;

/// Free pages that are never worth giving back.
const SPARE_PAGES: u64 = 256;

shared! {
    pub(crate) struct HeapHeader {
        pub(crate) lock: Lock,
        /// The pages of all runs that are in use, and of those that hold large values.
        pub(crate) busy_pages: Word,
        pub(crate) value_pages: Word,
        /// The fewest warm pages that there have been since the daemon last looked.
        unneeded_pages: Word,
        versions: Word,
        /// No pin below the first is free, and none from the second on has ever been used.
        free_pin: Word,
        pins_end: Word,
        pub(crate) lists: Lists,
    }
}

/// An index into the table of pins.
pub(crate) type Pin = u32;

/// What a new run is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// A part of this object.
    Part(u32),
    /// A large value, which no object has yet.
    Value,
}

/// New pages.
pub(crate) struct Block {
    pub(crate) page: u32,
    /// They are zero, and have no memory until they are populated.
    pub(crate) is_cold: bool,
}

/// The heap, locked.
pub(crate) struct Heap<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) header: &'a HeapHeader,
    pub(crate) runs: Runs<'a>,
    /// Each is zero, or a page and a member.
    pub(crate) pins: &'a [Word],
    pub(crate) limit: u64,
    pub(crate) _guard: Guard<'a>,
}

#[inline]
pub(crate) fn address(page: u32) -> u64 {
    u64::from(page) * PAGE_BYTES
}

fn owner_tag(object: u32) -> Tag {
    UNOWNED + 2 + 2 * object
}

/// Whether an object has the run.
pub(crate) fn is_owned(run: &Run) -> bool {
    run.head().1 > UNOWNED | 1
}

impl Heap<'_> {
    pub(crate) fn allocate(&self, bytes: u64, purpose: Purpose) -> Result<Block> {
        let pages = u32::try_from(bytes.div_ceil(PAGE_BYTES)).unwrap_or(u32::MAX);
        let tag = if let Purpose::Part(object) = purpose { owner_tag(object) } else { UNOWNED | 1 };
        let block = match self.runs.take(pages, WARM, tag)? {
            Some(page) => Block { page, is_cold: false },
            None => Block { page: self.take_cold(pages, tag)?, is_cold: true },
        };
        self.count(pages.into(), tag);
        let unneeded = &self.header.unneeded_pages;
        unneeded.set(unneeded.get().min(self.header.lists.warm_pages.get()));
        if let Purpose::Value = purpose {
            self.header.versions.add(1);
            self.runs.get(block.page)?.note.set(self.header.versions.get());
        }
        Ok(block)
    }

    /// Warm pages that are of no use make way first, so that all together stay within the limit.
    fn take_cold(&self, pages: u32, tag: Tag) -> Result<u32> {
        let needed = self.header.busy_pages.get().saturating_add(pages.into());
        self.cool((self.limit / PAGE_BYTES).saturating_sub(needed).max(SPARE_PAGES))?;
        if let Some(page) = self.runs.take(pages, COLD, tag)? {
            return Ok(page);
        }
        self.cool(0)?;
        self.runs.take(pages, COLD, tag)?.ok_or(Error::Exhausted("the shared memory is used up"))
    }

    fn count(&self, pages: u64, tag: Tag) {
        self.header.busy_pages.add(pages);
        self.header.value_pages.add(if tag & 1 != 0 { pages } else { 0 });
    }

    /// Gives warm pages back to the kernel, until no more than `kept` are left.
    fn cool(&self, kept: u64) -> Result<()> {
        let mut excess = self.header.lists.warm_pages.get().saturating_sub(kept);
        while excess > 0
            && let Some(largest) = self.runs.largest_warm()?
        {
            let pages = low(excess.min(largest.into()));
            let Some(page) = self.runs.take(pages, WARM, UNOWNED)? else { break };
            self.pages(page)?.discard();
            self.runs.give(page, COLD)?;
            excess -= u64::from(pages);
        }
        Ok(())
    }

    /// Gives back the pages that nobody has needed since the last call.
    pub(crate) fn trim(&self) -> Result<()> {
        let warm = &self.header.lists.warm_pages;
        self.cool(warm.get().saturating_sub(self.header.unneeded_pages.get()).max(SPARE_PAGES))?;
        self.header.unneeded_pages.set(warm.get());
        Ok(())
    }

    pub(crate) fn pages(&self, page: u32) -> Result<Span<'_>> {
        self.memory.span(address(page), address(self.runs.get(page)?.head().0))
    }

    pub(crate) fn adopt(&self, page: u32, object: u32) -> Result<()> {
        let (run, tag) = (self.runs.get(page)?, owner_tag(object) | 1);
        ensure([UNOWNED | 1, tag].contains(&run.head().1))?;
        run.retag(tag);
        Ok(())
    }

    /// Its object needs it no more.
    pub(crate) fn disown(&self, page: u32) -> Result<()> {
        let run = self.runs.get(page)?;
        ensure(is_owned(run))?;
        run.retag(UNOWNED | run.head().1 & 1);
        self.free_if_unused(page)
    }

    /// Disowns all that an object has, except the runs that it `keeps`.
    pub(crate) fn sweep(&self, object: u32, keeps: impl Fn(u32) -> bool) -> Result<()> {
        let is_its =
            |page| self.runs.get(page).is_ok_and(|it| it.head().1 & !1 == owner_tag(object));
        let mut unused = self.runs.starts()?;
        unused.retain(|&page| is_its(page) && !keeps(page));
        unused.into_iter().try_for_each(|page| self.disown(page))
    }

    pub(crate) fn free_if_unused(&self, page: u32) -> Result<()> {
        let run = self.runs.get(page)?;
        let (pages, tag) = run.head();
        if tag & !1 == UNOWNED && run.links.get() == 0 {
            self.count(u64::from(pages).wrapping_neg(), tag);
            self.runs.give(page, WARM)?;
        }
        Ok(())
    }

    pub(crate) fn pin(&self, page: u32, member: u32) -> Result<Pin> {
        let run = self.runs.get(page)?;
        ensure(run.head().1 >= UNOWNED)?;
        let free =
            (low(self.header.free_pin.get())..PINS).find(|&it| self.pins[it as usize].get() == 0);
        let pin = free.ok_or(Error::Exhausted("too many large values are in use at once"))?;
        let next = u64::from(pin) + 1;
        self.header.pins_end.set(self.header.pins_end.get().max(next));
        self.pins[pin as usize].publish(join(page, member));
        self.header.free_pin.publish(next);
        run.links.add(1);
        Ok(pin)
    }

    /// Makes a pin another member's.
    pub(crate) fn pass(&self, pin: Pin, member: u32) -> Result<()> {
        let word = nth(self.pins, pin)?;
        word.publish(join(low(word.get()), member));
        Ok(())
    }

    pub(crate) fn unpin(&self, pin: Pin) -> Result<()> {
        let word = nth(self.pins, pin)?;
        let page = low(word.get());
        self.header.free_pin.set(self.header.free_pin.get().min(pin.into()));
        word.publish(0);
        self.runs.get(page)?.links.subtract(1);
        self.free_if_unused(page)
    }

    /// Each pin that is in use, with its page and its member.
    fn pinned(&self) -> impl Iterator<Item = (Pin, (u32, u32))> {
        let used = (0..low(self.header.pins_end.get())).zip(self.pins);
        used.map(|(pin, word)| (pin, halves(word.get()))).filter(|(_, held)| *held != (0, 0))
    }

    pub(crate) fn unpin_all(&self, member: u32) -> Result<()> {
        self.pinned().filter(|(_, held)| held.1 == member).try_for_each(|(pin, _)| self.unpin(pin))
    }

    /// Works all counts out anew, after the death of the lock's holder.
    pub(crate) fn repair(&self) -> Result<()> {
        self.runs.repair()?;
        let mut busy = self.runs.starts()?;
        busy.retain(|&page| self.runs.get(page).is_ok_and(|run| run.head().1 >= UNOWNED));
        self.header.busy_pages.set(0);
        self.header.value_pages.set(0);
        for &page in &busy {
            let run = self.runs.get(page)?;
            run.links.set(0);
            self.count(run.head().0.into(), run.head().1);
        }
        for (_, (page, _)) in self.pinned() {
            self.runs.get(page)?.links.add(1);
        }
        busy.into_iter().try_for_each(|page| self.free_if_unused(page))
    }
}
