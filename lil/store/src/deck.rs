//! The dealing of one space's tuples to other hosts, by one pattern.
//!
//! A dealt tuple keeps its entry, so every call that depends on it finds that out. Each host's
//! *hand* is taken oldest first, so a count says which of its tuples have gone.

use std::collections::VecDeque;

use crate::block::Block;
use crate::contents::Contents;
use crate::error::{Result, ensure};
use crate::loan::Found;
use crate::locked::Locked;
use crate::log::{Kind, State};
use crate::name::Name;
use crate::names::hash_of;
use crate::pattern::matches;

/// A dealt entry's state holds its hand, and below that its number among all deals.
const SERIAL_BITS: u32 = 44;

/// Some tuples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// How many they are.
    pub tuples: u32,
    /// What they count for against the memory limit.
    pub cost: u64,
}

/// The tuples of one host.
#[derive(Default)]
struct Hand {
    /// Oldest first. Some may have gone, if they were [taken by name](Deck::take).
    positions: VecDeque<u64>,
    held: usize,
}

/// Whether the entry at a position is one of that hand's.
#[inline]
fn is_held(contents: &Contents<'_>, hand: usize, position: u64) -> bool {
    let state = contents.log.entry(position).state();
    position >= contents.object.front.floor.get()
        && state.kind() == Kind::Dealt
        && state.detail() >> SERIAL_BITS == hand as u64
}

/// What the daemon keeps beside the store. Each call takes that space, locked.
pub struct Deck {
    pattern: Name,
    /// The generation in which its positions hold, once it has been used.
    generation: Option<u64>,
    hands: Vec<Hand>,
    held: usize,
    serial: u64,
    /// No live entry before it matches.
    next: u64,
    /// Gets on this host take nothing from there on, while it [is up](Self::is_fenced).
    fence: u64,
    /// How far it has been surveyed.
    surveyed: u64,
    /// The matches that were surveyed last, which are behind the fence.
    margin: VecDeque<u64>,
    /// The fence stays up though nothing is dealt.
    is_guarded: bool,
}

impl Deck {
    /// For a space of which nothing is dealt.
    pub fn new(pattern: &[u8]) -> Self {
        let (generation, hands, held, serial, next, fence, surveyed, margin) = Default::default();
        Self {
            pattern: Name::new(pattern),
            generation,
            hands,
            held,
            serial,
            next,
            fence,
            surveyed,
            margin,
            is_guarded: false,
        }
    }

    /// What it deals by.
    pub fn pattern(&self) -> &[u8] {
        &self.pattern
    }

    /// The dealt tuples that are not known to be taken.
    pub fn held(&self) -> usize {
        self.held
    }

    /// Whether gets of its pattern stop at the fence.
    pub fn is_fenced(&self) -> bool {
        self.held > 0 || self.is_guarded
    }

