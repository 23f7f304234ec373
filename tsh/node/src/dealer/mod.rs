//! For `--batch`: dealing a home's tuples to other hosts before they are asked for, and recalling
//! them for the calls that need them. `docs/links.md` gives the rules.
//!
//! Its fence also keeps end markers from overtaking the tasks that joiners have in hand.

mod hand;
mod kind;
mod limbo;
mod recall;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use sng_store::{Block, Error, Found, Locked, Store};

use self::hand::Answer;
use self::limbo::Limbo;
pub(crate) use self::recall::Need;
use self::table::{Means, Table};
use crate::limits::UNDEALT_GETS;
use crate::link::{Sender, Unhandled};
use crate::tuple::Tuple;

pub(crate) struct Dealer {
    store: Arc<Store>,
    /// By space.
    tables: BTreeMap<u32, Table>,
    means: Means,
    /// Links that are lost, and whose tuples have yet to be taken back.
    lost: Vec<usize>,
    now: Instant,
    /// When there will be work that nothing announces.
    pub(crate) deadline: Option<Instant>,
    has_warned: bool,
}

/// What a pass over the tables has come to.
#[derive(Default)]
pub(crate) struct Round {
    /// Calls that were held up are to be tried again.
    pub(crate) has_released: bool,
    /// A module had a lock.
    pub(crate) is_unfinished: bool,
    /// The user has yet to be told that this space's names keep it from being dealt.
    pub(crate) defeated: Option<u32>,
}

impl Dealer {
    /// `budgets` has what each link's dealt tuples may cost. If the run `is_journaled`, tapes tell of takes.
    pub(crate) fn new(
        store: Arc<Store>,
        workers: usize,
        budgets: Vec<u64>,
        is_journaled: bool,
        now: Instant,
    ) -> Self {
        let (tables, lost, deadline, has_warned) = Default::default();
        let are_held_up = vec![false; budgets.len()];
        let means = Means {
            workers,
            budgets,
            are_held_up,
            block: Block::default(),
            limbo: is_journaled.then(Limbo::default),
        };
        Self { store, tables, means, lost, now, deadline, has_warned }
    }

    #[inline]
    fn table(&mut self, space: u32, pattern: &[u8]) -> Option<&mut Table> {
        self.tables.get_mut(&space).filter(|it| it.deck.pattern() == pattern)
    }

    /// Whether it is the link of a host that the run began with. No other has a branch.
    #[inline]
    pub(crate) fn knows(&self, link: usize) -> bool {
        link < self.means.budgets.len()
    }

    /// The space's table, unless another pattern is using that.
    fn claim(&mut self, space: u32, pattern: &[u8]) -> Option<&mut Table> {
        let links = self.means.budgets.len();
        let table = self.tables.entry(space).or_insert_with(|| Table::new(space, pattern, links));
        if table.deck.pattern() != pattern {
            table.offer(pattern, self.now);
        }
        self.table(space, pattern)
    }

    /// A get that takes what is dealt has come by this link. True if its host has older matches.
    pub(crate) fn has_dealt(&mut self, space: u32, pattern: &[u8], link: usize) -> bool {
        self.claim(space, pattern).is_some_and(|table| table.deck.held_by(link) > 0)
    }

    /// About how many matches joiners may take now: none of the last `seats` of their kind. If there are
    /// any, or `is_forced`, no get passes those until the guard is lifted.
    pub(crate) fn guard(
        &mut self,
        locked: &Locked<'_>,
        (space, pattern): (u32, &[u8]),
        seats: usize,
        is_forced: bool,
    ) -> sng_store::Result<u64> {
        self.claim(space, pattern).map_or(Ok(0), |table| table.guard(locked, seats, is_forced))
    }

    /// Whether the names in a space have just kept a joiner from a task.
    pub(crate) fn is_motley(&self, space: u32) -> bool {
        self.tables.get(&space).is_some_and(|it| it.is_motley && !it.is_guarded)
    }

    /// Lifts the guard of each space in which no joiner `has_task`.
    pub(crate) fn lift_guards(&mut self, has_task: impl Fn(u32) -> bool) {
        let tables =
            self.tables.iter_mut().filter(|(space, it)| it.is_guarded && !has_task(**space));
        tables.for_each(|(_, table)| table.lift_guard());
    }

    /// The pattern whose gets wait for joiners' tasks, if nothing of that space is dealt.
    #[inline]
    pub(crate) fn guarded_pattern(&self, space: u32) -> Option<&[u8]> {
        self.tables.get(&space).filter(|it| it.is_only_guarded()).map(|it| it.deck.pattern())
    }

    /// Whether that host holds tuples which were dealt by this pattern.
    #[inline]
    pub(crate) fn holds(&mut self, space: u32, pattern: &[u8], link: usize) -> bool {
        self.table(space, pattern).is_some_and(|table| table.deck.held_by(link) > 0)
    }

    #[inline]
    pub(crate) fn deals_by(&mut self, space: u32, pattern: &[u8]) -> bool {
        self.table(space, pattern).is_some()
    }

    /// A get of the dealt pattern has been given a tuple. With a link, it takes what is dealt too.
    pub(crate) fn served(&mut self, space: u32, link: Option<usize>) {
        self.tables.get_mut(&space).into_iter().for_each(|table| table.served(link));
    }

