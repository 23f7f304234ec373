//! The region's pages, cut into runs: finding a free one, and joining those that are given back.
//!
//! The truth is each run's head, which leads to the next run's and changes in one store. The lists
//! of free runs are made anew from those after a death.

use sng_shm::{Word, shared};

use crate::error::{Result, ensure};
use crate::memory::{halves, join, low, nth};

/// Free runs of nearly the right size that are tried before a larger one is cut.
const CANDIDATES: usize = 8;

/// What a run is for. Higher numbers are the heap's to give.
pub(crate) type Tag = u32;

/// Free, and without memory.
pub(crate) const COLD: Tag = 0;
/// Free, and still in memory.
pub(crate) const WARM: Tag = 1;

shared! {
    /// What is known of the run that starts at one page.
    pub(crate) struct Run {
        /// Its pages, and its tag.
        head: Word,
        /// If it is free, the next and the last in its list. Otherwise the heap's.
        pub(crate) links: Word,
        /// Its user's.
        pub(crate) note: Word,
        /// The start of the run that ends at this page.
        start: Word,
    }
}

impl Run {
    /// Its pages, and its tag.
    pub(crate) fn head(&self) -> (u32, Tag) {
        halves(self.head.get())
    }

    pub(crate) fn retag(&self, tag: Tag) {
        self.head.publish(join(self.head().0, tag));
    }
}

shared! {
    /// The first free run of each size, by the logarithm of its pages: the cold, and the warm.
    pub(crate) struct Lists {
        firsts: [[Word; 32]; 2],
        pub(crate) warm_pages: Word,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Runs<'a> {
    pub(crate) lists: &'a Lists,
    /// One for every page of the region.
    pub(crate) table: &'a [Run],
    /// The first page that is not the store's own. It is never zero, which ends a list.
    pub(crate) first: u32,
}

impl<'a> Runs<'a> {
    pub(crate) fn get(self, page: u32) -> Result<&'a Run> {
        ensure(page >= self.first)?;
        nth(self.table, page)
    }

    fn end(self) -> u32 {
        low(self.table.len() as u64)
    }

    /// The page after a run's last.
    fn after(self, page: u32) -> Result<u32> {
        let next = page.saturating_add(self.get(page)?.head().0);
        ensure(next > page && next <= self.end()).map(|()| next)
    }

    /// The first page of each run.
    pub(crate) fn starts(self) -> Result<Vec<u32>> {
        let (mut starts, mut page) = (Vec::new(), self.first);
        while page < self.end() {
            starts.push(page);
            page = self.after(page)?;
        }
        Ok(starts)
    }

    pub(crate) fn format(self) -> Result<()> {
        self.free_as(self.first, self.end() - self.first, COLD)
    }

    /// Makes the lists anew.
    pub(crate) fn repair(self) -> Result<()> {
        self.lists.firsts.iter().flatten().for_each(|first| first.set(0));
        self.lists.warm_pages.set(0);
        for page in self.starts()? {
            match self.get(page)?.head() {
                (pages, tag @ (COLD | WARM)) => self.free_as(page, pages, tag)?,
                (pages, tag) => self.mark(page, pages, tag)?,
            }
        }
        Ok(())
    }

    fn mark(self, page: u32, pages: u32, tag: Tag) -> Result<()> {
        ensure(pages > 0)?;
        self.get(page.wrapping_add(pages - 1))?.start.set(page.into());
        self.get(page)?.head.publish(join(pages, tag));
        Ok(())
    }

    fn list(self, pages: u32, tag: Tag) -> Result<&'a Word> {
        nth(nth(&self.lists.firsts, tag)?, pages.max(1).ilog2())
    }

    fn free_as(self, page: u32, pages: u32, tag: Tag) -> Result<()> {
        self.mark(page, pages, tag)?;
        let list = self.list(pages, tag)?;
        let next = low(list.get());
        self.get(page)?.links.publish(join(next, 0));
        self.relink(next, |(after, _)| (after, page))?;
        list.set(page.into());
        self.lists.warm_pages.add(u64::from(pages) * u64::from(tag == WARM));
        Ok(())
    }

    fn unlist(self, page: u32) -> Result<()> {
        let run = self.get(page)?;
        let ((pages, tag), (next, last)) = (run.head(), halves(run.links.get()));
        let list = self.list(pages, tag)?;
        if last == 0 {
            list.set(next.into());
        }
        self.relink(last, |(_, before)| (next, before))?;
        self.relink(next, |(after, _)| (after, last))?;
        self.lists.warm_pages.subtract(u64::from(pages) * u64::from(tag == WARM));
        Ok(())
    }

    fn relink(self, page: u32, change: impl FnOnce((u32, u32)) -> (u32, u32)) -> Result<()> {
        if page != 0 {
            let links = &self.get(page)?.links;
            let (next, last) = change(halves(links.get()));
            links.set(join(next, last));
        }
        Ok(())
    }

    /// Gives `pages` of a free run that has the tag `from` the tag `to`.
    pub(crate) fn take(self, pages: u32, from: Tag, to: Tag) -> Result<Option<u32>> {
        let Some(page) = self.find(pages, from)? else { return Ok(None) };
        self.unlist(page)?;
        let rest = self.get(page)?.head().0.wrapping_sub(pages);
        if rest > 0 {
            self.free_as(page.wrapping_add(pages), rest, from)?;
        }
        self.get(page)?.links.set(0);
        self.mark(page, pages, to).map(|()| Some(page))
    }

    fn find(self, pages: u32, tag: Tag) -> Result<Option<u32>> {
        for list in &nth(&self.lists.firsts, tag)?[pages.max(1).ilog2() as usize..] {
            let mut page = low(list.get());
            for _ in 0..CANDIDATES {
                if page == 0 {
                    break;
                }
                let run = self.get(page)?;
                ensure(run.head().1 == tag)?;
                if run.head().0 >= pages {
                    return Ok(Some(page));
                }
                page = low(run.links.get());
            }
        }
        Ok(None)
    }

    /// The pages of one of the largest warm runs.
    pub(crate) fn largest_warm(self) -> Result<Option<u32>> {
        let mut firsts = self.lists.firsts[WARM as usize].iter().rev().map(|it| low(it.get()));
        firsts.find(|&page| page != 0).map(|page| Ok(self.get(page)?.head().0)).transpose()
    }

    /// Frees a run, and joins it to its neighbours that are as warm or as cold.
    pub(crate) fn give(self, page: u32, tag: Tag) -> Result<()> {
        let (mut start, mut end) = (page, self.after(page)?);
        if end < self.end() && self.get(end)?.head().1 == tag {
            self.unlist(end)?;
            end = self.after(end)?;
        }
        if page > self.first {
            let before = low(self.get(page - 1)?.start.get());
            ensure(self.after(before)? == page)?;
            if self.get(before)?.head().1 == tag {
                self.unlist(before)?;
                start = before;
            }
        }
        self.free_as(start, end - start, tag)
    }
}
