//! The calls on one object that take its lock, and the serving of its waiters.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use sng_shm::{Word, futex};

use crate::account::{Room, cost_of};
use crate::ask::{Ask, Form};
use crate::chunks::{Extent, Place};
use crate::contents::{Body, Contents};
use crate::error::{Error, Result};
use crate::heap::is_owned;
use crate::layout::{Stage, Store};
use crate::limits::{LARGE_BYTES, PIPE_BYTES};
use crate::loan::{Draft, Found, Large, Loan};
use crate::lock::Guard;
use crate::log::{Finger, Kind, State};
use crate::memory::{DAEMON, low};
use crate::names::hash_of;
use crate::tape::Tape;
use crate::waiters::{IDLE, Queues, SERVED, WaiterId};
use crate::{repair, search};

/// What a put stores.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// These are copied under the lock, so a module gives only small values thus.
    Bytes(&'a [u8]),
    /// This is in the store already.
    Large(Large<'a>),
}

impl<'a> Value<'a> {
    /// Its bytes.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Bytes(bytes) | Self::Large(Large { bytes, .. }) => bytes,
        }
    }

    /// Its length.
    #[inline]
    #[allow(clippy::len_without_is_empty, reason = "nothing asks")]
    pub fn len(self) -> usize {
        self.bytes().len()
    }
}

/// An object, locked until this is dropped.
pub struct Locked<'a> {
    pub(crate) store: &'a Arc<Store>,
    pub(crate) contents: Contents<'a>,
    /// The threads to wake once the lock is free.
    sleepers: Vec<&'a Word>,
    has_news: bool,
    /// The object's lock and, in the daemon, the heap's.
    guards: [Option<Guard<'a>>; 2],
}

impl<'a> Locked<'a> {
    /// Waits for an object's lock. The daemon gets [`Error::Busy`] instead, and only here.
    #[inline]
    pub fn new(store: &'a Arc<Store>, number: u32) -> Result<Self> {
        let memory = &store.memory;
        memory.check()?;
        let guard = store.object(number)?.lock.acquire(memory)?;
        let heap = (memory.member == DAEMON).then(|| store.heap_lock().acquire_again(memory));
        Self::under(store, number, [Some(guard), heap.transpose()?])
    }

