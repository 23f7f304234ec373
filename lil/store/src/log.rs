//! An object's entries in order of arrival, and the get that takes one with no lock.
//!
//! Entries lie in a ring. Their *positions* only grow, and those in use run from the *floor* to the
//! *tail*, whose entry is empty. When the ring is full the live entries move to a new one, under new
//! positions. A getter may so be looking at memory that has other uses by now. The floor or the
//! generation shows it that afterwards, and its swap fails, since no serial number ever comes twice.

use std::sync::atomic::Ordering::Acquire;

use sng_shm::{Word, shared};

use crate::chunks::Place;
use crate::error::{Error, OrDamaged, Result, ensure};
use crate::heap::address;
use crate::memory::{Memory, halves, join};

/// Getters tell each other how far they are at one position in this many.
const HINT_SPACING: u64 = 8;

/// The lowest bits of a state word. The rest is a serial number, a claim, a waiter or a deal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Empty,
    Live,
    /// Live, but only for the lock's holder.
    Frozen,
    /// By a getter, which may have left its tape's claim. The lock's holder has yet to count that, and to free its record.
    Taken,
    /// The same, by this waiter, which may not know yet.
    Given,
    Dead,
    /// Live, but for another host, which may have taken it by now.
    Dealt,
}

impl Kind {
    /// Whether its tuple is in the space, as far as the lock's holder knows.
    #[inline]
    pub(crate) fn is_present(self) -> bool {
        matches!(self, Self::Live | Self::Dealt)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct State(u64);

impl State {
    #[inline]
    pub(crate) fn new(kind: Kind, detail: u64) -> Self {
        Self(detail << 3 | kind as u64)
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        match self.0 & 7 {
            1 => Kind::Live,
            2 => Kind::Frozen,
            3 => Kind::Taken,
            4 => Kind::Given,
            5 => Kind::Dead,
            6 => Kind::Dealt,
            _ => Kind::Empty,
        }
    }

    pub(crate) fn detail(self) -> u64 {
        self.0 >> 3
    }
}

shared! {
    pub(crate) struct Entry {
        state: Word,
        place: Word,
    }
}

impl Entry {
    #[inline]
    pub(crate) fn state(&self) -> State {
        State(self.state.acquire())
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        Place(self.place.acquire())
    }

    /// For an entry that is not live, so that nobody else writes it.
    #[inline]
    pub(crate) fn set(&self, state: State) {
        self.state.publish(state.0);
    }

    /// The same, with a record.
    #[inline]
    pub(crate) fn fill(&self, place: Place, state: State) {
        self.place.publish(place.0);
        self.set(state);
    }

    /// Keeps getters from it. False if it is not live, or one of them was faster.
    #[inline]
    pub(crate) fn freeze(&self) -> bool {
        self.claim(State::new(Kind::Frozen, 0))
    }

    /// The same, with any state.
    #[inline]
    pub(crate) fn claim(&self, new: State) -> bool {
        let state = self.state();
        state.kind() == Kind::Live && self.state.swap_if(state.0, new.0)
    }
}

shared! {
    /// What every get reads, and what seldom changes.
    pub(crate) struct Front {
        pub(crate) floor: Word,
        /// It grows whenever getters must find their places anew.
        pub(crate) generation: Word,
        /// While tuples are dealt, gets of their pattern stop before this position, less one.
        pub(crate) fence: Word,
        /// Somebody waits for room, so a getter must have its take counted at once.
        pub(crate) is_watched: Word,
    }
}

impl Front {
    /// Ends every finger. Hints count from the generation, so this also moves them back so far.
    pub(crate) fn renew(&self, positions: u64) {
        self.generation.publish(self.generation.get().wrapping_add(positions));
    }
}

/// A ring: its page, and the logarithm of its entries.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ring(pub(crate) u64);

impl Ring {
    pub(crate) fn new(page: u32, capacity: u64) -> Self {
        Self(join(page, capacity.ilog2()))
    }

    pub(crate) fn page(self) -> u32 {
        halves(self.0).0
    }

    #[inline]
    pub(crate) fn capacity(self) -> u64 {
        1 << (halves(self.0).1 % 32)
    }

    /// Where its entries end.
    #[inline]
    pub(crate) fn end(self) -> u64 {
        address(self.page()) + self.capacity() * size_of::<Entry>() as u64
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Log<'a> {
    pub(crate) ring: Ring,
    entries: &'a [Entry],
}

impl<'a> Log<'a> {
    #[inline]
    pub(crate) fn open(memory: &'a Memory, ring: Ring) -> Result<Self> {
        Ok(Self { ring, entries: memory.array(address(ring.page()), ring.capacity())? })
    }

    #[inline]
    #[allow(clippy::cast_possible_truncation, reason = "only the low bits count")]
    pub(crate) fn slot(self, position: u64) -> usize {
        position as usize & (self.entries.len() - 1)
    }

    #[inline]
    pub(crate) fn entry(self, position: u64) -> &'a Entry {
        &self.entries[self.slot(position)]
    }

    /// Fills the entry at the tail. The one after it must be free.
    #[inline]
    pub(crate) fn append(self, tail: u64, place: Place, state: State) {
        self.entry(tail.wrapping_add(1)).set(State::new(Kind::Empty, 0));
        self.entry(tail).fill(place, state);
    }

    /// The tail, as the entries show it.
    pub(crate) fn find_tail(self, floor: u64) -> Result<u64> {
        let mut positions = floor..floor.saturating_add(self.ring.capacity());
        positions.find(|&it| self.entry(it).state().kind() == Kind::Empty).or_damaged()
    }
}

/// Where one thread is in the log with one pattern. No live entry before its position matches.
#[derive(Clone, Copy, Default)]
pub(crate) struct Finger {
    pub(crate) ring: Ring,
    pub(crate) generation: u64,
    pub(crate) position: u64,
    /// The cursor that has this pattern, for as long as the generation stays.
    pub(crate) cursor: usize,
    /// Every name matches.
    pub(crate) is_any: bool,
    /// Tuples are dealt by this pattern, so it passes those, and stops at the fence.
    pub(crate) is_dealt: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    Took,
    Missed,
    /// There is no match that it may take before older ones, which are dealt.
    Fenced,
    /// The answer can be had only under the lock.
    Unsure,
}

/// What a getter has read may be out of date, so with no lock nothing is taken for damage.
impl From<Error> for Attempt {
    fn from(_: Error) -> Self {
        Self::Unsure
    }
}

impl Finger {
    /// Takes the oldest match, if it is small and its length `suits`. `hint` is its cursor's.
    /// The buffer then holds its record, which `claim` is shown first.
    #[inline(always)]
    pub(crate) fn take(
        &mut self,
        (memory, front, hint): (&Memory, &Front, &Word),
        pattern: &[u8],
        suits: impl Fn(usize) -> bool,
        buffer: &mut [u8],
        mut claim: impl FnMut(Place, &[u8]) -> Result<u64>,
    ) -> std::result::Result<Place, Attempt> {
        let log = Log::open(memory, self.ring)?;
        let start = self.position;
        loop {
            let entry = log.entry(self.position);
            let (state, place) = (entry.state(), entry.place());
            let floor = front.floor.acquire();
            // The fence goes only after the generation has changed, if tuples have come back.
            let fence = if self.is_dealt { front.fence.acquire() } else { 0 };
            ensure(front.generation.get() == self.generation)?;
            if self.position < floor {
                self.position = floor;
                continue;
            }
            ensure(self.position - floor < self.ring.capacity())?;
            match state.kind() {
                Kind::Live => {}
                Kind::Empty if fence != 0 => return Err(Attempt::Fenced),
                Kind::Empty => return Err(Attempt::Missed),
                Kind::Frozen => return Err(Attempt::Unsure),
                Kind::Dealt if !self.is_dealt => {}
                Kind::Taken | Kind::Given | Kind::Dead | Kind::Dealt => {
                    let hinted = hint.acquire().saturating_sub(self.generation);
                    self.position = hinted.max(self.position.wrapping_add(1));
                    continue;
                }
            }
            if !self.is_any && !place.matches(memory, pattern)? {
                // The name counts only if the entry has kept its record meanwhile.
                Word::fence(Acquire);
                self.position += u64::from(entry.state() == state && entry.place().0 == place.0);
                continue;
            }
            if self.position >= fence.wrapping_sub(1) {
                return Err(Attempt::Fenced);
            }
            if state.kind() != Kind::Live || place.is_large() || !suits(place.body_len()) {
                return Err(Attempt::Unsure);
            }
            place.record(memory)?.read(buffer);
            if entry.state.swap_if(state.0, State::new(Kind::Taken, claim(place, buffer)?).0) {
                self.position += 1;
                if self.position / HINT_SPACING != start / HINT_SPACING {
                    hint.publish(self.position.wrapping_add(self.generation));
                }
                return Ok(place);
            }
        }
    }
}
