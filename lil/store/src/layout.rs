//! Where everything lies in the region. The tables come first, and the heap's pages after them.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sng_shm::{Part, Region, Word, shared};
use sng_wire::control::ObjectStatus;

use crate::account::{Account, AccountHeader, Ledger};
use crate::chunks::Chunks;
use crate::cursors::{Cursors, Hint};
use crate::error::{OrDamaged, Result, ensure};
use crate::heap::{Heap, HeapHeader, Pin};
use crate::latency::{Odds, Sampler, Samples};
use crate::limits::{CURSORS, MEMORY_BYTES, MESSAGE_BYTES, PAGE_BYTES, PINS, PIPE_BYTES, TAPES};
use crate::lock::{Guard, Lock};
use crate::log::Front;
use crate::memory::{Memory, Process, Vitals, low, nth};
use crate::name::SharedName;
use crate::ordered::OrderedHeader;
use crate::reel::{self, Reel};
use crate::runs::{Run, Runs};
use crate::waiters::{QueuesHeader, Table};

shared! {
    /// What an object has been given, and what has left it. The differences are what it holds.
    pub(crate) struct Counts {
        pub(crate) puts: Word,
        pub(crate) bytes_in: Word,
        pub(crate) gone: Word,
        pub(crate) bytes_gone: Word,
        /// Those of the gone that nobody took.
        dropped: Word,
        bytes_dropped: Word,
        reads: Word,
        bytes_read: Word,
    }
}

impl Counts {
    #[inline]
    pub(crate) fn came(&self, bytes: u64) {
        self.puts.add(1);
        self.bytes_in.add(bytes);
    }

    /// A pipe's bytes. Each message counts for a few more than it has.
    #[inline]
    pub(crate) fn weight(&self) -> u64 {
        self.bytes().wrapping_add(self.items().wrapping_mul(MESSAGE_BYTES))
    }

    /// So many items, of so many bytes together, have been taken.
    #[inline]
    pub(crate) fn took(&self, items: u64, bytes: u64) {
        self.gone.add(items);
        self.bytes_gone.add(bytes);
    }

    /// An item that has counted as taken was replaced or discarded instead.
    pub(crate) fn dropped(&self, bytes: u64) {
        self.dropped.add(1);
        self.bytes_dropped.add(bytes);
    }

    pub(crate) fn read(&self, bytes: u64) {
        self.reads.add(1);
        self.bytes_read.add(bytes);
    }

    /// Without the lock, what has gone may be seen before it is seen to have come.
    pub(crate) fn fill(&self, status: ObjectStatus) -> ObjectStatus {
        let less = |more: &Word, less: &Word| more.get().saturating_sub(less.get());
        let (items, bytes) = (less(&self.puts, &self.gone), less(&self.bytes_in, &self.bytes_gone));
        let [puts, reads, bytes_in] = [&self.puts, &self.reads, &self.bytes_in].map(Word::get);
        let takes = less(&self.gone, &self.dropped);
        let bytes_out =
            less(&self.bytes_gone, &self.bytes_dropped).wrapping_add(self.bytes_read.get());
        ObjectStatus { items, bytes, puts, takes, reads, bytes_in, bytes_out, ..status }
    }

    pub(crate) fn takes(&self) -> u64 {
        self.gone.get().wrapping_sub(self.dropped.get())
    }

    #[inline]
    pub(crate) fn items(&self) -> u64 {
        self.puts.get().wrapping_sub(self.gone.get())
    }

    #[inline]
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes_in.get().wrapping_sub(self.bytes_gone.get())
    }
}

shared! {
    /// A space or a pipe. What getters read lies apart from what the lock's holder writes.
    pub(crate) struct Object {
        pub(crate) front: Front,
        pub(crate) is_pipe: Word,
        /// A [`Stage`].
        pub(crate) stage: Word,
        /// The daemon has refused a put, and must see those that may make it good.
        pub(crate) has_refusals: Word,
        /// The daemon wants news of the next put.
        pub(crate) is_awaited: Word,
        pub(crate) odds: Odds,
        _apart: [Word; 6],
        pub(crate) hints: [Hint; CURSORS],
        pub(crate) lock: Lock,
        pub(crate) ring: Word,
        pub(crate) tail: Word,
        /// That of the last entry. It starts at random, so that no other word in the region has it.
        pub(crate) serial: Word,
        /// In a branch's log: what further puts may cost.
        pub(crate) credit: Word,
        /// The [claim](crate::tape) of the last journaled put, which has happened if the tail is past `claimed`.
        pub(crate) claim: Word,
        pub(crate) claimed: Word,
        pub(crate) ledger: Ledger,
        pub(crate) chunks: Chunks,
        pub(crate) counts: Counts,
        pub(crate) ordered: [OrderedHeader; 2],
        /// What its tuples are dealt by, from here or to here.
        pub(crate) dealt_pattern: SharedName,
        pub(crate) cursors: Cursors,
        pub(crate) queues: QueuesHeader,
    }
}