    /// Keeps the fence up while tasks are out that have left the space, or stops doing so.
    pub fn set_guarded(&mut self, space: &Locked<'_>, is_guarded: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_guarded, is_guarded) != is_guarded {
            self.follow(space)?;
            self.show_fence(space, self.is_fenced());
        }
        Ok(())
    }

    /// The dealt tuples of one hand.
    pub fn held_by(&self, hand: usize) -> usize {
        self.hands.get(hand).map_or(0, |it| it.held)
    }

    /// The entries from the oldest live match to the fence.
    pub fn open_entries(&self) -> u64 {
        self.fence.saturating_sub(self.next)
    }

    /// Finds its tuples again, if they have moved.
    fn follow(&mut self, space: &Locked<'_>) -> Result<()> {
        let (contents, front) = (&space.contents, &space.contents.object.front);
        if self.generation == Some(front.generation.get()) {
            return Ok(());
        }
        if self.generation.is_none() {
            contents.object.dealt_pattern.set(&self.pattern);
            front.renew(1);
        }
        (self.generation, self.next, self.fence) = (Some(front.generation.get()), 0, 0);
        self.survey_anew();
        let states =
            contents.used()?.map(|position| (contents.log.entry(position).state(), position));
        let dealt = states.filter(|it| it.0.kind() == Kind::Dealt).take(self.held);
        let mut dealt = Vec::from_iter(dealt.map(|(state, position)| (state.detail(), position)));
        ensure(dealt.len() == self.held)?;
        dealt.sort_unstable();
        let mut positions = dealt.into_iter().map(|it| it.1);
        self.hands
            .iter_mut()
            .for_each(|it| it.positions = positions.by_ref().take(it.held).collect());
        Ok(())
    }

    /// Has the next survey start at the oldest live match, with the fence there.
    pub fn survey_anew(&mut self) {
        (self.fence, self.surveyed) = (0, 0);
        self.margin.clear();
    }

    /// Goes on over the live matches, among so many entries, until one does not `belong`. The fence
    /// follows, `margin` matches behind.
    pub fn survey(
        &mut self,
        space: &Locked<'_>,
        (entries, margin): (u64, usize),
        mut belongs: impl FnMut(&[u8]) -> bool,
    ) -> Result<()> {
        self.follow(space)?;
        let (contents, used) = (&space.contents, space.contents.used()?);
        let match_at = |position| {
            let entry = contents.log.entry(position);
            let is_live = entry.state().kind() == Kind::Live;
            let name = is_live.then(|| entry.place().name(&space.store.memory)).transpose()?;
            Ok(name.filter(|name| matches(&self.pattern, name)))
        };
        self.next = self.next.max(used.start);
        while self.next < used.end && match_at(self.next)?.is_none() {
            self.next += 1;
        }
        self.surveyed = self.surveyed.max(self.next);
        let end = used.end.min(self.surveyed.saturating_add(entries));
        while self.surveyed < end {
            match match_at(self.surveyed)? {
                Some(name) if !belongs(&name) => break,
                Some(_) => self.margin.push_back(self.surveyed),
                None => {}
            }
            if self.margin.len() > margin {
                self.fence = self.margin.pop_front().map_or(0, |it| it + 1);
            }
            self.surveyed += 1;
        }
        self.show_fence(space, self.is_fenced());
        Ok(())
    }

    fn show_fence(&self, space: &Locked<'_>, is_up: bool) {
        let (word, fence) =
            (&space.contents.object.front.fence, if is_up { self.fence + 1 } else { 0 });
        if word.get() != fence {
            word.publish(fence);
        }
    }

    /// Fills a block with the oldest matches, up to `most`, and adds them to a hand.
    pub fn deal(
        &mut self,
        space: &Locked<'_>,
        (hand, is_fenced): (usize, bool),
        most: Load,
        block: &mut Block,
    ) -> Result<Load> {
        self.follow(space)?;
        let (contents, memory, used) =
            (&space.contents, &space.store.memory, space.contents.used()?);
        let (end, is_any) =
            (if is_fenced { self.fence.min(used.end) } else { used.end }, self.pattern.is(b"*"));
        self.hands.resize_with(self.hands.len().max(hand + 1), Hand::default);
        self.next = self.next.max(used.start);
        block.clear();
        let mut load = Load::default();
        while self.next < end && load.tuples < most.tuples {
            let entry = contents.log.entry(self.next);
            let place = entry.place();
            if entry.state().kind() == Kind::Live
                && (is_any || place.matches(memory, &self.pattern)?)
            {
                let cost = load.cost + place.cost(memory)?;
                if cost > most.cost || !block.has_room(place) {
                    break;
                }
                if self.held == 0 {
                    self.show_fence(space, true);
                }
                self.serial = (self.serial + 1) % (1 << SERIAL_BITS);
                if entry.claim(State::new(Kind::Dealt, (hand as u64) << SERIAL_BITS | self.serial))
                {
                    self.hands[hand].positions.push_back(self.next);
                    self.hands[hand].held += 1;
                    (self.held, load) = (self.held + 1, Load { tuples: load.tuples + 1, cost });
                    block.add(space.store, place)?;
                }
            }
            self.next += 1;
        }
        self.show_fence(space, self.is_fenced());
        Ok(load)
    }

    /// Removes a hand's oldest tuples, which have been taken, and returns their cost.
    pub fn confirm(&mut self, space: &mut Locked<'_>, hand: usize, tuples: usize) -> Result<u64> {
        ensure(tuples <= self.held_by(hand))?;
        self.follow(space)?;
        let (contents, mut cost, mut run) = (&space.contents, 0, 0..0);
        for position in
            self.hands.get_mut(hand).into_iter().flat_map(|it| it.positions.drain(..tuples))
        {
            let entry = contents.log.entry(position);
            ensure(entry.state().kind() == Kind::Dealt)?;
            cost += entry.place().cost(&space.store.memory)?;
            if position != run.end {
                contents.remove_all(std::mem::replace(&mut run, position..position))?;
            }
            run.end += 1;
        }
        contents.remove_all(run)?;
        self.hands.get_mut(hand).into_iter().for_each(|it| it.held -= tuples);
        self.held -= tuples;
        self.show_fence(space, self.is_fenced());
        space.contents.tidy().map(|()| cost)
    }

    /// Removes the tuple of a hand that has this name, or else its oldest, and returns its cost. `None`
    /// if it has no such tuple. A deck that is used thus is never [confirmed](Self::confirm) to.
    #[inline]
    pub fn take(
        &mut self,
        space: &Locked<'_>,
        (hand, name): (usize, Option<&[u8]>),
        found: &mut Found,
    ) -> Result<Option<u64>> {
        self.follow(space)?;
        let (contents, Some(its)) = (&space.contents, self.hands.get_mut(hand)) else {
            return Ok(None);
        };
        while its.positions.pop_front_if(|it| !is_held(contents, hand, *it)).is_some() {}
        let position = match name {
            Some(name) => contents.position_of(name, hash_of(name))?,
            None => its.positions.front().copied(),
        };
        let Some(position) = position.filter(|&it| its.held > 0 && is_held(contents, hand, it))
        else {
            return Ok(None);
        };
        let place = contents.log.entry(position).place();
        let cost = place.cost(&space.store.memory)?;
        space.hand_over(place, space.describe(place, found)?, found)?;
        contents.remove(position, true)?;
        (its.held, self.held) = (its.held - 1, self.held - 1);
        self.show_fence(space, self.is_fenced());
        Ok(Some(cost))
    }

    /// Makes the tuples of the chosen hands live again, in their places.
    pub fn take_back(&mut self, space: &Locked<'_>, chosen: impl Fn(usize) -> bool) -> Result<()> {
        if (0..self.hands.len()).all(|hand| !chosen(hand) || self.held_by(hand) == 0) {
            return Ok(());
        }
        self.follow(space)?;
        let mut positions = Vec::new();
        for (hand, its) in self.hands.iter_mut().enumerate().filter(|it| chosen(it.0)) {
            let all = std::mem::take(its).positions.into_iter();
            positions.extend(all.filter(|&it| is_held(&space.contents, hand, it)));
        }
        self.revive(space, &positions)
    }

    /// The same for the tuple of a hand that has this name, if there is one. Returns its cost.
    pub fn give_back(
        &mut self,
        space: &Locked<'_>,
        hand: usize,
        name: &[u8],
    ) -> Result<Option<u64>> {
        self.follow(space)?;
        let contents = &space.contents;
        let position = contents.position_of(name, hash_of(name))?;
        let (Some(position), Some(its)) = (position, self.hands.get_mut(hand)) else {
            return Ok(None);
        };
        let at = its.positions.iter().position(|&it| it == position);
        let Some(at) = at.filter(|_| its.held > 0 && is_held(contents, hand, position)) else {
            return Ok(None);
        };
        its.positions.remove(at);
        its.held -= 1;
        let cost = contents.log.entry(position).place().cost(&space.store.memory)?;
        self.revive(space, &[position])?;
        // Nothing has moved, and finding all again for each of a tape's takes would be slow.
        (self.generation, self.next) = (Some(contents.object.front.generation.get()), 0);
        Ok(Some(cost))
    }

    /// Makes dealt tuples live, which no hand counts any more. Only then does the fence go.
    fn revive(&mut self, space: &Locked<'_>, positions: &[u64]) -> Result<()> {
        let (contents, object) = (&space.contents, space.contents.object);
        // Takes are found from the oldest match on, so none may be under way at a newer one.
        let mut oldest = None;
        for cursor in object.cursors.in_use().iter().filter(|it| it.pattern.get().is(&self.pattern))
        {
            while oldest.is_none()
                && let Some(position) = contents.advance(cursor)?
            {
                oldest = contents.seize(position)?.then_some(position);
            }
            cursor.position.set(0);
        }
        object.front.renew(contents.log.ring.capacity());
        positions.iter().chain(&oldest).for_each(|&it| contents.log.entry(it).set(contents.live()));
        self.held = self.hands.iter().map(|it| it.held).sum();
        self.survey_anew();
        self.show_fence(space, self.is_fenced());
        Ok(())
    }
}
