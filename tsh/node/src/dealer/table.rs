//! The dealing of one space: who is dealt what, and when all is recalled.

use std::time::{Duration, Instant};

use sng_store::{Block, Deck, Found, Load, Locked, Result};
use sng_wire::link::{self, Lane};

use super::hand::{Answer, Hand};
use super::kind::{Kind, Sample};
use super::limbo::Limbo;
use super::recall::{Need, Recalls};
use crate::limits::{DEAL_TIME, GATHER_TIME, GATHERED_TUPLES, RECALL_TIME};
use crate::link::{Sender, frame};

/// How far the fence is kept ahead for this host's own takers, and the entries that a sample may span.
const SURVEYED_ENTRIES: u64 = 4096;

/// A host's share of few tuples is at least this, so that blocks stay worth their cost.
const LEAST_SHARE: u64 = 64;

/// A pattern that has not been asked for in this time gives way to another.
const IDLE_TIME: Duration = Duration::from_millis(50);

/// What all tables share.
pub(super) struct Means {
    pub(super) workers: usize,
    /// For each link, what further dealt tuples may cost.
    pub(super) budgets: Vec<u64>,
    /// For each link, whether its next put waits for a recall.
    pub(super) are_held_up: Vec<bool>,
    pub(super) block: Block,
    /// Present in a run that recovers.
    pub(super) limbo: Option<Limbo>,
}

pub(super) struct Table {
    space: u32,
    pub(super) deck: Deck,
    /// By link.
    hands: Vec<Hand>,
    /// The links whose modules have asked for the pattern, the next to be dealt first.
    players: Vec<usize>,
    /// It is taken by on more than one host, so only tuples of one kind are dealt.
    has_rivals: bool,
    /// That of the dealt tuples. With none, they were dealt to a sole host, whatever their names.
    kind: Option<Kind>,
    /// Joiners have tasks in hand that they took by its pattern.
    pub(super) is_guarded: bool,
    /// The end markers that there may be, if a joiner has counted more than one for each worker.
    seats: usize,
    /// When a joiner last looked, the oldest names were of many kinds.
    pub(super) is_motley: bool,
    /// Recalled tuples that have not been dealt again.
    returned: usize,
    recalls: Recalls,
    /// A get or a take has been heard of since the last look.
    is_stirred: bool,
    last_used: Option<Instant>,
    /// The time and the puts at the last look.
    looked: Option<(Instant, u64)>,
    /// Gets that went singly since names were not of one kind, and tuples that were dealt.
    pub(super) undealt: u64,
    pub(super) dealt: u64,
}

impl Table {
    pub(super) fn new(space: u32, pattern: &[u8], links: usize) -> Self {
        Self {
            space,
            deck: Deck::new(pattern),
            hands: (0..links).map(|_| Hand::default()).collect(),
            players: Vec::new(),
            has_rivals: false,
            kind: None,
            is_guarded: false,
            seats: 0,
            is_motley: false,
            returned: 0,
            recalls: Recalls::default(),
            is_stirred: true,
            last_used: None,
            looked: None,
            undealt: 0,
            dealt: 0,
        }
    }

    /// Goes over to another pattern, if its own is no longer used.
    pub(super) fn offer(&mut self, pattern: &[u8], now: Instant) {
        let is_idle = !self.is_stirred && self.last_used.is_none_or(|it| now >= it + IDLE_TIME);
        if is_idle && !self.deck.is_fenced() && !self.recalls.is_under_way {
            let mut new = Self::new(self.space, pattern, self.hands.len());
            new.hands.iter_mut().zip(&self.hands).for_each(|(new, old)| new.taken = old.taken);
            new.recalls.number = self.recalls.number;
            *self = new;
        }
    }

    /// A get of its pattern has been given a tuple. One that has a link takes what is dealt to that.
    pub(super) fn served(&mut self, link: Option<usize>) {
        (self.is_stirred, self.recalls.need_since) = (true, None);
        let Some(link) = link else { return };
        if !self.players.contains(&link) {
            self.players.push(link);
            self.has_rivals |= self.players.len() > 1;
        }
        self.hands[link].note_takes(1);
        self.hands[link].has_asked = true;
    }