/// How far a pipe has got. A space is always open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Messages may come.
    Open,
    /// Its data ends with those that it holds.
    Closed,
    /// Its reader has ended.
    Unread,
}

impl Object {
    /// To come just before a put's entry is appended, under the lock.
    #[inline(always)]
    pub(crate) fn stake(&self, claim: u64) {
        self.claimed.publish(self.tail.get());
        self.claim.publish(claim);
    }

    #[inline]
    pub(crate) fn has_dealt(&self) -> bool {
        self.front.fence.get() != 0
    }

    pub(crate) fn is_dealt_by(&self, pattern: &[u8]) -> bool {
        !pattern.is_empty() && self.dealt_pattern.get().is(pattern)
    }

    #[inline]
    pub(crate) fn stage(&self) -> Stage {
        match self.stage.acquire() {
            0 => Stage::Open,
            1 => Stage::Closed,
            _ => Stage::Unread,
        }
    }
}

shared! {
    struct Tables {
        vitals: Vitals,
        account: AccountHeader,
        _apart: [Word; 14],
        heap: HeapHeader,
        pins: [Word; PINS as usize],
        samples: Samples,
    }
}

shared! {
    struct ObjectPages {
        object: Object,
        _rest: [Word; (4096 - size_of::<Object>() % 4096) / size_of::<Word>()],
    }
}

const fn whole_pages<T>() -> u64 {
    (size_of::<T>() as u64).next_multiple_of(PAGE_BYTES)
}

const WAITERS_AT: u64 = whole_pages::<Tables>();
const OBJECTS_AT: u64 = WAITERS_AT + whole_pages::<Table>();
const OBJECT_BYTES: u64 = size_of::<ObjectPages>() as u64;

/// One process's view of a daemon's objects.
pub struct Store {
    pub(crate) memory: Memory,
    pub(crate) objects: u32,
    pub(crate) limit: u64,
    tables: Part<Tables>,
    waiters: Part<Table>,
    all_objects: Part<[ObjectPages]>,
    reels: Part<[Reel]>,
    tapes_at: u64,
    runs: Part<[Run]>,
    first_page: u32,
    /// Loans that were dropped when the heap's lock could not be waited for.
    unreturned: Mutex<Vec<Pin>>,
    /// It keeps calls off that lock, which a signal handler might find held by its own thread.
    pub(crate) has_unreturned: AtomicBool,
}

impl Store {
    /// The size of a region for so many objects. Most of it never takes memory: the rest is for
    /// what may pass the limit, and so that the free pages are not all in small runs.
    pub fn region_bytes(objects: u32, tapes: u64, memory_limit: u64) -> u64 {
        let for_each_object = OBJECT_BYTES + 3 * PIPE_BYTES as u64;
        let heap = 3 * memory_limit.min(MEMORY_BYTES) + (16 << 20) + tapes * reel::STRIDE;
        (OBJECTS_AT + u64::from(objects) * for_each_object + heap).next_multiple_of(1 << 20)
    }

    /// The view of the process to which the daemon has given this member's number.
    pub fn join(region: Arc<Region>, member: u32, process: Box<dyn Process>) -> Result<Arc<Self>> {
        let memory = Memory::new(region, member, process)?;
        let (region, vitals) = (&memory.region, &memory.vitals);
        let (objects, limit) = (low(vitals.objects.get()), vitals.memory_limit.get());
        let tapes = vitals.tapes.get().min(TAPES);
        let reels_at = OBJECTS_AT + u64::from(objects) * OBJECT_BYTES;
        let tapes_at = (reels_at + tapes * size_of::<Reel>() as u64).next_multiple_of(PAGE_BYTES);
        let runs_at = tapes_at + tapes * reel::STRIDE;
        let pages = memory.region.size() / PAGE_BYTES;
        let first_page = (runs_at + pages * size_of::<Run>() as u64).div_ceil(PAGE_BYTES);
        ensure(first_page < pages && pages <= 1 << 30 && limit <= MEMORY_BYTES)?;
        Ok(Arc::new(Self {
            objects,
            limit,
            tables: Part::new(region, |it| it.at(0)).or_damaged()?,
            waiters: Part::new(region, |it| it.at(WAITERS_AT)).or_damaged()?,
            all_objects: Part::new(region, |it| it.array(OBJECTS_AT, objects.into()))
                .or_damaged()?,
            reels: Part::new(region, |it| it.array(reels_at, tapes)).or_damaged()?,
            tapes_at,
            runs: Part::new(region, |it| it.array(runs_at, pages)).or_damaged()?,
            first_page: low(first_page),
            unreturned: Mutex::default(),
            has_unreturned: false.into(),
            memory,
        }))
    }

