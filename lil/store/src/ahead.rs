//! A thread's calls on a space of another host, which it makes in that space's branch on its own.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use sng_shm::Word;
use sng_shm::waiting::Poll;
use sng_wire::control::Branch;
use sng_wire::journal::{Answer, Call, Entry, Question};
use sng_wire::limits::NAME_BYTES;
use sng_wire::link::SPACE_BYTES;

use crate::account::{Room, cost_of};
use crate::ask::Ask;
use crate::bookmark::Habit;
use crate::contents::Contents;
use crate::error::{Error, Result};
use crate::limits::LARGE_BYTES;
use crate::locked::{Locked, Value};
use crate::log::Attempt;
use crate::name::Name;
use crate::pattern::matches;
use crate::port::{Patience, Port};

/// What it cannot do, its thread asks of the home.
pub struct Ahead<'a> {
    /// Into the store that has the branch.
    pub port: &'a mut Port,
    /// The space's number at its home.
    pub space: u32,
    /// Its objects here.
    pub branch: Branch,
}

/// Pays for a put under the log's lock, and before it is made: a death in between must not leave the
/// host more credit than its home knows of. False if there is too little, or `put` says so.
#[inline(always)]
fn with_credit(credit: &Word, cost: u64, put: impl FnOnce() -> Result<bool>) -> Result<bool> {
    let before = credit.get();
    let Some(after) = before.checked_sub(cost) else { return Ok(false) };
    credit.set(after);
    let is_put = put();
    if !matches!(is_put, Ok(true)) {
        credit.set(before);
    }
    is_put
}

