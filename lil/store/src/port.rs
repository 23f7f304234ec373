//! One thread's calls: a get that tries without the lock first, and waits that poll before they sleep.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sng_shm::futex;
use sng_shm::waiting::{Collecting, Crowding, Poll};
use sng_wire::journal::{Answer, Entry};
use sng_wire::net::POLL_MARK;

use crate::account::Room;
use crate::ask::{Ask, Form};
use crate::bookmark::Bookmark;
use crate::contents::Contents;
use crate::error::{Error, Result};
use crate::layout::{Stage, Store};
use crate::limits::{HEARTBEAT, LARGE_BYTES, PIPE_BYTES, RESERVED_PUTS};
use crate::loan::{Draft, Found};
use crate::locked::{Locked, Value};
use crate::log::Attempt;
use crate::memory::low;
use crate::tape::{self, Tape, Taping};
use crate::waiters::{WAITING, WaiterId};

/// How long a call may wait.
#[derive(Clone, Copy)]
pub enum Patience {
    /// Not at all.
    None,
    /// Until then.
    Until(Instant),
    /// Without end.
    Endless,
}

impl Patience {
    pub(crate) fn is_over(self) -> bool {
        match self {
            Self::None => true,
            Self::Until(deadline) => Instant::now() >= deadline,
            Self::Endless => false,
        }
    }
}

/// How a get or a read has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetched {
    /// [`Port::found`] has the match.
    Found,
    /// None came in time.
    Missed,
    /// The pipe's data has ended.
    Ended,
}

/// One thread's way into a store.
pub struct Port {
    pub(crate) store: Arc<Store>,
    pub(crate) module: u32,
    /// By object.
    pub(crate) bookmarks: Vec<Bookmark>,
    crowding: Crowding,
    /// How many more of its puts count as the results of a task.
    reserved_puts: u8,
    collecting: Option<Collecting>,
    /// With one, it [declines](Error::Declined) whatever that cannot hold, and any sleep for a match.
    pub(crate) tape: Option<Tape>,
    /// What the last get or read has found.
    pub found: Found,
    /// When the last call began to wait, if it did.
    pub waited_since: Option<Instant>,
}

impl Port {
    /// For a thread of this module.
    pub fn new(store: Arc<Store>, module: u32) -> Box<Self> {
        let (bookmarks, crowding, found) = Default::default();
        Box::new(Self {
            store,
            module,
            bookmarks,
            crowding,
            reserved_puts: 0,
            collecting: None,
            tape: None,
            found,
            waited_since: None,
        })
    }

    /// Has it journal its puts and fetches on the tape of this number, which the daemon has lent it.
    pub fn journal_on(&mut self, tape: u64, taping: Taping) -> Result<()> {
        self.tape = Some(Tape::new(&self.store, tape, taping)?);
        Ok(())
    }

    /// Its store.
    #[inline]
    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// Yields the processor in a wait of the caller's own. False if it is time to sleep.
    pub fn pause(&mut self, poll: &mut Poll) -> bool {
        self.crowding.pause(poll)
    }