    /// About how many tuples joiners may take now. If there are any, or `is_forced`, the fence stays up
    /// until the guard is lifted.
    pub(super) fn guard(
        &mut self,
        space: &Locked<'_>,
        seats: usize,
        is_forced: bool,
    ) -> Result<u64> {
        if seats > self.seats {
            self.seats = seats;
            self.deck.survey_anew();
        }
        self.has_rivals = true;
        if !self.deck.is_fenced() {
            self.is_motley = self.choose_kind(space)?;
        } else if self.kind.is_none() {
            self.hold_up(Need::Recall);
            return Ok(0);
        }
        self.survey(space, seats)?;
        let open = self.deck.open_entries();
        self.is_guarded |= open > 0 || is_forced;
        self.deck.set_guarded(space, self.is_guarded).map(|()| open)
    }

    pub(super) fn lift_guard(&mut self) {
        (self.is_guarded, self.is_stirred) = (false, true);
    }

    pub(super) fn is_only_guarded(&self) -> bool {
        self.deck.is_fenced() && self.deck.held() == 0
    }

    /// To be said again each time that the call is tried in vain.
    pub(super) fn hold_up(&mut self, need: Need) {
        self.has_rivals |= need == Need::Turn;
        self.recalls.need = self.recalls.need.max(need);
    }

    /// So many of a host's tuples have been taken in all. False if it never had so many.
    pub(super) fn confirm(
        &mut self,
        space: &mut Locked<'_>,
        link: usize,
        total: u32,
        means: &mut Means,
    ) -> Result<bool> {
        let hand = &self.hands[link];
        // A count that is out of date has been overtaken by an early answer.
        let count = u32::try_from(total.wrapping_sub(hand.taken).cast_signed()).unwrap_or(0);
        if count as usize > self.deck.held_by(link) {
            return Ok(false);
        }
        let mut cost = 0;
        match &mut means.limbo {
            None => cost = self.deck.confirm(space, link, count as usize)?,
            Some(limbo) => {
                for _ in 0..count {
                    let mut found = Found::default();
                    cost += self.deck.take(space, (link, None), &mut found)?.unwrap_or(0);
                    limbo.add((self.space, link), self.deck.pattern(), &found);
                }
            }
        }
        self.count_takes(link, (count, cost), means);
        Ok(true)
    }

    /// So many of a host's tuples, of this cost, have left the deck.
    #[inline]
    pub(super) fn count_takes(
        &mut self,
        link: usize,
        (count, cost): (u32, u64),
        means: &mut Means,
    ) {
        let hand = &mut self.hands[link];
        let cost = cost.min(hand.cost);
        hand.note_takes(count);
        (hand.taken, hand.cost) = (hand.taken.wrapping_add(count), hand.cost - cost);
        means.budgets[link] += cost;
        self.recalls.gain += count as usize;
        self.is_stirred = true;
    }

    /// A host has answered the recall of this number.
    pub(super) fn hear_answer(&mut self, link: usize, recall: u32, answer: Answer) {
        if recall == self.recalls.number && self.hands[link].recall != Answer::Given {
            self.hands[link].recall = answer;
        }
    }

    /// Takes back what the chosen hosts hold.
    pub(super) fn take_back(
        &mut self,
        space: &Locked<'_>,
        chosen: impl Fn(usize) -> bool,
        means: &mut Means,
    ) -> Result<usize> {
        let before = self.deck.held();
        self.deck.take_back(space, &chosen)?;
        for (link, hand) in self.hands.iter_mut().enumerate() {
            hand.has_asked = false;
            if chosen(link) {
                means.budgets[link] += std::mem::take(&mut hand.cost);
                hand.recall = Answer::Given;
                hand.slow_down();
            }
        }
        self.returned += before - self.deck.held();
        Ok(before - self.deck.held())
    }

    pub(super) fn leave(&mut self, link: usize) {
        self.players.retain(|&it| it != link);
    }

