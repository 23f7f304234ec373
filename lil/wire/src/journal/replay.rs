//! Answers a replacement's calls from its journal, and notices where it departs from that.
//!
//! Effects must come in their order. Between two of them, each question has its own answers in their
//! order, and may be asked more or less often than before.

use std::collections::VecDeque;

use super::enlisting::Enlisted;
use super::entry::{Answer, Call, Entry, Garbled, Question};
use crate::tasks::{Key, hash};

/// How far ahead a read is looked for. One that is not found is taken to be new.
const READS_AHEAD: usize = 64;

/// The polls that are remembered, and the patterns and new names of a prologue.
const REMEMBERED: usize = 64;

/// A replacement's call.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    /// What it asks.
    pub question: Question<'a>,
    /// It leaves a tuple that is longer than this.
    pub room: usize,
    /// It does not wait without end.
    pub may_miss: bool,
    /// The [`checksum`](super::checksum) of what it writes, if that is compared.
    pub checksum: Option<u32>,
}

impl<'a> Asked<'a> {
    /// One that takes any answer.
    #[inline]
    pub fn new(question: Question<'a>) -> Self {
        Self { question, room: usize::MAX, may_miss: true, checksum: None }
    }

    #[inline]
    fn has_seen(&self, entry: &Entry<'_>) -> bool {
        entry.question == self.question
            && match entry.answer {
                Answer::Missed => self.may_miss,
                Answer::TooLarge => entry
                    .value
                    .try_into()
                    .is_ok_and(|it| u32::from_le_bytes(it) as usize > self.room),
                _ => true,
            }
    }
}

/// What is to be done with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// [Feed](Replay::feed) it the journal from this position on, and ask again.
    Feed(u64),
    /// Carry it out.
    Live,
    /// Answer it as [`Replay::entry`] says, and change nothing.
    Again,
    /// It is a poll that is repeated more often than before, and misses.
    Miss,
    /// The predecessor made the call of [`Replay::entry`] instead.
    Departs,
    /// It made this very call, with another value.
    Differs,
    /// This put, or an earlier one, has another name than the predecessor's, in what is no prologue.
    Renamed,
}

/// A worker's first puts may have names that hold its process id, say.
#[derive(Default)]
struct Prologue {
    end: u64,
    /// The patterns that it has taken by. The prologue is over once one comes again.
    patterns: Vec<Key>,
    /// The old names, each with the number of those patterns at the time.
    renamed: Vec<(u64, usize)>,
}

/// One thread's way through its journal.
pub struct Replay {
    /// The journal from `base` on.
    bytes: Vec<u8>,
    base: u64,
    /// Where the first entry begins that has not been looked at.
    next: u64,
    end: u64,
    effects_end: u64,
    /// The entries since the last effect that have answers left, and how many more than one.
    gap: VecDeque<(u64, u32)>,
    /// The last gap, as it was when the thread went past the journal's end.
    unused: VecDeque<(u64, u32)>,
    last: u64,
    missed: VecDeque<u64>,
    prologue: Prologue,
}

fn digest(question: &Question<'_>) -> u64 {
    hash(question.text) ^ u64::from(question.object)
}

impl Replay {
    /// For the journal that the home has described.
    pub fn new(enlisted: &Enlisted) -> Self {
        let (bytes, base, next, gap, unused, last, missed) = Default::default();
        let (end, effects_end) = (enlisted.end.get(), enlisted.effects_end.get());
        let prologue = Prologue { end: enlisted.prologue_end.get(), ..Prologue::default() };
        Self { bytes, base, next, end, effects_end, gap, unused, last, missed, prologue }
    }