    #[inline]
    fn under(store: &'a Arc<Store>, number: u32, guards: [Option<Guard<'a>>; 2]) -> Result<Self> {
        let contents = Contents::open(store, number, store.object(number)?)?;
        Ok(Self { store, contents, sleepers: Vec::new(), has_news: false, guards })
    }

    /// Takes the lock from a holder that has died, and completes or undoes what that was doing.
    pub(crate) fn inherit(store: &'a Arc<Store>, number: u32) -> Result<Self> {
        let heap = store.heap_lock().acquire_again(&store.memory)?;
        let guard = store.object(number)?.lock.inherit(&store.memory);
        let mut locked = Self::under(store, number, [Some(guard), Some(heap)])?;
        let queues = locked.queues();
        repair::repair(&mut locked.contents, queues)?;
        locked.match_waiters()?;
        match locked.stage() {
            Stage::Open => Ok(locked),
            stage => locked.end(stage).map(|()| locked),
        }
    }

    #[inline]
    fn queues(&self) -> Queues<'a> {
        Queues { header: &self.contents.object.queues, table: self.store.waiters() }
    }

    /// Stores a tuple or, with no name, a message. True if it has replaced one.
    #[inline]
    pub fn put(&mut self, name: &[u8], value: Value<'_>, room: Room) -> Result<bool> {
        self.put_with_claim(name, value, room, 0)
    }

    /// The same. With a tape's claim it replaces nothing, since the entry could not say so.
    #[inline]
    pub(crate) fn put_with_claim(
        &mut self,
        name: &[u8],
        value: Value<'_>,
        room: Room,
        claim: u64,
    ) -> Result<bool> {
        let mut draft = None;
        let body = self.body(value, room, &mut draft)?;
        self.contents.prepare(name, body, room)?;
        let (contents, hash) = (&self.contents, hash_of(name));
        let same = contents.position_of(name, hash)?;
        same.map_or(Ok(()), |it| contents.check_is_here(it))?;
        if claim != 0 && same.is_some() {
            return Err(Error::Declined);
        }
        if contents.object.is_awaited.get() != 0 {
            contents.object.is_awaited.set(0);
            self.has_news = true;
        }
        let (place, counts) = (contents.write(name, body)?, &contents.object.counts);
        counts.came(body.len() as u64);
        if let Some(position) = same.filter(|&it| contents.log.entry(it).freeze()) {
            let old_len = contents.replace(position, place)?.into();
            counts.took(1, old_len);
            counts.dropped(old_len);
            return Ok(true);
        }
        let object = contents.object;
        object.stake(claim);
        let appended = match object.queues.count.get() {
            0 => contents.append(place, hash, contents.live()).map(drop),
            _ => self.offer(name, place, hash),
        };
        appended.map(|()| false).inspect_err(|_| object.claim.publish(0))
    }

    /// The same for one of many that need no room granted, most of which are small and new.
    #[inline(always)]
    pub fn put_granted(&mut self, name: &[u8], value: Value<'_>) -> Result<()> {
        match value {
            Value::Bytes(bytes)
                if bytes.len() < LARGE_BYTES
                    && self.contents.object.queues.count.get() == 0
                    && self.contents.push(name, bytes)? =>
            {
                Ok(())
            }
            _ => self.put(name, value, Room::Granted).map(drop),
        }
    }

    /// For a call that is no get, while a [guard](crate::Deck::set_guarded) alone keeps the fence up.
    pub fn overlook_fence(&mut self) {
        self.contents.overlooks_fence = true;
    }

    /// Has the next put bring the daemon news.
    pub fn await_put(&self) {
        self.contents.object.is_awaited.set(1);
    }

    #[inline]
    fn body<'v>(
        &self,
        value: Value<'v>,
        room: Room,
        draft: &mut Option<Draft>,
    ) -> Result<Body<'v>> {
        let bytes = match value {
            Value::Bytes(bytes) if bytes.len() < LARGE_BYTES => return Ok(Body::Bytes(bytes)),
            Value::Bytes(bytes) => bytes,
            // Its pages go with their tuple, so two cannot share them.
            Value::Large(large) if is_owned(self.store.runs().get(large.extent.page)?) => {
                large.bytes
            }
            Value::Large(large) => return Ok(Body::Large(large.extent)),
        };
        Ok(Body::Large(
            draft.insert(Draft::copy(self.store, bytes, room)?).value(bytes.len()).extent,
        ))
    }

    /// Appends a record that no getter can take before the waiters have had their turns.
    #[cold]
    fn offer(&mut self, name: &[u8], place: Place, hash: u32) -> Result<()> {
        let queues = self.queues();
        let mut next = queues.first(name, |_| true)?;
        let state = if next.is_some() { State::new(Kind::Frozen, 0) } else { self.contents.live() };
        let position = self.contents.append(place, hash, state)?;
        while let Some(id) = next {
            match self.serve(id, position) {
                Ok(false) => next = queues.first(name, |_| true)?,
                Ok(true) => break,
                Err(error) => return self.contents.remove(position, false).and(Err(error)),
            }
            if next.is_none() {
                self.contents.log.entry(position).set(self.contents.live());
            }
        }
        Ok(())
    }

    /// Answers a waiter with a frozen entry. True if it has taken that.
    fn serve(&mut self, id: WaiterId, position: u64) -> Result<bool> {
        let (waiter, entry) = (self.store.waiters().get(id)?, self.contents.log.entry(position));
        let (ask, place, memory) = (waiter.ask(), entry.place(), &self.store.memory);
        let value = place.value(memory)?;
        let (accepts, takes) = (ask.accepts(value.len as usize), ask.removes(value.len as usize));
        waiter.name.set(&place.name(memory)?);
        waiter.version.set(self.version(place, value)?);
        if accepts {
            // The pin is ours until the waiter knows of it, so that our death would not leak it.
            let heap = self.store.heap()?;
            let pin = heap.pin(value.page, memory.member)?;
            waiter.give_value(Some(pin), value);
            heap.pass(pin, low(waiter.member.get()))?;
        } else {
            waiter.give_value(None, value);
        }
        if takes {
            entry.set(State::new(Kind::Given, id.0.into()));
        } else if accepts {
            self.contents.object.counts.read(value.len.into());
        }
        self.release(id)?;
        takes.then(|| self.contents.remove(position, true)).transpose().map(|_| takes)
    }

    pub(crate) fn version(&self, place: Place, value: Extent) -> Result<u64> {
        Ok(if place.is_large() { self.store.runs().get(value.page)?.note.get() } else { 0 })
    }

    /// Ends a wait.
    fn release(&mut self, id: WaiterId) -> Result<()> {
        let queues = self.queues();
        let waiter = queues.table.get(id)?;
        let is_daemon = waiter.is_daemons();
        queues.remove(id, SERVED)?;
        if is_daemon {
            self.has_news = true;
            return queues.table.flag(id);
        }
        self.sleepers.push(&waiter.state);
        Ok(())
    }

    /// Serves those whose matches have come by another way than a put.
    fn match_waiters(&mut self) -> Result<()> {
        for (id, waiter) in self.queues().in_order(self.contents.number) {
            while !waiter.wants_room()
                && let Some(position) =
                    search::oldest(&mut self.contents, &waiter.pattern.get(), &mut None)?
                && self.contents.check_is_here(position).is_ok()
            {
                if self.contents.seize(position)? {
                    let has_taken = self.serve(id, position);
                    if self.contents.log.entry(position).state().kind() == Kind::Frozen {
                        self.contents.log.entry(position).set(self.contents.live());
                    }
                    has_taken?;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Gets or reads the oldest match. False if there is none.
    #[inline]
    pub fn fetch(&mut self, pattern: &[u8], ask: Ask, found: &mut Found) -> Result<bool> {
        self.fetch_and_point(pattern, ask, (found, None), &mut None)
    }

    /// The same, and sets `finger` if the pattern can be taken by with no lock.
    pub(crate) fn fetch_and_point(
        &mut self,
        pattern: &[u8],
        ask: Ask,
        (found, mut tape): (&mut Found, Option<&mut Tape>),
        finger: &mut Option<Finger>,
    ) -> Result<bool> {
        loop {
            let position = search::oldest(&mut self.contents, pattern, finger)?;
            if self.contents.may_have_dealt() {
                self.check_may_deliver(pattern, ask, position)?;
            }
            let Some(position) = position else { break };
            if self.deliver(position, (pattern, ask), found, tape.as_deref_mut())? {
                if self.contents.is_untidy() {
                    self.contents.tidy()?;
                }
                return Ok(true);
            }
        }
        found.loan = None;
        Ok(false)
    }

    /// Only a get of the dealt pattern may pass over dealt tuples, and only as far as the fence.
    #[cold]
    fn check_may_deliver(&self, pattern: &[u8], ask: Ask, position: Option<u64>) -> Result<()> {
        let object = self.contents.object;
        let is_open = position.is_some_and(|it| it < object.front.fence.get().wrapping_sub(1));
        if object.is_dealt_by(pattern) && !(ask.takes && is_open) {
            return Err(Error::Dealt);
        }
        position.map_or(Ok(()), |it| self.contents.check_is_here(it))
    }

    /// Gives a record's name and length, and returns where its value lies.
    pub(crate) fn describe(&self, place: Place, found: &mut Found) -> Result<Extent> {
        let (memory, value) = (&self.store.memory, place.value(&self.store.memory)?);
        found.describe(&place.name(memory)?, value.len, self.version(place, value)?);
        Ok(value)
    }

    /// Then gives that value.
    pub(crate) fn hand_over(&self, place: Place, value: Extent, found: &mut Found) -> Result<()> {
        if !place.is_large() {
            return found.copy(self.store, value);
        }
        let pin = self.store.heap()?.pin(value.page, self.store.member())?;
        found.loan = Some(Loan::new(self.store, pin, value)?);
        Ok(())
    }

    /// False if a getter was faster. A tape is given only what is removed.
    fn deliver(
        &self,
        position: u64,
        (pattern, ask): (&[u8], Ask),
        found: &mut Found,
        tape: Option<&mut Tape>,
    ) -> Result<bool> {
        let contents = &self.contents;
        let place = contents.log.entry(position).place();
        let value = self.describe(place, found)?;
        if !ask.accepts(found.len) {
            return Ok(true);
        }
        self.hand_over(place, value, found)?;
        if !ask.removes(found.len) && ask.form != Form::Part {
            contents.object.counts.read(value.len.into());
            return Ok(true);
        }
        if let Some(tape) = tape {
            return self.take_on_tape(position, (pattern, ask), found, tape);
        }
        if !contents.seize(position)? {
            return Ok(false);
        }
        if ask.removes(found.len) {
            contents.remove(position, true)?;
        } else {
            self.leave_rest(position, ask.limit, found)?;
        }
        Ok(true)
    }

    fn take_on_tape(
        &self,
        position: u64,
        (pattern, ask): (&[u8], Ask),
        found: &Found,
        tape: &mut Tape,
    ) -> Result<bool> {
        if !ask.removes(found.len) {
            return Err(Error::Declined);
        }
        let (store, contents) = (self.store, &self.contents);
        let claim =
            tape.write_take(store, (contents.number, pattern), (found.name(), found.value()))?;
        if !contents.seize(position)? {
            return Ok(false);
        }
        contents.log.entry(position).set(State::new(Kind::Taken, claim));
        tape.confirm(store);
        contents.remove(position, true).map(|()| true)
    }

    /// Cuts the first `count` bytes off a frozen message.
    fn leave_rest(&self, position: u64, count: u32, found: &Found) -> Result<()> {
        let contents = &self.contents;
        let rest = match found.loan.as_ref().map(|loan| loan.extent) {
            Some(Extent { page, skip, len }) => {
                Body::Large(Extent { page, skip: skip.wrapping_add(count), len: len - count })
            }
            None => Body::Bytes(&found.value()[count as usize..]),
        };
        let place = contents
            .write(&[], rest)
            .inspect_err(|_| contents.log.entry(position).set(contents.live()))?;
        contents.replace(position, place)?;
        contents.object.counts.took(0, count.into());
        Ok(())
    }

    /// The number of matches.
    pub fn count(&mut self, pattern: &[u8]) -> Result<u64> {
        search::count(&self.contents, pattern)
    }

    /// The number of waiting calls that match this name, and that `counts` says so of.
    pub fn waiters(&self, name: &[u8], counts: impl Fn(Ask) -> bool) -> Result<u64> {
        let mut count = 0;
        self.queues().first(name, |ask| {
            count += u64::from(counts(ask));
            false
        })?;
        Ok(count)
    }

    /// How much more memory would be in use after such a put.
    pub fn growth(&self, name: &[u8], len: usize) -> Result<u64> {
        let cost = cost_of(name.len(), len);
        let Some(position) = self.contents.position_of(name, hash_of(name))? else {
            return Ok(if self.waiters(name, |ask| ask.removes(len))? > 0 { 0 } else { cost });
        };
        let old = self.contents.log.entry(position).place().value(&self.store.memory)?;
        Ok(cost.saturating_sub(cost_of(name.len(), old.len as usize)))
    }

    /// Discards everything.
    pub fn clear(&mut self) -> Result<()> {
        self.contents.check_all_are_here()?;
        // Getters would otherwise see some go while others stay.
        for position in self.contents.used()? {
            self.contents.seize(position)?;
        }
        for position in self.contents.used()? {
            if self.contents.seize(position)? {
                self.contents.remove(position, false)?;
            }
        }
        self.contents.tidy()
    }

    /// Puts tuples that never reached their getter back at the front. One whose name has been put
    /// since then counts as replaced.
    pub fn restore(&mut self, tuples: &[(&[u8], Value<'_>)]) -> Result<()> {
        let (mut front, mut names) = (Vec::new(), std::collections::HashSet::new());
        let counts = &self.contents.object.counts;
        for &(name, value) in tuples.iter().rev() {
            let (mut draft, hash) = (None, hash_of(name));
            let body = self.body(value, Room::Granted, &mut draft)?;
            let is_latest = self.contents.object.is_pipe.get() != 0 || names.insert(name);
            if is_latest && self.contents.position_of(name, hash)?.is_none() {
                front.push((self.contents.write(name, body)?, hash));
                counts.gone.subtract(1);
                counts.bytes_gone.subtract(body.len() as u64);
            } else {
                counts.dropped(body.len() as u64);
            }
        }
        front.reverse();
        self.store.account().draw(&self.contents.object.ledger, 0, Room::Granted)?;
        self.contents.rebuild(&front, 0)?;
        self.match_waiters()
    }

    /// Queues a call of `module` that has just missed. [`Found::collect`] brings its answer.
    pub fn enlist(&mut self, pattern: &[u8], ask: Ask, module: u32) -> Result<WaiterId> {
        self.queue(Some(pattern), if ask.form == Form::Part { Ask::NOTICE } else { ask }, module)
    }

    /// Queues a pipe's writer until the pipe is not full, or not open.
    pub fn enlist_for_room(&mut self, module: u32) -> Result<WaiterId> {
        self.watch();
        self.queue(None, Ask::NOTICE, module)
    }

    fn queue(&self, pattern: Option<&[u8]>, ask: Ask, module: u32) -> Result<WaiterId> {
        let queues = self.queues();
        let id = queues.table.claim(self.store.member())?;
        queues.table.get(id)?.module.set(module.into());
        queues.enlist(id, self.contents.number, pattern, ask).map(|()| id)
    }

    /// Gives up a wait. False if it has been served, so that its answer must be collected.
    pub fn cancel(&mut self, id: WaiterId) -> Result<bool> {
        let queues = self.queues();
        let waits = queues.table.get(id)?.waits_at(self.contents.number);
        if waits {
            queues.remove(id, IDLE)?;
            queues.table.vacate(id)?;
        }
        Ok(waits)
    }

    /// Has every take from now on counted at once, for as long as somebody waits for room.
    pub(crate) fn watch(&self) {
        self.contents.object.front.is_watched.set(1);
        // It pairs with the getter's swap: either that sees the word, or our reaping sees the swap.
        Word::fence(SeqCst);
    }

    /// Whether a pipe holds so many bytes.
    #[inline]
    pub fn holds(&self, bytes: usize) -> Result<bool> {
        let holds = || self.contents.object.counts.weight() >= bytes as u64;
        Ok(holds() && self.contents.reap().map(|()| holds())?)
    }

    /// A pipe's stage.
    #[inline]
    pub fn stage(&self) -> Stage {
        self.contents.object.stage()
    }

    /// Moves a pipe on from [`Stage::Open`], which ends every wait.
    pub fn end(&mut self, stage: Stage) -> Result<()> {
        self.contents.object.stage.publish(stage as u64);
        if stage == Stage::Unread {
            self.clear()?;
        }
        let waiters = self.queues().in_order(self.contents.number);
        waiters.into_iter().try_for_each(|(id, _)| self.release(id))
    }

    /// Counts all takes, and shrinks a ring that is mostly empty and longer than `ring_bytes`.
    pub fn tidy(&mut self, ring_bytes: u64) -> Result<()> {
        self.contents.tidy()?;
        self.contents.shrink(ring_bytes)
    }

    /// The names of the oldest few tuples.
    pub(crate) fn names(&self, most: usize) -> Result<Vec<String>> {
        let name = |position: Result<u64>| {
            let name = self.contents.log.entry(position?).place().name(&self.store.memory)?;
            Ok(String::from_utf8_lossy(&name).into_owned())
        };
        search::scan(&self.contents, self.contents.used()?, b"*").take(most).map(name).collect()
    }

    /// Tells those who wait for room of any that there is.
    #[cold]
    fn relieve(&mut self) -> Result<()> {
        self.contents.tidy()?;
        let (account, object, queues) = (self.store.account(), self.contents.object, self.queues());
        let is_short = account.header.is_short.get() != 0;
        account.settle(&object.ledger, is_short);
        self.has_news |= is_short;
        while let Some(id) = queues.first_for_room()? {
            if self.stage() == Stage::Open && self.holds(PIPE_BYTES)? {
                return Ok(());
            }
            self.release(id)?;
        }
        object.front.is_watched.set(is_short.into());
        Ok(())
    }

    #[cold]
    fn wake(&mut self) {
        self.sleepers.drain(..).for_each(futex::wake);
        if self.has_news && self.store.member() != DAEMON {
            self.store.memory.notify_daemon();
        }
    }
}

impl Drop for Locked<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.contents.object.front.is_watched.get() != 0 && self.relieve() == Err(Error::Damaged)
        {
            self.store.memory.spread(Error::Damaged);
        }
        self.guards = [None, None];
        if self.has_news || !self.sleepers.is_empty() {
            self.wake();
        }
    }
}
