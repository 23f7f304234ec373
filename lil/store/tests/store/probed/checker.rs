//! Has loom check the real store, by standing its atomics in for the words that threads share.
//!
//! Loom must make those before the threads start. So a model is *rehearsed* on real memory, with
//! threads switching only at the words that are known to race, until no more of those turn up.
//! Copies of bytes are not modelled.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};

use loom::sync::atomic::{AtomicU64, fence};
use sng_shm::Word;
use sng_shm::probe::Access;

use super::probing::{is_waiters_sleep, with_probe};
use crate::rig::{AMPLE, Rig};

const STACK_WORDS: usize = 32 * 1024;

/// What one execution's threads share.
struct Memory {
    /// Where the members' mapping and the keeper's start, and their length.
    starts: [usize; 2],
    len: usize,
    /// By offset.
    atomics: BTreeMap<usize, AtomicU64>,
    /// For every other word, the threads that have used it as bits, and whether any has written it.
    uses: RefCell<BTreeMap<usize, (u8, bool)>>,
    futex: (loom::sync::Mutex<()>, loom::sync::Condvar),
    is_rehearsal: bool,
}

loom::thread_local!(static THREAD: Cell<u8> = Cell::new(0));

impl Memory {
    fn new(rig: &Rig, racy: &BTreeSet<usize>, is_rehearsal: bool) -> Self {
        let (region, len) = (&rig.region, usize::try_from(rig.region.size()).unwrap());
        let atomic = |&at| (at, AtomicU64::new(region.at::<Word>(at as u64).unwrap().get()));
        Self {
            starts: [region.span(0, 0).unwrap().as_ptr().addr(), start_of_keepers_mapping(rig)],
            len,
            atomics: racy.iter().map(atomic).collect(),
            uses: RefCell::default(),
            futex: Default::default(),
            is_rehearsal,
        }
    }

    fn atomic(&self, word: &Word, writes: bool) -> Option<&AtomicU64> {
        let offsets = self.starts.map(|start| std::ptr::from_ref(word).addr().wrapping_sub(start));
        let offset = offsets.into_iter().find(|&it| it < self.len).unwrap();
        let atomic = self.atomics.get(&offset);
        if let (None, thread @ 1..) = (atomic, THREAD.with(Cell::get)) {
            let mut uses = self.uses.borrow_mut();
            let (threads, is_written) = uses.entry(offset).or_default();
            (*threads, *is_written) = (*threads | thread, *is_written || writes);
        }
        if self.is_rehearsal {
            atomic?.fetch_add(1, Relaxed);
            return None;
        }
        atomic
    }

    fn access(&self, access: Access<'_>) -> Option<u64> {
        match access {
            Access::Load(word, order) => {
                let atomic = self.atomic(word, false)?;
                // Loom takes such a load for an acquire. Ours follow a swap, which makes it this.
                if order == SeqCst {
                    fence(SeqCst);
                }
                return Some(atomic.load(order));
            }
            Access::Store(word, value, order) => self.atomic(word, true)?.store(value, order),
            Access::SwapIf(word, old, new) => {
                let result = self.atomic(word, true)?.compare_exchange(old, new, SeqCst, SeqCst);
                return Some(result.unwrap_or_else(|it| it));
            }
            Access::Fence(order) => fence(order),
            Access::Read | Access::Write => return None,
            Access::Sleep(word, _) if is_waiters_sleep(access) => {
                let guard = self.futex.0.lock().unwrap();
                let value = self.atomic(word, false).map(|it| it.load(Relaxed));
                if value.unwrap_or_else(|| real_value(word)) == 1 {
                    drop(self.futex.1.wait(guard));
                }
            }
            Access::Wake(_) => {
                let _guard = self.futex.0.lock().unwrap();
                self.futex.1.notify_all();
            }
            Access::Sleep(..) | Access::Pause => loom::thread::yield_now(),
        }
        Some(0)
    }
}

fn real_value(word: &Word) -> u64 {
    with_probe(|_| None, || word.get())
}

/// The region's first word is among those that tell whether the store is sound.
fn start_of_keepers_mapping(rig: &Rig) -> usize {
    let lowest = Rc::new(Cell::new(usize::MAX));
    let seen = lowest.clone();
    let probe = move |access: Access<'_>| {
        if let Access::Load(word, _) = access {
            seen.update(|it| it.min(std::ptr::from_ref(word).addr()));
        }
        None
    };
    with_probe(probe, || rig.store().check().unwrap());
    lowest.get()
}

/// One execution of a model.
pub struct Race<'a> {
    racy: &'a BTreeSet<usize>,
    found: &'a Mutex<BTreeSet<usize>>,
    is_rehearsal: bool,
}

impl Race<'_> {
    /// Runs two calls at once, and then gives their results to `check`. Only one sleeps at a time.
    pub fn run<A, B: 'static>(
        self,
        rig: &mut Rig,
        first: impl FnOnce(&mut Rig) -> A,
        second: impl FnOnce() -> B + 'static,
        check: impl FnOnce(&mut Rig, A, B),
    ) {
        let memory = Rc::new(Memory::new(rig, self.racy, self.is_rehearsal));
        let shared = memory.clone();
        with_probe(
            move |access| shared.access(access),
            || {
                let thread = spawn(|| {
                    THREAD.with(|it| it.set(2));
                    second()
                });
                THREAD.with(|it| it.set(1));
                let (first, second) = (first(rig), thread.join().unwrap());
                THREAD.with(|it| it.set(0));
                let uses = memory.uses.take().into_iter();
                self.found
                    .lock()
                    .unwrap()
                    .extend(uses.filter(|it| it.1 == (3, true)).map(|it| it.0));
                check(rig, first, second);
            },
        );
    }
}

/// Loom's own stacks are too small, and its builder wants a call that is `Send`.
fn spawn<T: 'static>(call: impl FnOnce() -> T + 'static) -> Joiner<T> {
    thread_local!(static CALL: Cell<Option<Box<dyn FnOnce()>>> = Cell::default());
    let result = Rc::new(Cell::new(None));
    let slot = result.clone();
    CALL.set(Some(Box::new(move || slot.set(Some(call())))));
    let builder = loom::thread::Builder::new().stack_size(STACK_WORDS);
    Joiner(builder.spawn(|| CALL.take().unwrap()()).unwrap(), result)
}

struct Joiner<T>(loom::thread::JoinHandle<()>, Rc<Cell<Option<T>>>);

impl<T> Joiner<T> {
    fn join(self) -> Option<T> {
        self.0.join().ok().and(self.1.take())
    }
}

/// Tries every execution with up to so many preemptions.
pub fn explore(preemptions: usize, model: fn(&mut Rig, Race<'_>)) {
    let (found, mut is_rehearsal) = (Arc::new(Mutex::new(BTreeSet::new())), true);
    loop {
        let (racy, found_now) = (Arc::new(found.lock().unwrap().clone()), found.clone());
        let (known, mut builder) = (racy.len(), loom::model::Builder::new());
        (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 10_000);
        builder.check(move || {
            let (racy, found) = (racy.clone(), found_now.clone());
            spawn(move || {
                model(&mut Rig::new(AMPLE), Race { racy: &racy, found: &found, is_rehearsal })
            })
            .join();
        });
        let has_found_more = found.lock().unwrap().len() > known;
        if !is_rehearsal && !has_found_more {
            return assert!(known > 0, "nothing races");
        }
        is_rehearsal = has_found_more;
    }
}
