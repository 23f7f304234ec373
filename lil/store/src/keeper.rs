//! The daemon's care of a store: making it, admitting processes, clearing up after their deaths,
//! and reading its counts. Whatever fails here with [`Error::Busy`] can be tried again.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use sng_shm::futex::{self, Lifeline};
use sng_shm::{Region, Word};
use sng_wire::control::{ObjectStatus, Times, Wait, Waiting};

use crate::contents::Contents;
use crate::error::{Error, Result, ensure};
use crate::layout::Store;
use crate::limits::{MEMBERS, MEMORY_BYTES, NAMES_REPORTED, OBJECTS_NAMED, TIMED_OBJECTS};
use crate::loan::{Found, return_loans};
use crate::lock::Lock;
use crate::locked::{Locked, Value};
use crate::memory::{DAEMON, Process, Vitals, low, nth};
use crate::waiters::{IDLE, SERVED, WAITING, WaiterId};

/// What a process's list of mappings calls the region.
const NAME: &std::ffi::CStr = c"sng-store";

/// A ring that is no longer than this stays as it is when its object has emptied.
const IDLE_RING_BYTES: u64 = 1 << 20;

struct Daemon;

impl Process for Daemon {}

/// It stays on the thread that made it, whose end the members take for the daemon's.
pub struct Keeper {
    store: Arc<Store>,
    /// Missing if the host allows no memory that can be passed on.
    descriptor: Option<OwnedFd>,
    _lifeline: Option<Lifeline>,
    /// The module of each member.
    members: BTreeMap<u32, u32>,
    next_member: u32,
    /// Members that have not been cleared up after.
    dead: Vec<u32>,
    /// How many objects know that puts are waiting for room.
    watched: u32,
    /// How often the daemon has gone to sleep.
    sleeps: Cell<u64>,
}

impl Keeper {
    /// A store with one object for each of `are_pipes`, and so many tapes.
    pub fn new(are_pipes: &[bool], tapes: u64, memory_limit: u64) -> io::Result<Self> {
        let objects = u32::try_from(are_pipes.len()).map_err(io::Error::other)?;
        let len = usize::try_from(Store::region_bytes(objects, tapes, memory_limit))
            .map_err(io::Error::other)?;
        let (region, descriptor) = match Region::create(NAME, len) {
            Ok((region, descriptor)) => (Arc::new(region), Some(descriptor)),
            Err(_) => (Arc::new(Region::anonymous(len)?), None),
        };
        region.at::<Vitals>(0).inspect(|vitals| {
            vitals.objects.set(objects.into());
            vitals.tapes.set(tapes);
            vitals.memory_limit.set(memory_limit.min(MEMORY_BYTES));
        });
        let _lifeline = Lifeline::hold(region.clone(), 0);
        let store = Store::join(region, DAEMON, Box::new(Daemon)).map_err(io::Error::other)?;
        format(&store, are_pipes).map_err(io::Error::other)?;
        let (members, dead, watched, sleeps) = Default::default();
        Ok(Self {
            store,
            descriptor,
            _lifeline,
            members,
            next_member: DAEMON,
            dead,
            watched,
            sleeps,
        })
    }

    /// The daemon's own view.
    #[inline]
    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// A number for a process of `module`, and the region's descriptor, unless there is none to give.
    pub fn admit(&mut self, module: u32) -> Option<(u32, OwnedFd)> {
        let descriptor = self.descriptor.as_ref()?.try_clone().ok()?;
        let mut numbers = (self.next_member + 1..MEMBERS).chain(DAEMON + 1..=self.next_member);
        self.next_member = numbers.find(|it| !self.members.contains_key(it))?;
        self.members.insert(self.next_member, module);
        Some((self.next_member, descriptor))
    }

    /// The module of a member that lives.
    pub fn module_of(&self, member: u32) -> Option<u32> {
        self.members.get(&member).copied().filter(|_| !self.dead.contains(&member))
    }

    /// A member's process has ended. [`Self::clear_up`] must follow.
    pub fn dismiss(&mut self, member: u32) {
        let word = nth(&self.store.memory.vitals.members, member);
        word.into_iter().for_each(|word| word.add(1));
        self.dead.push(member);
    }

    /// Whether every member that has ended has been cleared up after.
    pub fn is_clear(&self) -> bool {
        self.dead.is_empty()
    }

    /// Counts every take, so that each tape has all that its thread has done.
    pub fn reap(&self) -> Result<()> {
        (0..self.store.objects).try_for_each(|it| Locked::new(&self.store, it)?.reap())
    }