    /// Whether there is work under the lock now. If there will be, `deadline` is brought forward.
    #[inline]
    pub(super) fn is_due(
        &self,
        now: Instant,
        (puts, has_news): (u64, bool),
        means: &Means,
        deadline: &mut Option<Instant>,
    ) -> bool {
        let mut is_after = |time: Instant| {
            *deadline = (*deadline).into_iter().chain(Some(time).filter(|&it| it > now)).min();
            now >= time
        };
        let (looked, seen) = self.looked.unwrap_or((now, puts));
        if self.recalls.is_under_way {
            return self.hands.iter().enumerate().all(|(link, it)| {
                it.has_answered(means.are_held_up[link]) || self.deck.held_by(link) == 0
            });
        }
        if self.recalls.need != Need::Nothing {
            let may_recall = !self.is_only_guarded();
            let due = self.recalls.need_since.unwrap_or(now) + RECALL_TIME;
            return may_recall && (is_after(due) || self.recalls.need == Need::Recall)
                || self.is_stirred
                || self.recalls.need_since.is_none()
                || puts != seen && is_after(looked + GATHER_TIME);
        }
        let is_fenced_in = has_news && self.kind.is_some() && self.deck.is_fenced();
        let is_wanted = || self.players.iter().any(|&link| self.wants(link) > 0);
        let is_ripe = || puts.wrapping_sub(seen) >= GATHERED_TUPLES || self.has_starving_host();
        self.is_stirred
            || is_fenced_in
            || puts != seen && is_wanted() && (is_ripe() || is_after(looked + GATHER_TIME))
    }

    /// With rivals, the newest tuples are not dealt anyway, so there is no hurry.
    fn has_starving_host(&self) -> bool {
        !self.has_rivals && self.deck.held() == 0
    }

    /// Does that work. True if the calls that are held up are to be tried again.
    pub(super) fn play(
        &mut self,
        space: &mut Locked<'_>,
        (now, puts): (Instant, u64),
        means: &mut Means,
        senders: &mut [Sender],
    ) -> Result<bool> {
        let was_stirred = std::mem::take(&mut self.is_stirred);
        self.looked = Some((now, puts));
        if was_stirred {
            self.last_used = Some(now);
        }
        self.deck.set_guarded(space, self.is_guarded)?;
        if self.recalls.is_under_way {
            return self.conclude_recall(space, now, means);
        }
        for &link in &self.players {
            self.hands[link]
                .pass_time(now, DEAL_TIME + 2 * senders[link].round_trip.unwrap_or_default());
        }
        if self.recalls.need != Need::Nothing {
            return self.relieve(space, now, means.workers, senders);
        }
        self.recalls.need_since = None;
        if self.recalls.allows_dealing(now) {
            self.deal(space, means, senders)?;
        }
        Ok(false)
    }

    fn relieve(
        &mut self,
        space: &Locked<'_>,
        now: Instant,
        workers: usize,
        senders: &mut [Sender],
    ) -> Result<bool> {
        let is_overdue = now >= *self.recalls.need_since.get_or_insert(now) + RECALL_TIME;
        let is_only_guarded = self.is_only_guarded();
        let may_go_on = !self.deck.is_fenced()
            || (is_only_guarded || self.recalls.need == Need::Turn && !is_overdue) && {
                self.survey(space, workers)?;
                self.deck.open_entries() > 0
            };
        if may_go_on {
            self.recalls.need = Need::Nothing;
        } else if is_only_guarded {
            space.await_put();
        } else if is_overdue || self.recalls.need == Need::Recall {
            let recall = frame(link::Kind::Recall, self.space, self.recalls.begin());
            for link in (0..self.hands.len()).filter(|&it| self.deck.held_by(it) > 0) {
                self.hands[link].recall = Answer::Awaited;
                senders[link].send(Lane::FromHome, recall, &[], &[]);
            }
        }
        Ok(may_go_on)
    }

    fn conclude_recall(
        &mut self,
        space: &mut Locked<'_>,
        now: Instant,
        means: &mut Means,
    ) -> Result<bool> {
        for link in 0..self.hands.len() {
            if let Answer::Early(total) = self.hands[link].recall {
                self.confirm(space, link, total, means)?;
            }
        }
        let returned = self.take_back(space, |_| true, means)?;
        self.recalls.conclude(returned, now);
        Ok(true)
    }

