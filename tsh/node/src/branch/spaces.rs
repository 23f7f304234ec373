//! For `--batch`: the tuples that each home has dealt to this host, and the log of puts for it.
//!
//! Modules work on both in the store. The daemon fills the one and ships the other.

use std::sync::Arc;
use std::time::Instant;

use sng_store::{Block, Hand, Outgoing, Result, Store};
use sng_wire::control::Links;
use sng_wire::journal::TapeRequest;
use sng_wire::link::{Kind, Lane};

use super::log::Log;
use crate::limits::{GATHER_TIME, GATHERED_TUPLES, LINGER_TIME};
use crate::link::{Frame, Garbled, Sender, Unhandled, frame};

struct Space {
    /// Its number at its home, and that of its dealt tuples here.
    number: u32,
    dealt: u32,
    /// Those that were not taken at the last look, and those that were.
    left: u64,
    taken: u64,
    /// How many takes the home knows of.
    told: u64,
}

struct Home {
    log: Log,
    /// In order of their numbers.
    spaces: Vec<Space>,
    /// When the log was last shipped.
    shipped: Instant,
    /// When anything last moved. `None` once the next put brings news.
    moved: Option<Instant>,
}

pub(crate) struct Branches {
    store: Arc<Store>,
    /// By link.
    homes: Vec<Option<Home>>,
    block: Block,
    now: Instant,
    /// A log has been emptied, which no module will tell of.
    pub(crate) has_made_room: bool,
    /// When there will be work that nothing announces.
    pub(crate) deadline: Option<Instant>,
}

impl Branches {
    /// Their objects follow so many `objects` in the store.
    pub(crate) fn new(store: Arc<Store>, links: &Links, objects: u32, now: Instant) -> Self {
        let mut homes = Vec::from_iter(links.neighbours.iter().map(|_| None));
        for (link, number, branch) in links.branches(objects) {
            let new = || Home {
                log: Log::new(&store, branch.log, links.are_taped),
                spaces: Vec::new(),
                shipped: now,
                moved: Some(now),
            };
            let space = Space { number, dealt: branch.dealt, left: 0, taken: 0, told: 0 };
            homes[link].get_or_insert_with(new).spaces.push(space);
        }
        homes.iter_mut().flatten().for_each(|home| home.spaces.sort_by_key(|it| it.number));
        Self { store, homes, block: Block::default(), now, has_made_room: false, deadline: None }
    }

    /// A run that recovers has one home, so its tapes are that one's.
    pub(crate) fn lend_tape(&mut self, module: u32, asked: TapeRequest) -> Option<u64> {
        let tapes = self.homes.iter_mut().flatten().next()?.log.tapes.as_mut()?;
        tapes.lend((module, asked), asked.member.get(), &self.store)
    }

    pub(crate) fn member_ended(&mut self, member: u32) {
        let tapes = self.homes.iter_mut().flatten().filter_map(|it| it.log.tapes.as_mut());
        tapes.for_each(|it| it.member_ended(member));
    }

    /// Takes a frame from a home. If that fails for a lock, it has changed nothing that matters.
    pub(crate) fn handle(
        &mut self,
        frame: &Frame<'_>,
        sender: &mut Sender,
    ) -> std::result::Result<(), Unhandled> {
        let (store, tag) = (&self.store, frame.header.tag.get());
        let home = self.homes.get_mut(frame.link).and_then(Option::as_mut);
        if frame.kind == Kind::Credit {
            // A host with no branches is given credit too.
            let log = home.map(|home| Outgoing::lock(store, home.log.number)).transpose()?;
            log.into_iter().for_each(|log| log.grant(tag.into()));
            return Ok(());
        }
        let (home, number) = (home.ok_or(Garbled)?, frame.header.object.get());
        let at = home.spaces.binary_search_by_key(&number, |it| it.number).map_err(|_| Garbled)?;
        let space = &mut home.spaces[at];
        let mut hand = Hand::lock(store, space.dealt)?;
        match frame.kind {
            Kind::Pattern => hand.set_pattern(frame.name),
            Kind::Deal => {
                for tuple in frame.tuples() {
                    let (name, value) = tuple?;
                    hand.add(name, value)?;
                    space.left += 1;
                }
                home.moved = Some(self.now);
            }
            Kind::Recall => {
                hand.clear()?;
                space.count_takes(&mut hand)?;
                drop(hand);
                // A thread's puts come before its takes, so they reach the home first.
                home.log.ship(store, &mut self.block, sender)?;
                home.spaces[at].answer(tag, sender);
            }
            _ => return Err(Unhandled::Garbled),
        }
        Ok(())
    }