impl Ahead<'_> {
    #[inline(always)]
    fn habit(&mut self) -> Option<&mut Habit> {
        self.port.bookmarks.get_mut(self.branch.dealt as usize).map(|it| &mut it.habit)
    }

    #[inline(always)]
    fn note_put(&mut self, name: &[u8]) {
        if let Some(habit) = self.habit().filter(|it| it.is_trusted) {
            habit.is_trusted = !habit.pattern.as_ref().is_some_and(|it| matches(it, name));
        }
    }

    /// In a run that recovers, the thread's tape is its log, and needs no lock.
    #[inline(never)]
    fn put_on_tape(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        self.note_put(name);
        let Port { store, tape: Some(tape), .. } = self.port else { return Err(Error::Declined) };
        let (log, cost) = (store.object(self.branch.log)?, cost_of(name.len(), value.len()));
        let question = Question { call: Call::Put, object: self.space, text: name };
        store.memory.check()?;
        tape.write(store, &Entry { value, ..Entry::new(question, Answer::Done) })?;
        if log.credit.update(|it| it.checked_sub(cost).unwrap_or(it)) < cost {
            return Err(Error::Declined);
        }
        tape.confirm(store);
        // It pairs with the fence in `Outgoing::await_put`.
        Word::fence(SeqCst);
        if log.is_awaited.get() != 0 {
            log.is_awaited.set(0);
            store.memory.notify_daemon();
        }
        Ok(())
    }

    /// Gives the name that a put has in the log, unless it is too long for that.
    #[inline(always)]
    fn label<'b>(&mut self, name: &[u8], buffer: &'b mut [u8; NAME_BYTES]) -> Option<&'b [u8]> {
        self.note_put(name);
        let label = buffer.get_mut(..SPACE_BYTES + name.len())?;
        label[..SPACE_BYTES].copy_from_slice(&self.space.to_le_bytes());
        label[SPACE_BYTES..].copy_from_slice(name);
        Some(label)
    }

    /// Logs a small put, if there is nothing more to that. Otherwise it changes nothing.
    #[inline(always)]
    pub fn put_at_once(&mut self, name: &[u8], bytes: &[u8]) -> bool {
        let is_put = if self.port.tape.is_some() {
            self.put_on_tape(name, bytes).is_ok()
        } else {
            let mut buffer = [0; _];
            let label = self.label(name, &mut buffer).filter(|_| bytes.len() < LARGE_BYTES);
            label.is_some_and(|label| self.push(label, bytes) == Ok(true))
        };
        if is_put {
            self.port.has_put();
        }
        is_put
    }

    #[inline(always)]
    fn push(&self, label: &[u8], bytes: &[u8]) -> Result<bool> {
        let (store, cost) = (&*self.port.store, cost_of(label.len(), bytes.len()));
        store.memory.check()?;
        let log = store.object(self.branch.log)?;
        let Some(_guard) = log.lock.acquire_soon(&store.memory) else { return Ok(false) };
        if log.is_awaited.get() != 0 {
            return Ok(false);
        }
        with_credit(&log.credit, cost, || {
            Contents::open(store, self.branch.log, log)?.push(label, bytes)
        })
    }

    /// Logs any put. It is [declined](Error::Declined) unless its home is sure to have room.
    ///
    /// The caller first asks for [`Port::next_room`], which the home must then be told.
    pub fn put(&mut self, name: &[u8], bytes: &[u8]) -> Result<()> {
        if self.port.tape.is_some() {
            return self.put_on_tape(name, bytes);
        }
        let (mut buffer, mut draft) = ([0; _], None);
        let label = self.label(name, &mut buffer).ok_or(Error::Declined)?;
        let (credit, cost) =
            (&self.port.store.object(self.branch.log)?.credit, cost_of(label.len(), bytes.len()));
        if credit.get() < cost {
            return Err(Error::Declined);
        }
        let value = self.port.place_value(Value::Bytes(bytes), Room::Ordinary, &mut draft)?;
        let is_put = self.port.locked(self.branch.log, |log| {
            with_credit(credit, cost, || log.put(label, value, Room::Ordinary).map(|_| true))
        })?;
        is_put.then_some(()).ok_or(Error::Declined)
    }

    /// Like [`Port::take_at_once`], for a tuple that has been dealt.
    #[inline(always)]
    pub fn take_at_once(&mut self, pattern: &[u8], longest: usize) -> bool {
        self.port.tape.iter_mut().for_each(|tape| tape.space = self.space);
        self.habit().is_some_and(|it| it.is_trusted && it.is_fed)
            && self.port.take_at_once(self.branch.dealt, pattern, longest)
    }

    /// Gets the oldest tuple that has been dealt by this pattern, into [`Port::found`]. If the last get
    /// had one, it polls for more. False if the home must be asked.
    pub fn take(&mut self, pattern: &[u8], ask: Ask, patience: Patience) -> Result<bool> {
        let (store, dealt) = (self.port.store.clone(), self.branch.dealt);
        let sampler = store.sampler(dealt, self.port.module)?;
        let bookmark = self.port.bookmark(dealt)?;
        bookmark.stopwatch.asks(sampler);
        let (habit, mut poll) = (&mut bookmark.habit, None);
        let round_trip = habit.round_trip;
        let was_fed = std::mem::take(&mut habit.is_fed);
        if !habit.is_trusted || !habit.pattern.as_ref().is_some_and(|it| it.is(pattern)) {
            return Ok(false);
        }
        loop {
            match self.attempt(pattern, ask) {
                Ok(true) => break,
                Ok(false) if was_fed && !patience.is_over() => {}
                // A full tape is shipped ahead of the request.
                Ok(false) | Err(Error::Declined) => return Ok(false),
                Err(error) => return Err(store.memory.spread(error)),
            }
            let poll = poll.get_or_insert_with(|| {
                // The home deals more once it hears of the takes.
                store.memory.notify_daemon();
                Poll::for_round_trip(round_trip)
            });
            if !self.port.pause(poll) {
                return Ok(false);
            }
        }
        let since = poll.map(|it| it.since());
        self.port.waited_since = since;
        self.port.has_taken();
        let bookmark = self.port.bookmark(dealt)?;
        bookmark.stopwatch.took(sampler, 1, since);
        bookmark.habit.is_fed = true;
        Ok(true)
    }

    fn attempt(&mut self, pattern: &[u8], ask: Ask) -> Result<bool> {
        let (Port { store, bookmarks, found, tape, .. }, dealt) =
            (&mut *self.port, self.branch.dealt);
        store.memory.check()?;
        tape.iter_mut().for_each(|tape| tape.space = self.space);
        let bookmark = &mut bookmarks[dealt as usize];
        match bookmark.take(store, dealt, pattern, |len| ask.removes(len), (found, tape.as_mut())) {
            Attempt::Unsure => {}
            attempt => return Ok(attempt == Attempt::Took),
        }
        let (mut hand, mut finger) = (Locked::new(store, dealt)?, None);
        let is_found = hand.contents.object.is_dealt_by(pattern)
            && hand.fetch_and_point(b"*", ask, (found, tape.as_mut()), &mut finger)?;
        finger.into_iter().for_each(|it| bookmark.keep(pattern, it));
        Ok(is_found)
    }

    /// The home has taken so long to say that tuples were on their way. The thread could not take them
    /// meanwhile, so the next time it polls for about as long before it asks.
    pub fn asked_in_vain(&mut self, round_trip: Duration) {
        self.habit().into_iter().for_each(|it| it.round_trip = round_trip);
    }

    /// The thread is about to ask the home, which by its answer has all its puts. True if it asked
    /// for the same pattern the last time.
    pub fn asks_home(&mut self, pattern: &[u8]) -> Result<bool> {
        let bookmark = self.port.bookmark(self.branch.dealt)?;
        let is_repeat = bookmark.habit.pattern.as_ref().is_some_and(|it| it.is(pattern));
        if !is_repeat {
            bookmark.forget_fingers();
        }
        (bookmark.habit.pattern, bookmark.habit.is_trusted) = (Some(Name::new(pattern)), true);
        Ok(is_repeat)
    }
}