    /// Frees what the dead have held, and gives back the daemon's own loans.
    #[inline]
    pub fn clear_up(&mut self) -> Result<()> {
        self.store.memory.check()?;
        let buried = if self.dead.is_empty() { Ok(()) } else { self.bury() };
        buried.and(return_loans(&self.store))
    }

    #[cold]
    fn bury(&mut self) -> Result<()> {
        let (store, table) = (&self.store, self.store.waiters());
        let is_orphan = |lock: &Lock| lock.holder().is_some_and(|it| self.dead.contains(&it));
        if is_orphan(store.heap_lock()) {
            store.heap_under(store.heap_lock().inherit(&store.memory)).repair()?;
        }
        let mut result = Ok(());
        for number in 0..store.objects {
            let object = store.object(number)?;
            if is_orphan(&object.lock) {
                Locked::inherit(store, number)?;
            } else if object.front.is_watched.get() != 0 {
                // It may have died between its swap and telling of the room.
                result = result.and(Locked::new(store, number).map(drop));
            }
        }
        let mut waiters = Vec::from_iter(
            table.iter().filter(|(_, it)| self.dead.contains(&low(it.member.get()))),
        );
        // Each tuple goes back in front of those that have gone back before it.
        waiters.sort_by_cached_key(|(_, waiter)| Reverse(waiter.arrival.get()));
        for (id, _) in waiters {
            result = result.and(self.withdraw(id));
        }
        self.rouse()?;
        result?;
        let heap = store.heap()?;
        // Some are pins of the dead, which came with their waiters' answers.
        return_loans(store)?;
        for member in self.dead.drain(..) {
            heap.unpin_all(member)?;
            self.members.remove(&member);
        }
        Ok(())
    }

    /// Ends a wait that nobody is left to collect. A tuple that it was given goes back.
    pub fn withdraw(&self, id: WaiterId) -> Result<()> {
        let table = self.store.waiters();
        let waiter = table.get(id)?;
        if waiter.state.acquire() == IDLE {
            return table.vacate(id);
        }
        let (mut locked, ask) = (Locked::new(&self.store, low(waiter.object.get()))?, waiter.ask());
        if locked.cancel(id)? {
            return Ok(());
        }
        let mut found = Found::default();
        found.collect(&self.store, id)?;
        let value =
            found.loan.as_ref().map_or(Value::Bytes(found.value()), |it| Value::Large(it.into()));
        if ask.removes(found.len) { locked.restore(&[(found.name(), value)]) } else { Ok(()) }
    }

    /// Wakes those who were served by a process that got no further.
    fn rouse(&self) -> Result<()> {
        let table = self.store.waiters();
        for (id, waiter) in table.iter().filter(|(_, it)| it.state.acquire() == SERVED) {
            if waiter.is_daemons() { table.flag(id)? } else { futex::wake(&waiter.state) }
        }
        Ok(())
    }

    /// The daemon's waiters that have been served since the last call.
    #[inline]
    pub fn served(&self) -> Result<Vec<WaiterId>> {
        let table = self.store.waiters();
        // A flag may outlast its wait, and the place be a member's by now.
        let is_served = |id: &WaiterId| {
            table.get(*id).is_ok_and(|it| it.is_daemons() && it.state.acquire() == SERVED)
        };
        Ok(table.take_flagged().filter(is_served).collect())
    }

    /// Whether a module has done something for the daemon to see, since the last call.
    #[inline]
    pub fn take_news(&self) -> bool {
        let vitals = &self.store.memory.vitals;
        if vitals.sleep.get() != 0 {
            vitals.sleep.set(0);
        }
        vitals.has_news.get() != 0 && vitals.has_news.update(|_| 0) != 0
    }

    /// Has the next news [ring](Process::ring). False if some has come already.
    pub fn may_sleep(&self) -> bool {
        self.sleeps.update(|it| it + 1);
        let vitals = &self.store.memory.vitals;
        vitals.sleep.set(self.sleeps.get());
        Word::fence(SeqCst);
        vitals.has_news.get() == 0
    }

    /// Has every take counted, and from now on has news sent of any room that is made.
    pub fn make_room(&mut self) -> Result<()> {
        self.store.account().header.is_short.set(1);
        Word::fence(SeqCst);
        while self.watched < self.store.objects {
            Locked::new(&self.store, self.watched)?.watch();
            self.watched += 1;
        }
        Ok(())
    }

