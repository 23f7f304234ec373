//! The journal of one thread at one home: writing it, and dropping the tasks that have ended.

use std::collections::VecDeque;

use sng_wire::journal::{Cut, Held, Named, ThreadStanding, stamp};

use super::entry::{Account, Entry, Event, Question};
use crate::tuple::Tuple;

/// How far back a repeated read is looked for, so that a polling loop takes no memory.
const POLLED_QUESTIONS: usize = 8;

/// How far back the tuple in hand is looked for.
const RECENT_ENTRIES: usize = 4096;

/// The kinds of names that are remembered. A put of any further kind counts as new each time.
const KINDS: usize = 16;

#[derive(Default)]
pub(super) struct Journal {
    pub(super) module: u32,
    /// A replacement need not fork again.
    pub(super) is_child: bool,
    /// Nothing is kept any more.
    pub(super) is_dropped: bool,
    /// A put of this attempt was taken for one of another name.
    pub(super) has_renamed: bool,
    /// This attempt's prologue, then its open task.
    pub(super) entries: Vec<Entry>,
    /// What earlier attempts did, and this one has yet to repeat.
    pub(super) pending: VecDeque<Entry>,
    /// The fetch that awaits its answer.
    pub(super) asking: Question,
    pub(super) takes: u64,
    cut: Cut,
    /// The place of the first task, once any attempt has ended one.
    pub(super) first_task: u64,
    /// The prologue's entries, and a filter of the questions that they found tuples for.
    prologue: (usize, u64),
    pub(super) effects: u64,
    /// The kinds of names that it has put: each is a space, and a name up to its first digit.
    kinds: Vec<Question>,
    /// The first put of the last new kind, unless its task has ended.
    novelty: Option<(u32, Box<[u8]>)>,
}

/// A mark or a stamp that tells of takes which were never made.
pub(crate) struct Garbled;

impl Journal {
    #[inline]
    pub(super) fn record(&mut self, question: Question, event: Event, account: &mut Account) {
        match &event {
            _ if self.is_dropped => return,
            Event::Took(_) => self.takes += 1,
            Event::Saw(seen) if self.has_seen_again(question, seen.as_ref()) => return,
            _ => {}
        }
        let entry = Entry::new(self.takes, question, event);
        self.effects += u64::from(entry.is_effect());
        account.charge(&entry);
        self.entries.push(entry);
    }

    fn has_seen_again(&mut self, question: Question, seen: Option<&Tuple>) -> bool {
        let takes = self.takes;
        let recent = self.entries.iter_mut().rev().take(POLLED_QUESTIONS);
        let mut gap = recent.take_while(|it| !it.is_effect() && it.place == takes);
        let same = gap.find(|it| it.question == question).filter(|it| it.has_seen(seen));
        same.map(|entry| entry.times = entry.times.saturating_add(1)).is_some()
    }

    /// Looks out for a put that is unlike the thread's results, and no end marker passed on.
    #[inline]
    pub(super) fn note_kind(&mut self, object: u32, name: &[u8], value: &[u8]) {
        let stem = name.split(u8::is_ascii_digit).next().unwrap_or(name);
        let kind = Question::of_name(object, stem);
        if self.kinds.contains(&kind) || value.is_empty() {
            return;
        }
        let is_echo = |entry: &Entry| {
            matches!(&entry.event, Event::Took(tuple) if entry.question.object == object
                && (tuple.value() == value || entry.question.is_wild() && tuple.name() == name))
        };
        if !self.entries.iter().rev().take(POLLED_QUESTIONS).any(is_echo) {
            if self.kinds.len() < KINDS {
                self.kinds.push(kind);
            }
            self.novelty = Some((object, name.into()));
        }
    }

    /// It is harmless to apply a request's stamp again before the request is carried out.
    #[inline]
    pub(super) fn stamp(&mut self, byte: u8, account: &mut Account) -> Result<(), Garbled> {
        let takes = self.takes;
        if byte.wrapping_sub(takes.to_le_bytes()[0]) & stamp::TAKES != 0 && !self.is_dropped {
            return Err(Garbled);
        }
        let open = match byte & !stamp::TAKES {
            stamp::LAST_OPENED => takes,
            stamp::NEXT_OPENS => takes.saturating_add(1),
            _ => self.cut.open,
        };
        self.mark(takes, Cut { open, ..self.cut }, account)
    }

    #[inline]
    pub(super) fn mark(
        &mut self,
        takes: u64,
        cut: Cut,
        account: &mut Account,
    ) -> Result<(), Garbled> {
        if self.is_dropped {
            return Ok(());
        }
        let is_sound = (self.takes..1 << 62).contains(&takes)
            && (cut == self.cut || (1..cut.open).contains(&cut.first) && cut.open <= takes + 1);
        if !is_sound {
            return Err(Garbled);
        }
        self.takes = takes;
        self.close(cut, account);
        Ok(())
    }