    /// How many tuples a host is to be dealt now.
    ///
    /// A recalled tuple is older than some that workers hold, and those may be waiting for its result.
    /// So it goes only to a host where a worker has just taken an older one.
    #[inline]
    fn wants(&self, link: usize) -> usize {
        let (hand, held) = (&self.hands[link], self.deck.held_by(link));
        let is_open = self.returned == 0 || hand.has_asked;
        if is_open && held <= hand.window() / 2 { hand.window() - held } else { 0 }
    }

    /// Moves the fence on over the tuples that are of the dealt kind.
    fn survey(&mut self, space: &Locked<'_>, workers: usize) -> Result<()> {
        let windows = self.players.iter().map(|&it| self.hands[it].window() as u64).sum::<u64>();
        // The newest may be end markers, one for each worker.
        let workers = workers.max(self.seats);
        let entries = SURVEYED_ENTRIES + windows + 2 * self.seats as u64;
        let entries = entries.saturating_sub(self.deck.open_entries());
        self.kind.as_mut().map_or(Ok(()), |kind| {
            self.deck.survey(space, (entries, workers), |name| kind.admits(name))
        })
    }

    /// Starts afresh, with the kind of the oldest match. True if the names after it are of others.
    fn choose_kind(&mut self, space: &Locked<'_>) -> Result<bool> {
        let mut sample = Sample::default();
        self.deck.survey_anew();
        self.deck.survey(space, (SURVEYED_ENTRIES, usize::MAX), |name| sample.add(name))?;
        self.deck.survey_anew();
        self.kind = sample.kind();
        Ok(sample.is_full() && !sample.is_uniform())
    }

    fn deal(
        &mut self,
        space: &Locked<'_>,
        means: &mut Means,
        senders: &mut [Sender],
    ) -> Result<()> {
        let (mut is_motley, is_fenced) = (false, self.has_rivals);
        if !self.deck.is_fenced() {
            self.kind = None;
            if self.players.iter().all(|&link| self.wants(link) == 0) {
                return Ok(());
            }
            is_motley = is_fenced && self.choose_kind(space)?;
        }
        if is_fenced && self.kind.is_none() {
            return Ok(());
        }
        self.survey(space, means.workers)?;
        if self.players.is_empty() {
            return Ok(());
        }
        self.undealt += u64::from(is_motley && self.deck.open_entries() < LEAST_SHARE);
        let share = match is_fenced {
            true => (self.deck.open_entries() / self.players.len() as u64).max(LEAST_SHARE),
            false => u64::MAX,
        };
        for turn in 0..self.players.len() {
            let link = self.players[turn];
            let tuples = u32::try_from(share.min(self.wants(link) as u64)).unwrap_or(u32::MAX);
            self.deal_to(space, (link, tuples), means, &mut senders[link])?;
        }
        self.players.rotate_left(1);
        if self.players.iter().any(|&link| self.wants(link) > 0 && self.deck.held_by(link) == 0) {
            space.await_put();
        }
        Ok(())
    }

    fn deal_to(
        &mut self,
        space: &Locked<'_>,
        (link, mut tuples): (usize, u32),
        means: &mut Means,
        sender: &mut Sender,
    ) -> Result<()> {
        // A tape has only the name of a take, which a newer tuple may share with one in limbo.
        if means.limbo.as_ref().is_some_and(|it| it.has((self.space, link))) {
            return Ok(());
        }
        let hand = &mut self.hands[link];
        while tuples > 0 {
            let most = Load { tuples, cost: means.budgets[link] };
            let load = self.deck.deal(space, (link, self.has_rivals), most, &mut means.block)?;
            if load.tuples == 0 {
                break;
            }
            if !std::mem::replace(&mut hand.knows_pattern, true) {
                sender.send(
                    Lane::FromHome,
                    frame(link::Kind::Pattern, self.space, 0),
                    self.deck.pattern(),
                    &[],
                );
            }
            sender.send_block(
                Lane::FromHome,
                frame(link::Kind::Deal, self.space, 0),
                &mut means.block,
            );
            means.budgets[link] -= load.cost;
            (hand.cost, hand.has_asked, tuples) =
                (hand.cost + load.cost, false, tuples - load.tuples);
            self.returned = self.returned.saturating_sub(load.tuples as usize);
            self.dealt += u64::from(load.tuples);
        }
        Ok(())
    }
}