    /// No put waits for room any more.
    #[inline]
    pub fn relax(&mut self) {
        let account = self.store.account();
        if account.header.is_short.get() != 0 {
            account.header.is_short.set(0);
        }
        self.watched = 0;
    }

    /// Says whether the daemon must see an object's puts.
    pub fn set_refusals(&self, object: u32, has_any: bool) {
        self.store.object(object).into_iter().for_each(|it| it.has_refusals.set(has_any.into()));
    }

    /// Each lock that a module holds: its object or `None` for the heap, and the module.
    pub fn holders(&self) -> impl Iterator<Item = (Option<u32>, u32)> {
        let objects = [None].into_iter().chain((0..).map(Some));
        objects
            .zip(self.store.locks())
            .filter_map(|(it, lock)| Some((it, self.module_of(lock.holder()?)?)))
    }

    /// Fails if a lock is held by nobody who could ever let go of it.
    fn check_locks(&self) -> Result<()> {
        let is_known = |lock: &Lock| lock.holder().is_none_or(|it| self.members.contains_key(&it));
        ensure(self.store.locks().all(is_known))
    }

    /// Every object's counts and waiters. The daemon's own waiters at pipes are left out.
    ///
    /// It also gives unneeded memory back. An object that is locked shows its last reaped counts.
    pub fn status(&self) -> Result<Vec<ObjectStatus>> {
        self.check_locks()?;
        let (store, mut named) = (&self.store, 0);
        let status = |number| {
            let object = store.object(number)?;
            let mut status = ObjectStatus::default();
            match Locked::new(store, number) {
                Ok(mut locked) => {
                    locked.tidy(IDLE_RING_BYTES)?;
                    if object.is_pipe.get() == 0
                        && object.counts.items() > 0
                        && named < OBJECTS_NAMED
                    {
                        (status.names, named) = (locked.names(NAMES_REPORTED)?, named + 1);
                    }
                    Ok(object.counts.fill(status))
                }
                Err(Error::Busy) => Ok(object.counts.fill(status)),
                Err(error) => Err(error),
            }
        };
        let mut objects = (0..store.objects).map(status).collect::<Result<Vec<_>>>()?;
        self.add_waiters(&mut objects)?;
        self.rouse()?;
        match store.heap().and_then(|heap| heap.trim()) {
            Ok(()) | Err(Error::Busy) => Ok(objects),
            Err(error) => Err(error),
        }
    }

    fn add_waiters(&self, objects: &mut [ObjectStatus]) -> Result<()> {
        let table = self.store.waiters();
        let mut waiters =
            Vec::from_iter(table.iter().filter(|(_, it)| it.state.acquire() == WAITING));
        waiters.sort_by_cached_key(|(_, waiter)| waiter.arrival.get());
        for (_, waiter) in waiters {
            let (number, member) = (low(waiter.object.get()), low(waiter.member.get()));
            let pattern = String::from_utf8_lossy(&waiter.pattern.get()).into_owned();
            let wait = match self.store.object(number)?.is_pipe.get() != 0 {
                _ if self.dead.contains(&member) => continue,
                true if member == DAEMON => continue,
                true if waiter.wants_room() => Wait::Room,
                true => Wait::Message,
                false if waiter.ask().takes => Wait::Get(pattern),
                false => Wait::Read(pattern),
            };
            let module = self.module_of(member).unwrap_or(low(waiter.module.get()));
            objects[number as usize].waiting.push(Waiting { module, wait });
        }
        Ok(())
    }

    /// The times that were sampled in the time `elapsed` since the last call.
    pub fn take_times(&self, elapsed: Duration) -> Result<Vec<Times>> {
        for number in 0..self.store.objects.min(TIMED_OBJECTS) {
            self.store.object(number)?.odds.adjust(elapsed);
        }
        let mut times = self.store.samples().drain();
        times.retain(|it| it.object < self.store.objects as usize);
        Ok(times)
    }

    /// Lets every member know of an error, if it is one of damage.
    pub fn spread(&self, error: Error) {
        self.store.memory.spread(error);
    }
}

fn format(store: &Store, are_pipes: &[bool]) -> Result<()> {
    store.runs().format()?;
    let random = RandomState::new();
    for (number, &is_pipe) in (0..).zip(are_pipes) {
        let object = store.object(number)?;
        object.is_pipe.set(is_pipe.into());
        object.serial.set(random.hash_one(number));
        if number < TIMED_OBJECTS {
            object.odds.start();
        }
        Contents::format(store, number)?;
    }
    Ok(())
}