    /// Makes calls under an object's lock.
    #[inline]
    pub fn locked<T>(
        &self,
        object: u32,
        call: impl FnOnce(&mut Locked<'_>) -> Result<T>,
    ) -> Result<T> {
        let result = Locked::new(&self.store, object).and_then(|mut locked| call(&mut locked));
        result.map_err(|error| self.store.memory.spread(error))
    }

    /// How much of the memory limit the next put may fill. Asking counts as making that put.
    #[inline]
    pub fn next_room(&mut self) -> Room {
        let room = if self.reserved_puts > 0 { Room::Reserve } else { Room::Ordinary };
        self.has_put();
        room
    }

    #[inline(always)]
    pub(crate) fn has_taken(&mut self) {
        self.reserved_puts = RESERVED_PUTS;
    }

    #[inline(always)]
    pub(crate) fn has_put(&mut self) {
        (self.reserved_puts, self.collecting) = (self.reserved_puts.saturating_sub(1), None);
    }

    /// Stores a small tuple or message, if nothing more is to be done about it than that: no lock to
    /// wait for, no waiter to serve, no room to find, no tuple to replace. Otherwise it changes nothing.
    #[inline(always)]
    pub fn put_at_once(&mut self, number: u32, name: &[u8], bytes: &[u8]) -> bool {
        let is_put = self.push(number, name, bytes);
        if is_put {
            self.has_put();
        }
        is_put
    }

    #[inline(always)]
    fn push(&mut self, number: u32, name: &[u8], bytes: &[u8]) -> bool {
        let pushed = match &mut self.tape {
            _ if bytes.len() >= LARGE_BYTES => Ok(false),
            None => push(&self.store, number, (name, bytes), None),
            Some(tape) => push_on_tape(&self.store, number, (name, bytes), tape),
        };
        pushed.map_err(|error| self.store.memory.spread(error)) == Ok(true)
    }

    /// Stores a tuple. True if it has replaced one.
    #[inline]
    pub fn put(&mut self, object: u32, name: &[u8], value: Value<'_>, room: Room) -> Result<bool> {
        if matches!(value, Value::Bytes(bytes) if self.push(object, name, bytes)) {
            return Ok(false);
        }
        if self.store.object(object)?.has_refusals.get() != 0 {
            return Err(Error::Declined);
        }
        let mut draft = None;
        let value = self.place_value(value, room, &mut draft)?;
        self.append(object, (name, value), |locked, claim| {
            locked.put_with_claim(name, value, room, claim)
        })
    }

    /// Makes a put under the lock. It is given any tape's claim, and must fail unless it has appended.
    #[inline]
    fn append<T>(
        &mut self,
        object: u32,
        (name, value): (&[u8], Value<'_>),
        put: impl FnOnce(&mut Locked<'_>, u64) -> Result<T>,
    ) -> Result<T> {
        let Self { store, tape: Some(tape), .. } = self else {
            return self.locked(object, |locked| put(locked, 0));
        };
        let result = tape.write_put(store, object, (name, value.bytes())).and_then(|claim| {
            let mut locked = Locked::new(store, object)?;
            tape.check(store)?;
            put(&mut locked, claim).inspect(|_| tape.confirm(store))
        });
        tape.ring_if_due(store);
        result.map_err(|error| store.memory.spread(error))
    }

    /// Copies a large value into the store, so that no lock is held meanwhile.
    #[inline]
    pub(crate) fn place_value<'a>(
        &self,
        value: Value<'a>,
        room: Room,
        draft: &'a mut Option<Draft>,
    ) -> Result<Value<'a>> {
        Ok(match value {
            Value::Bytes(bytes) if bytes.len() >= LARGE_BYTES => Value::Large(
                draft.insert(Draft::copy(&self.store, bytes, room)?).value(bytes.len()),
            ),
            _ => value,
        })
    }

    /// Adds a message to a pipe, and then waits while the pipe is full. If a signal ends that wait,
    /// the message has been sent all the same.
    #[inline]
    pub fn send(&mut self, object: u32, message: &[u8]) -> Result<()> {
        (self.waited_since, self.collecting) = (None, None);
        if self.push(object, &[], message) {
            return Ok(());
        }
        // A pipe bounds itself, except for the size of one message.
        let room = if message.len() > PIPE_BYTES { Room::Ordinary } else { Room::Granted };
        let mut draft = None;
        let value = self.place_value(Value::Bytes(message), room, &mut draft)?;
        let is_full = self.append(object, (&[], value), |pipe, claim| match pipe.stage() {
            Stage::Open => pipe
                .put_with_claim(&[], value, Room::Granted, claim)
                .and_then(|_| pipe.holds(PIPE_BYTES)),
            _ => Err(Error::Declined),
        })?;
        drop(draft);
        match is_full.then(|| self.await_room(object)) {
            // The next send waits instead. This one must not look as if it had failed.
            None | Some(Err(Error::Exhausted(_))) => Ok(()),
            Some(result) => result,
        }
    }

    #[cold]
    fn await_room(&mut self, object: u32) -> Result<()> {
        let mut poll = Poll::start();
        self.waited_since.get_or_insert(poll.since());
        // Writing on as soon as one message has gone would keep both ends on one cache line.
        while self.crowding.pause(&mut poll) {
            if !self.locked(object, |pipe| pipe.holds(PIPE_BYTES / 4 * 3))? {
                return Ok(());
            }
        }
        let id = self.locked(object, |pipe| pipe.enlist_for_room(self.module))?;
        self.sleep(object, id, Patience::Endless)?;
        self.collect(id)
    }

    /// Takes the oldest match into [`Self::found`], if that needs no lock and it is no longer than
    /// `longest`. Otherwise it changes nothing.
    #[inline(always)]
    pub fn take_at_once(&mut self, number: u32, pattern: &[u8], longest: usize) -> bool {
        let (Some(bookmark), Ok(sampler), Ok(())) = (
            self.bookmarks.get_mut(number as usize),
            self.store.sampler(number, self.module),
            self.store.memory.check(),
        ) else {
            return false;
        };
        bookmark.stopwatch.asks(sampler);
        let (store, found, suits) = (&self.store, &mut self.found, |len| len <= longest);
        let has_taken = Attempt::Took
            == match &mut self.tape {
                None => bookmark.take(store, number, pattern, suits, (found, None)),
                Some(tape) => {
                    take_on_tape(bookmark, store, (number, pattern, longest), found, tape)
                }
            };
        if has_taken {
            bookmark.stopwatch.took(sampler, 1, None);
            self.has_taken();
        }
        has_taken
    }

    #[inline]
    pub(crate) fn bookmark(&mut self, object: u32) -> Result<&mut Bookmark> {
        let at = object as usize;
        if at >= self.bookmarks.len() {
            self.store.object(object)?;
            self.bookmarks.resize_with(at + 1, Bookmark::default);
        }
        Ok(&mut self.bookmarks[at])
    }

    /// Gets or reads the oldest match, or a pipe's next message by the pattern `*`.
    #[inline]
    pub fn fetch(
        &mut self,
        object: u32,
        pattern: &[u8],
        ask: Ask,
        patience: Patience,
    ) -> Result<Fetched> {
        let at = object as usize;
        self.bookmark(object)?;
        if ask.takes || ask.form == Form::Notice {
            self.bookmarks[at].stopwatch.asks(self.store.sampler(object, self.module)?);
        }
        self.waited_since = None;
        let fetched = match self.attempt(object, pattern, ask, false) {
            Ok(Fetched::Missed) if !patience.is_over() => self.wait(object, pattern, ask, patience),
            Err(Error::Dealt) if ask.takes && !patience.is_over() => {
                self.wait(object, pattern, ask, patience)
            }
            fetched => fetched,
        }?;
        if self.tape.is_some() {
            self.note(object, (pattern, ask), fetched)?;
        }
        if fetched == Fetched::Found && ask.removes(self.found.len) {
            self.has_taken();
            let sampler = self.store.sampler(object, self.module)?;
            self.bookmarks[at].stopwatch.took(sampler, 1, self.waited_since);
        }
        Ok(fetched)
    }

    /// Journals a fetch, unless it has taken something and so is journaled already.
    #[inline(never)]
    fn note(&mut self, object: u32, (pattern, ask): (&[u8], Ask), fetched: Fetched) -> Result<()> {
        let Self { store, found, tape: Some(tape), .. } = self else { return Ok(()) };
        let (answer, name, value) = match fetched {
            _ if ask.form == Form::Notice => return Ok(()),
            Fetched::Found if ask.removes(found.len) => {
                tape.ring_if_due(store);
                return Ok(());
            }
            Fetched::Found if !ask.accepts(found.len) => return Err(Error::Declined),
            Fetched::Found => (Answer::Done, found.name(), found.value()),
            Fetched::Missed => (Answer::Missed, &[][..], &[][..]),
            Fetched::Ended => (Answer::Ended, &[][..], &[][..]),
        };
        let asked = Entry::new(tape::question(store, object, (pattern, ask.takes))?, answer);
        tape.write(store, &Entry { name, value, ..asked })?;
        tape.confirm(store);
        tape.ring_if_due(store);
        Ok(())
    }

    /// One look. If it `is_repeat` of one that missed, the lock is taken only if something has come.
    #[inline]
    fn attempt(
        &mut self,
        number: u32,
        pattern: &[u8],
        ask: Ask,
        is_repeat: bool,
    ) -> Result<Fetched> {
        let Self { store, bookmarks, found, tape, .. } = self;
        store.memory.check()?;
        let (object, bookmark) = (store.object(number)?, &mut bookmarks[number as usize]);
        // A pipe's last message comes before its end, so the end is looked at first.
        let stage = object.stage();
        let (suits, receivers) = (|len| ask.removes(len), (&mut *found, tape.as_mut()));
        let attempt = ask.takes.then(|| bookmark.take(store, number, pattern, suits, receivers));
        match attempt.unwrap_or(Attempt::Unsure) {
            Attempt::Took => Ok(Fetched::Found),
            Attempt::Missed => stage.after_miss(),
            Attempt::Fenced => Err(Error::Dealt),
            Attempt::Unsure if tape.as_ref().is_some_and(|it| it.check(store).is_err()) => {
                Err(Error::Declined)
            }
            Attempt::Unsure
                if is_repeat && object.tail.get() == bookmark.missed_at && stage == Stage::Open =>
            {
                Ok(Fetched::Missed)
            }
            Attempt::Unsure => Ok(self.attempt_locked(number, pattern, ask, false)?.0),
        }
    }

    /// The same under the lock. After a miss it `enlists`, if asked to.
    #[inline(never)]
    fn attempt_locked(
        &mut self,
        number: u32,
        pattern: &[u8],
        ask: Ask,
        enlists: bool,
    ) -> Result<(Fetched, Option<WaiterId>)> {
        let Self { store, bookmarks, found, module, tape, .. } = self;
        let (bookmark, mut finger) = (&mut bookmarks[number as usize], None);
        let mut attempt = || {
            let mut locked = Locked::new(store, number)?;
            if locked.fetch_and_point(pattern, ask, (found, tape.as_mut()), &mut finger)? {
                return Ok((Fetched::Found, None));
            }
            bookmark.missed_at = store.object(number)?.tail.get();
            let fetched = locked.stage().after_miss()?;
            let id = (enlists && fetched == Fetched::Missed)
                .then(|| locked.enlist(pattern, ask, *module));
            Ok((fetched, id.transpose()?))
        };
        let result = attempt().map_err(|error| store.memory.spread(error));
        finger.filter(|_| ask.takes).into_iter().for_each(|it| bookmark.keep(pattern, it));
        result
    }

    #[inline(never)]
    fn wait(
        &mut self,
        object: u32,
        pattern: &[u8],
        ask: Ask,
        patience: Patience,
    ) -> Result<Fetched> {
        let mut poll = if self.collecting.is_none() { Poll::for_answer() } else { Poll::start() };
        self.waited_since = Some(poll.since());
        if self.collecting.get_or_insert(Collecting::begin(&poll)).give_way(&mut poll) {
            std::thread::sleep(Duration::from_micros(1));
        }
        while self.bookmarks[object as usize].pause(pattern, &mut self.crowding, &mut poll) {
            match self.attempt(object, pattern, ask, true) {
                Ok(Fetched::Missed) if !patience.is_over() => {}
                // The daemon moves the fence, if it can. If not, it is asked.
                Err(Error::Dealt) => {
                    self.store.memory.notify_daemon();
                    if !poll.pause() {
                        return Err(Error::Dealt);
                    }
                }
                fetched => return fetched,
            }
        }
        let nap = self.collecting.as_mut().and_then(|it| it.nap(&self.crowding, &poll));
        if let Some(nap) = nap.filter(|_| ask.takes && matches!(patience, Patience::Endless)) {
            std::thread::sleep(nap);
        }
        // The daemon journals what it gives a sleeper in the same step.
        if self.tape.is_some() {
            let fetched = self.attempt(object, pattern, ask, true)?;
            return Some(fetched).filter(|&it| it != Fetched::Missed).ok_or(Error::Declined);
        }
        loop {
            // A signal may have come during the polling, or just as a notice did.
            if self.store.memory.process.is_interrupted() {
                return Err(Error::Interrupted);
            }
            let id = match self.attempt_locked(object, pattern, ask, true)? {
                (_, Some(id)) => id,
                (fetched, None) => return Ok(fetched),
            };
            if !self.sleep(object, id, patience)? {
                return Ok(Fetched::Missed);
            }
            // A pipe's reader of parts is only told that there is a message, and any waiter of an end.
            let is_answer = self.store.waiters().get(id)?.is_answered();
            self.collect(id)?;
            if is_answer && ask.form != Form::Part {
                return Ok(Fetched::Found);
            }
        }
    }

    /// Sleeps until a waiter is served. False if the time is up first.
    fn sleep(&self, object: u32, id: WaiterId, patience: Patience) -> Result<bool> {
        let (memory, state) = (&self.store.memory, &self.store.waiters().get(id)?.state);
        let mut is_interrupted = false;
        while state.acquire() == WAITING {
            memory.check()?;
            if is_interrupted || patience.is_over() {
                if self.locked(object, |locked| locked.cancel(id))? {
                    return if is_interrupted { Err(Error::Interrupted) } else { Ok(false) };
                }
                break;
            }
            // The mark tells the deadlock check that only another module can end the wait.
            let (time, mark) = match patience {
                Patience::Until(end) => (end.saturating_duration_since(Instant::now()), 0),
                _ => (HEARTBEAT, POLL_MARK),
            };
            futex::sleep(state, low(WAITING), time.min(HEARTBEAT), mark);
            // Also after a heartbeat, since a signal may have come just before the sleep.
            is_interrupted = state.get() == WAITING && memory.process.is_interrupted();
            // A handler may have forked.
            if memory.process.is_inherited() {
                return Err(Error::Abandoned);
            }
        }
        Ok(true)
    }

    fn collect(&mut self, id: WaiterId) -> Result<()> {
        self.found.collect(&self.store, id).map_err(|error| self.store.memory.spread(error))
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.tape.iter().for_each(|tape| tape.finish(&self.store));
    }
}

/// Apart, like the next, so that calls with no tape stay short.
#[inline(never)]
fn take_on_tape(
    bookmark: &mut Bookmark,
    store: &Arc<Store>,
    (number, pattern, longest): (u32, &[u8], usize),
    found: &mut Found,
    tape: &mut Tape,
) -> Attempt {
    let attempt = bookmark.take(store, number, pattern, |len| len <= longest, (found, Some(tape)));
    tape.ring_if_due(store);
    attempt
}

#[inline(never)]
fn push_on_tape(
    store: &Store,
    number: u32,
    tuple: (&[u8], &[u8]),
    tape: &mut Tape,
) -> Result<bool> {
    let claim = tape.write_put(store, number, tuple)?;
    let is_put = push(store, number, tuple, Some((tape, claim)));
    tape.ring_if_due(store);
    is_put
}

#[inline(always)]
fn push(
    store: &Store,
    number: u32,
    (name, bytes): (&[u8], &[u8]),
    tape: Option<(&mut Tape, u64)>,
) -> Result<bool> {
    store.memory.check()?;
    let object = store.object(number)?;
    let Some(_guard) = object.lock.acquire_soon(&store.memory) else { return Ok(false) };
    let concerns = object.queues.count.get()
        | object.front.is_watched.get()
        | object.has_refusals.get()
        | object.is_awaited.get();
    let fits = object.is_pipe.get() == 0
        || object.stage() == Stage::Open
            && object.counts.weight() < (PIPE_BYTES - 2 * LARGE_BYTES) as u64;
    if concerns != 0 || !fits {
        return Ok(false);
    }
    let contents = Contents::open(store, number, object)?;
    let Some((tape, claim)) = tape else { return contents.push(name, bytes) };
    tape.check(store)?;
    object.stake(claim);
    let is_put = contents.push(name, bytes);
    if is_put == Ok(true) {
        tape.confirm(store)
    } else {
        object.claim.publish(0)
    }
    is_put
}

impl Stage {
    #[inline]
    fn after_miss(self) -> Result<Fetched> {
        match self {
            Self::Open => Ok(Fetched::Missed),
            Self::Closed => Ok(Fetched::Ended),
            Self::Unread => Err(Error::Declined),
        }
    }
}