    /// Whether nothing is left to answer with.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.next == self.end && self.gap.is_empty()
    }

    /// The bytes up to the end of the last effect that have yet to be repeated.
    #[inline]
    pub fn owed(&self) -> u64 {
        self.effects_end.saturating_sub(self.next)
    }

    /// The body of the request that tells the home how far it has got. Once it is over, that lists
    /// the answers that were not used, which a later replacement must not be given either.
    pub fn progress(&self) -> Vec<u8> {
        if !self.is_over() {
            return self.owed().to_le_bytes().into();
        }
        let listed =
            |&(at, more): &(u64, u32)| [&at.to_le_bytes()[..], &more.to_le_bytes()].concat();
        self.unused.iter().flat_map(listed).collect()
    }

    /// Room for the next `len` bytes of the journal, which the caller must fill.
    pub fn feed(&mut self, len: usize) -> &mut [u8] {
        let keep = self.gap.front().map_or(self.next, |it| it.0);
        self.bytes.drain(..self.index(keep));
        self.base = keep;
        let start = self.bytes.len();
        self.bytes.resize(start + len, 0);
        &mut self.bytes[start..]
    }

    #[inline]
    #[allow(clippy::cast_possible_truncation, reason = "the position is within the buffer")]
    fn index(&self, position: u64) -> usize {
        (position - self.base) as usize
    }

    #[inline]
    fn entry_at(&self, position: u64) -> Result<Option<Entry<'_>>, Garbled> {
        Entry::parse(self.bytes.get(self.index(position)..).ok_or(Garbled)?)
    }

    /// The entry that the last step speaks of.
    #[inline]
    pub fn entry(&self) -> Result<Entry<'_>, Garbled> {
        self.entry_at(self.last)?.ok_or(Garbled)
    }

    fn hunger(&self) -> Result<Step, Garbled> {
        let fed = self.base + self.bytes.len() as u64;
        if fed < self.end { Ok(Step::Feed(fed)) } else { Err(Garbled) }
    }

    /// After a restore: [`Step::Again`] if a commit follows, and otherwise [`Step::Live`].
    pub fn take_commit(&mut self) -> Result<Step, Garbled> {
        if self.next == self.end {
            return Ok(Step::Live);
        }
        let Some(entry) = self.entry_at(self.next)? else { return self.hunger() };
        if entry.question.call != Call::Commit {
            return Ok(Step::Live);
        }
        (self.last, self.next) = (self.next, self.next + entry.size() as u64);
        Ok(Step::Again)
    }

    /// Leaves out the last reads, if no effect is left. It answers nothing.
    pub fn end_if_repeated(&mut self) -> Step {
        if self.owed() == 0 {
            self.next = self.end;
            self.gap.clear();
        }
        Step::Live
    }

    /// Decides about the thread's next call.
    #[inline]
    pub fn answer(&mut self, asked: &Asked<'_>) -> Result<Step, Garbled> {
        for at in 0..self.gap.len() {
            if self.entry_at(self.gap[at].0)?.is_some_and(|it| asked.has_seen(&it)) {
                return self.see(at);
            }
        }
        while self.next < self.end {
            let Some(entry) = self.entry_at(self.next)? else { return self.hunger() };
            if entry.is_effect() {
                return self.repeat(asked);
            }
            let (size, times, is_it) = (entry.size() as u64, entry.detail, asked.has_seen(&entry));
            if self.gap.len() == READS_AHEAD {
                if !is_it && !asked.question.call.may_change() {
                    return Ok(Step::Live);
                }
                self.gap.pop_front();
            }
            self.gap.push_back((self.next, times));
            self.next += size;
            if is_it {
                return self.see(self.gap.len() - 1);
            }
        }
        self.unused = std::mem::take(&mut self.gap);
        if self.next == self.end { Ok(Step::Live) } else { Err(Garbled) }
    }

    fn see(&mut self, at: usize) -> Result<Step, Garbled> {
        let (position, more) = &mut self.gap[at];
        self.last = *position;
        match more.checked_sub(1) {
            Some(fewer) => *more = fewer,
            None => _ = self.gap.remove(at),
        }
        let entry = self.entry()?;
        let poll = (entry.answer == Answer::Missed).then(|| digest(&entry.question));
        if let Some(poll) = poll.filter(|it| !self.missed.contains(it)) {
            self.missed.truncate(REMEMBERED - 1);
            self.missed.push_front(poll);
        }
        Ok(Step::Again)
    }

    /// The next entry is an effect.
    #[inline]
    fn repeat(&mut self, asked: &Asked<'_>) -> Result<Step, Garbled> {
        self.last = self.next;
        let (entry, question) = (self.entry()?, &asked.question);
        let size = entry.size() as u64;
        if entry.question != *question {
            let is_renamed = question.call == Call::Put
                && Question { text: question.text, ..entry.question } == *question
                && self.next < self.prologue.end
                && self.prologue.renamed.len() < REMEMBERED;
            if !is_renamed {
                return Ok(self.stray(asked));
            }
            let old = (digest(&entry.question), self.prologue.patterns.len());
            self.prologue.renamed.push(old);
        } else if asked.checksum.is_some_and(|it| it != entry.detail) {
            return Ok(Step::Differs);
        } else if entry.value.len() > asked.room {
            // Its predecessor may have enlarged its buffer in a task that is left out.
            return Ok(if question.call == Call::Get { Step::Again } else { Step::Departs });
        }
        if self.prologue.end > 0 && !self.prologue.allows(question) {
            return Ok(Step::Renamed);
        }
        self.next += size;
        self.gap.clear();
        Ok(Step::Again)
    }

    /// For a call that is not the next effect.
    #[cold]
    fn stray(&self, asked: &Asked<'_>) -> Step {
        match asked.question.call {
            call if !call.may_change() => Step::Live,
            Call::Get | Call::Receive
                if asked.may_miss && self.missed.contains(&digest(&asked.question)) =>
            {
                Step::Miss
            }
            _ => Step::Departs,
        }
    }
}

impl Prologue {
    /// Takes note of an effect. False if that shows a new name to have been a result's.
    #[inline(never)]
    fn allows(&mut self, question: &Question<'_>) -> bool {
        match question.call {
            // Then the names were not changed but reordered, and a result has been dropped.
            Call::Put => !self.renamed.iter().any(|it| it.0 == digest(question)),
            Call::Get | Call::Receive => {
                let key = Key::new(question.object.to_le_bytes()[0], question.text);
                let Some(at) = self.patterns.iter().position(|&it| it == key) else {
                    self.patterns.extend((self.patterns.len() < REMEMBERED).then_some(key));
                    return true;
                };
                self.end = u64::from(!self.renamed.is_empty());
                self.renamed.iter().all(|&(_, patterns)| patterns <= at)
            }
            _ => true,
        }
    }
}
