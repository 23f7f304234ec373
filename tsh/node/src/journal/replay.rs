//! Answers a replacement from its journal, and notices where it departs from that.

use super::entry::{Account, Entry, Event, Question};
use super::thread::Journal;

/// How far ahead a read is looked for. One that is not found is taken to be new.
const READS_AHEAD: usize = 64;

/// A call that a journal may answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    /// It leaves a tuple that is longer than `room`.
    Fetch {
        room: usize,
    },
    Put,
    Clear,
}

/// What is to be done with a call.
pub(crate) enum Replay {
    /// Carry it out.
    Live,
    /// Answer it thus, and change nothing. A tuple is journaled again as it is sent.
    Again(Event),
    /// The dead worker did this in that object instead, or else something at another home.
    Departs(Option<(u32, Event)>),
}

impl Journal {
    #[inline]
    pub(super) fn is_replaying(&self) -> bool {
        !self.pending.is_empty()
    }

    /// A put that has changed its name is accepted if it may be in the prologue, and `renamed` is
    /// given for the old name.
    pub(super) fn replay(
        &mut self,
        call: Call,
        question: Question,
        renamed: Option<&mut Vec<Question>>,
        account: &mut Account,
    ) -> Replay {
        self.skip_reads(self.takes, account);
        let is_fetch = matches!(call, Call::Fetch { .. });
        // A get that waits may also have timed out, or found its tuple too large.
        if is_fetch && let Some(event) = self.see_again(question, account) {
            return Replay::Again(event);
        }
        if is_fetch && !(question.takes() && question.waits()) {
            let next = || self.pending.iter().find(|it| it.is_effect());
            if !question.takes() || next().is_none() {
                return Replay::Live;
            }
            // A poll may be repeated more often than before.
            let has_missed = |it: &Entry| it.question == question && it.has_seen(None);
            if next().is_some_and(|it| !it.question.is_like(question))
                && self.entries.iter().rev().take(READS_AHEAD).any(has_missed)
            {
                return Replay::Again(Event::Saw(None));
            }
        }
        self.skip_reads(self.takes + 1, account);
        // Its predecessor may have enlarged its buffer in a task that is finished.
        if let Call::Fetch { room } = call
            && let Some(next) = self.pending.front()
            && let Event::Took(tuple) = &next.event
            && next.question.is_like(question)
            && tuple.value().len() > room
        {
            return Replay::Again(Event::Saw(Some(tuple.clone())));
        }
        let Some(next) = self.pending.front() else { return Replay::Live };
        let is_here = next.place == self.takes + u64::from(is_fetch);
        let is_same = next.question.is_like(question);
        let is_faithful = match (call, &next.event, renamed) {
            _ if !is_here => false,
            (Call::Put, Event::Put { .. }, Some(renamed))
                if !is_same
                    && next.question.object == question.object
                    && (self.first_task == 0 || next.place < self.first_task) =>
            {
                renamed.push(next.question);
                true
            }
            (Call::Fetch { .. }, Event::Took(_), _)
            | (Call::Put, Event::Put { .. }, _)
            | (Call::Clear, Event::Cleared, _) => is_same,
            _ => false,
        };
        let is_next = next.place <= self.takes + u64::from(matches!(next.event, Event::Took(_)));
        let instead = is_next.then(|| (next.question.object, next.event.clone()));
        match self.pending.pop_front_if(|_| is_faithful) {
            Some(entry) => self.repeat(entry, account),
            None => Replay::Departs(instead),
        }
    }

    fn repeat(&mut self, entry: Entry, account: &mut Account) -> Replay {
        if let Event::Took(_) = entry.event {
            account.refund(&entry);
            self.effects -= 1;
            return Replay::Again(entry.event);
        }
        let event = entry.event.clone();
        self.entries.push(entry);
        Replay::Again(event)
    }

    /// Drops the reads that come next, of places before `place`.
    fn skip_reads(&mut self, place: u64, account: &mut Account) {
        while let Some(read) = self.pending.pop_front_if(|it| !it.is_effect() && it.place < place) {
            account.refund(&read);
        }
    }

    /// Between two effects, each question has its own answers in their order.
    fn see_again(&mut self, question: Question, account: &mut Account) -> Option<Event> {
        let ahead = self.pending.iter().take(READS_AHEAD);
        let mut gap = ahead.take_while(|it| !it.is_effect() && it.place == self.takes);
        let at = gap.position(|it| it.question == question)?;
        if self.pending[at].times > 1 {
            self.pending[at].times -= 1;
            return Some(self.pending[at].event.clone());
        }
        self.pending.remove(at).inspect(|read| account.refund(read)).map(|read| read.event)
    }
}