    /// A call cannot go on, since tuples are dealt. False if none can be.
    pub(crate) fn hold_up(&mut self, space: u32, need: Need) -> bool {
        self.tables.get_mut(&space).map(|table| table.hold_up(need)).is_some()
    }

    /// Says whether such a call is the next put of this link.
    pub(crate) fn set_held_up(&mut self, link: usize, is_held_up: bool) {
        self.means.are_held_up[link] = is_held_up;
    }

    /// A host has taken so many tuples in all, perhaps in answer to a recall.
    pub(crate) fn confirm(
        &mut self,
        (space, link): (u32, usize),
        total: u32,
        recall: Option<u32>,
    ) -> Result<(), Unhandled> {
        let table = self.tables.get_mut(&space).ok_or(Unhandled::Garbled)?;
        let mut locked = Locked::new(&self.store, space)?;
        recall.into_iter().for_each(|number| table.hear_answer(link, number, Answer::Given));
        let is_possible = table.confirm(&mut locked, link, total, &mut self.means)?;
        is_possible.then_some(()).ok_or(Unhandled::Garbled)
    }

    /// The same for the copy of an answer.
    pub(crate) fn hear_early(
        &mut self,
        (space, link): (u32, usize),
        total: u32,
        recall: u32,
    ) -> Result<(), Unhandled> {
        let table = self.tables.get_mut(&space).ok_or(Unhandled::Garbled)?;
        table.hear_answer(link, recall, Answer::Early(total));
        Ok(())
    }

    /// A tape says that its thread has taken the dealt tuple of this name. `taken` is shown the pattern
    /// and the value.
    #[inline]
    pub(crate) fn take(
        &mut self,
        locked: &Locked<'_>,
        (space, link): (u32, usize),
        (name, found): (&[u8], &mut Found),
        taken: impl FnOnce(&[u8], &[u8]),
    ) -> Result<(), Unhandled> {
        let limbo = self.means.limbo.as_mut().ok_or(Unhandled::Garbled)?;
        if let Some((tuple, pattern)) = limbo.remove((space, link), name) {
            taken(&pattern, tuple.value());
            return Ok(());
        }
        let table = self.tables.get_mut(&space).ok_or(Unhandled::Garbled)?;
        let cost = table.deck.take(locked, (link, Some(name)), found)?.ok_or(Unhandled::Garbled)?;
        table.count_takes(link, (1, cost), &mut self.means);
        taken(table.deck.pattern(), found.value());
        found.loan = None;
        Ok(())
    }

    /// The same for a take that does not count. The tuple keeps its place, so that no end marker can
    /// pass it, unless it has left its space already and is returned.
    #[cold]
    pub(crate) fn undo_take(
        &mut self,
        locked: &Locked<'_>,
        (space, link): (u32, usize),
        name: &[u8],
    ) -> Result<Option<Tuple>, Unhandled> {
        let limbo = self.means.limbo.as_mut().ok_or(Unhandled::Garbled)?;
        if let Some((tuple, _)) = limbo.remove((space, link), name) {
            return Ok(Some(tuple));
        }
        let table = self.tables.get_mut(&space).ok_or(Unhandled::Garbled)?;
        let cost = table.deck.give_back(locked, link, name)?.ok_or(Unhandled::Garbled)?;
        table.count_takes(link, (1, cost), &mut self.means);
        Ok(None)
    }

    pub(crate) fn has_none_in_limbo(&self) -> bool {
        self.means.limbo.as_ref().is_none_or(Limbo::is_empty)
    }

    /// Returns the tuples that have left their spaces for that link in vain.
    pub(crate) fn lose(&mut self, link: usize) -> Vec<(u32, Vec<Tuple>)> {
        self.lost.push(link);
        self.tables.values_mut().for_each(|table| table.leave(link));
        self.means.limbo.as_mut().map(|it| it.remove_all(link)).unwrap_or_default()
    }

    /// Deals, recalls and takes back what is due.
    #[inline]
    pub(crate) fn play(
        &mut self,
        now: Instant,
        has_news: bool,
        senders: &mut [Sender],
    ) -> sng_store::Result<Round> {
        let mut round = Round::default();
        (self.now, self.deadline) = (now, None);
        for (&space, table) in &mut self.tables {
            let puts = self.store.puts(space);
            if self.lost.is_empty()
                && !table.is_due(now, (puts, has_news), &self.means, &mut self.deadline)
            {
                continue;
            }
            let mut locked = match Locked::new(&self.store, space) {
                Err(Error::Busy) => {
                    round.is_unfinished = true;
                    continue;
                }
                locked => locked?,
            };
            if !self.lost.is_empty() {
                table.take_back(&locked, |link| self.lost.contains(&link), &mut self.means)?;
                round.has_released = true;
                continue;
            }
            round.has_released |= table.play(&mut locked, (now, puts), &mut self.means, senders)?;
            // What it has done may leave something to wait for.
            round.is_unfinished |=
                table.is_due(now, (puts, false), &self.means, &mut self.deadline);
            if table.undealt > UNDEALT_GETS.max(table.dealt)
                && !std::mem::replace(&mut self.has_warned, true)
            {
                round.defeated = Some(space);
            }
        }
        if !round.is_unfinished {
            self.lost.clear();
        }
        Ok(round)
    }
}