    /// This process's number among those that work on it.
    pub fn member(&self) -> u32 {
        self.memory.member
    }

    /// Fails once the store is of no more use to this process.
    pub fn check(&self) -> Result<()> {
        self.memory.check()
    }

    /// How many objects it has.
    pub fn objects(&self) -> u32 {
        self.objects
    }

    /// The memory limit.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The bytes that count against that limit. Takes show only once a lock's holder has seen them.
    pub fn used(&self) -> u64 {
        self.account().used()
    }

    /// For tests: the bytes of all pages that are in use, gaps and empty entries included.
    pub fn occupied(&self) -> u64 {
        self.tables.heap.busy_pages.get().wrapping_mul(PAGE_BYTES)
    }

    /// How many items have ever come to an object. It takes no lock.
    #[inline]
    pub fn puts(&self, object: u32) -> u64 {
        self.object(object).map_or(0, |it| it.counts.puts.get())
    }

    /// Whether so many more bytes fit.
    pub fn allows(&self, bytes: u64, room: crate::account::Room) -> bool {
        self.account().allows(bytes, room)
    }

    /// Whether this thread holds a lock, as it does in a signal handler that has interrupted a call.
    pub fn is_mid_call(&self) -> bool {
        self.locks().any(|lock| lock.is_ours(&self.memory))
    }

    /// Where a module's times at an object go.
    #[inline]
    pub fn sampler(&self, object: u32, module: u32) -> Result<Sampler<'_>> {
        let (odds, samples) = (&self.object(object)?.odds, &self.tables.samples);
        Ok(Sampler { odds, samples, object, module })
    }

    pub(crate) fn samples(&self) -> &Samples {
        &self.tables.samples
    }

    #[inline]
    pub(crate) fn object(&self, number: u32) -> Result<&Object> {
        Ok(&nth(&self.all_objects, number)?.object)
    }

    pub(crate) fn tapes(&self) -> u64 {
        self.reels.len() as u64
    }

    #[inline(always)]
    pub(crate) fn reel(&self, tape: u64) -> Result<&Reel> {
        nth(&self.reels, low(tape))
    }

    pub(crate) fn tape_start(&self, tape: u64) -> u64 {
        self.tapes_at + tape * reel::STRIDE
    }

    #[inline]
    pub(crate) fn waiters(&self) -> &Table {
        &self.waiters
    }

    #[inline]
    pub(crate) fn account(&self) -> Account<'_> {
        let Tables { account, heap, .. } = &*self.tables;
        Account { header: account, value_pages: &heap.value_pages, limit: self.limit }
    }

    /// Without the heap's lock, an object may use only the notes of its own runs.
    #[inline]
    pub(crate) fn runs(&self) -> Runs<'_> {
        Runs { lists: &self.tables.heap.lists, table: &self.runs, first: self.first_page }
    }

    pub(crate) fn heap_lock(&self) -> &Lock {
        &self.tables.heap.lock
    }

    /// The heap's, and then each object's.
    pub(crate) fn locks(&self) -> impl Iterator<Item = &Lock> {
        let objects = (0..self.objects).flat_map(|number| self.object(number)).map(|it| &it.lock);
        [self.heap_lock()].into_iter().chain(objects)
    }

    /// Locks the heap. No object's lock may be awaited meanwhile.
    pub(crate) fn heap(&self) -> Result<Heap<'_>> {
        Ok(self.heap_under(self.heap_lock().acquire_again(&self.memory)?))
    }

    pub(crate) fn heap_under<'a>(&'a self, guard: Guard<'a>) -> Heap<'a> {
        let Tables { heap: header, pins, .. } = &*self.tables;
        let (memory, runs) = (&self.memory, self.runs());
        Heap { memory, header, runs, pins, limit: self.limit, _guard: guard }
    }

    pub(crate) fn unreturned(&self) -> MutexGuard<'_, Vec<Pin>> {
        self.unreturned.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