    /// Sends a home the puts that have been logged, and then tells it of the takes before those.
    #[inline]
    pub(crate) fn ship(&mut self, link: usize, sender: &mut Sender) -> Result<()> {
        let (store, Some(Some(home))) = (&self.store, self.homes.get_mut(link)) else {
            return Ok(());
        };
        for space in home.spaces.iter_mut().filter(|it| it.left > 0) {
            space.count_takes(&mut Hand::lock(store, space.dealt)?)?;
        }
        let mut has_moved = home.log.ship(store, &mut self.block, sender)?;
        home.log.tapes.iter_mut().for_each(|it| it.take_back(store, true));
        self.has_made_room |= has_moved;
        for space in home.spaces.iter_mut().filter(|it| it.taken != it.told) {
            space.tell(Lane::ToHome, &[], sender);
            has_moved = true;
        }
        home.shipped = self.now;
        home.moved = has_moved.then_some(self.now).or(home.moved);
        Ok(())
    }

    /// Ships what has gathered, or all if a module has asked for that.
    #[inline]
    pub(crate) fn tend(
        &mut self,
        now: Instant,
        has_news: bool,
        senders: &mut [Sender],
    ) -> Result<()> {
        (self.now, self.deadline) = (now, None);
        let mut result = Ok(());
        for (link, sender) in senders.iter_mut().enumerate().take(self.homes.len()) {
            result = result.and(self.tend_home(link, has_news, sender));
        }
        result
    }

    #[inline]
    fn tend_home(&mut self, link: usize, has_news: bool, sender: &mut Sender) -> Result<()> {
        let (now, Some(home)) = (self.now, &self.homes[link]) else { return Ok(()) };
        let waiting = home.log.waiting(&self.store);
        let is_active = waiting > 0 || home.spaces.iter().any(|it| it.left > 0);
        if waiting >= GATHERED_TUPLES
            || is_active && (has_news || now >= home.shipped + GATHER_TIME)
        {
            self.ship(link, sender)?;
        }
        let Some(home) = &mut self.homes[link] else { return Ok(()) };
        if waiting > 0 {
            home.moved = Some(now);
        }
        if home.moved.is_some_and(|it| now >= it + LINGER_TIME) {
            home.moved = (!home.log.await_put(&self.store)?).then_some(now);
        }
        self.deadline =
            self.deadline.into_iter().chain(home.moved.map(|it| it + LINGER_TIME)).min();
        Ok(())
    }
}

impl Space {
    fn count_takes(&mut self, hand: &mut Hand<'_>) -> Result<()> {
        let taken = hand.taken()?;
        self.left = self.left.saturating_sub(taken.wrapping_sub(self.taken));
        self.taken = taken;
        Ok(())
    }

    #[allow(clippy::cast_possible_truncation, reason = "the count wraps around")]
    fn tell(&mut self, lane: Lane, body: &[u8], sender: &mut Sender) {
        sender.send(lane, frame(Kind::Taken, self.number, self.taken as u32), &[], body);
        self.told = self.taken;
    }

    fn answer(&mut self, recall: u32, sender: &mut Sender) {
        self.left = 0;
        [Lane::ToHome, Lane::Urgent]
            .into_iter()
            .for_each(|lane| self.tell(lane, &recall.to_le_bytes(), sender));
    }
}
