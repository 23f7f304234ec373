//! A slab in pages, so that growing moves nothing and an emptied page is freed.

use std::ops::{Index, IndexMut};

use slab::Slab;

const PAGE_SLOTS: usize = 512;

pub(super) type Slot = u32;

pub(super) struct Arena<T> {
    pages: Vec<Slab<T>>,
    /// Every page with room, once. New values go in the last.
    with_room: Vec<usize>,
    /// The one empty page that keeps its memory, so that a short queue does not allocate.
    spare: usize,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), with_room: Vec::new(), spare: 0 }
    }
}

fn locate(slot: Slot) -> (usize, usize) {
    (slot as usize / PAGE_SLOTS, slot as usize % PAGE_SLOTS)
}

impl<T> Arena<T> {
    #[inline]
    pub(super) fn insert(&mut self, value: T) -> Slot {
        let number = self.with_room.last().copied().unwrap_or_else(|| {
            self.with_room.push(self.pages.len());
            self.pages.push(Slab::new());
            self.pages.len() - 1
        });
        let page = &mut self.pages[number];
        if page.capacity() == 0 {
            page.reserve_exact(PAGE_SLOTS);
        }
        let offset = page.insert(value);
        if page.len() == PAGE_SLOTS {
            self.with_room.pop();
        }
        Slot::try_from(number * PAGE_SLOTS + offset).expect("the tuple limit keeps slots in range")
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: Slot) -> T {
        let (number, offset) = locate(slot);
        let page = &mut self.pages[number];
        if page.len() == PAGE_SLOTS {
            self.with_room.push(number);
        }
        let value = page.remove(offset);
        if page.is_empty() && number != self.spare {
            let old = &mut self.pages[std::mem::replace(&mut self.spare, number)];
            if old.is_empty() {
                *old = Slab::new();
            }
        }
        value
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Option<&T> {
        let (number, offset) = locate(slot);
        self.pages.get(number)?.get(offset)
    }
}

impl<T> Index<Slot> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: Slot) -> &T {
        let (number, offset) = locate(slot);
        &self.pages[number][offset]
    }
}

impl<T> IndexMut<Slot> for Arena<T> {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        let (number, offset) = locate(slot);
        &mut self.pages[number][offset]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emptied_pages_are_freed_and_their_slots_used_again() {
        let mut arena = Arena::default();
        for _round in 0..2 {
            let slots: Vec<_> = (0..10 * PAGE_SLOTS).map(|value| arena.insert(value)).collect();
            for (value, slot) in slots.into_iter().enumerate() {
                assert_eq!(arena.remove(slot), value);
            }
            assert_eq!(arena.pages.len(), 10);
            assert_eq!(arena.pages.iter().map(Slab::capacity).sum::<usize>(), PAGE_SLOTS);
        }
    }
}