    /// Drops the tasks that have ended. What follows the get that ended them stays, even if it
    /// missed and so kept the place, which is why a cut is applied only once.
    #[inline]
    fn close(&mut self, cut: Cut, account: &mut Account) {
        if cut.open <= self.cut.open {
            return;
        }
        if cut.first != self.cut.first {
            self.find_prologue(cut.first, account);
        }
        (self.cut, self.novelty) = (cut, None);
        let (start, asked) = self.prologue;
        let (prologue, tasks) = self.entries.split_at_mut(start);
        let count = tasks.iter().take_while(|entry| entry.place < cut.open).count();
        for entry in &mut tasks[..count] {
            if asked & entry.question.bit() != 0 {
                refresh(prologue, entry);
            }
            account.refund(entry);
        }
        self.entries.drain(start..start + count);
    }

    #[cold]
    fn find_prologue(&mut self, first: u64, account: &mut Account) {
        // The polls for the first task go with it, or a replacement would miss as often again.
        let take = self.entries.iter().find(|it| it.place == first);
        if let Some(&Entry { question, event: Event::Took(_), .. }) = take {
            let is_poll = |it: &mut Entry| {
                it.place + 1 == first && it.has_seen(None) && it.question.is_like(question)
            };
            self.entries.extract_if(.., is_poll).for_each(|poll| account.refund(&poll));
        }
        let prologue = &self.entries[..self.entries.partition_point(|it| it.place < first)];
        let found = prologue.iter().filter(|it| matches!(it.event, Event::Took(_) | Event::Saw(_)));
        self.prologue = (prologue.len(), found.fold(0, |bits, it| bits | it.question.bit()));
        self.first_task = first;
    }

    /// Makes all that is kept pending, under the places that a replacement will give it.
    ///
    /// False if the last attempt went past a call that it should have repeated.
    pub(super) fn rewind(&mut self, cut: Cut, account: &mut Account) -> bool {
        self.close(cut, account);
        let Cut { first, open } = std::mem::take(&mut self.cut);
        let mut is_faithful = true;
        self.pending.retain(|entry| {
            let is_passed = entry.place + 1 < open;
            if is_passed {
                is_faithful &= !entry.is_effect();
                account.refund(entry);
            }
            !is_passed
        });
        self.entries.drain(..).rev().for_each(|entry| self.pending.push_front(entry));
        for entry in self.pending.iter_mut().filter(|entry| entry.place >= first) {
            entry.place = entry.place.saturating_sub(open - first);
        }
        (self.takes, self.prologue) = (0, (0, 0));
        is_faithful
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().chain(&self.pending)
    }

    pub(super) fn weight(&self) -> usize {
        self.all().map(Entry::weight).sum()
    }

    pub(super) fn discard(&mut self, account: &mut Account) {
        self.all().for_each(|entry| account.refund(entry));
        *self = Self { module: self.module, is_dropped: true, ..Self::default() };
    }

    /// `named` is given an object and a tuple's name.
    pub(super) fn standing(&self, named: impl Fn(u32, &[u8]) -> Named) -> ThreadStanding {
        let owed = || self.pending.iter().filter(|it| it.is_effect());
        let is_excused = self.is_child
            && self.entries.is_empty()
            && !owed().any(|entry| matches!(entry.event, Event::Took(_)));
        ThreadStanding {
            cut: self.cut,
            effects: self.effects,
            unreplayed: if is_excused { 0 } else { owed().count() as u64 },
            held: self.held(&named),
            farewell: self.novelty.as_ref().map(|(object, name)| named(*object, name)),
            is_waiting: false,
        }
    }

    fn held(&self, named: impl Fn(u32, &[u8]) -> Named) -> Option<Held> {
        let (mut put, mut best) = (hashbrown::HashSet::new(), None);
        for entry in self.all().rev().take(RECENT_ENTRIES) {
            let Entry { question, place, .. } = *entry;
            match &entry.event {
                Event::Put { .. } => _ = put.insert(question),
                Event::Took(tuple) => {
                    let is_back = put.contains(&Question::of_name(question.object, tuple.name()));
                    if !is_back && place >= self.first_task {
                        let (tuple, by_wildcard) =
                            (named(question.object, tuple.name()), question.is_wild());
                        let held = Held { by_wildcard, place, tuple };
                        if by_wildcard {
                            return Some(held);
                        }
                        best = best.or(Some(held));
                    }
                }
                Event::Saw(_) | Event::Cleared => {}
            }
        }
        best
    }
}

/// A fetch that comes before each task's get belongs to the prologue the first time. There it must
/// give a replacement what it found last.
#[cold]
fn refresh(prologue: &mut [Entry], later: &mut Entry) {
    let is_alike = |entry: &&mut Entry| {
        entry.question == later.question
            && matches!(
                (&entry.event, &later.event),
                (Event::Took(_), Event::Took(_)) | (Event::Saw(Some(_)), Event::Saw(Some(_)))
            )
    };
    if let Some(entry) = prologue.iter_mut().rfind(is_alike) {
        std::mem::swap(&mut entry.event, &mut later.event);
    }
}
