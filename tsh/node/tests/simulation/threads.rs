//! The calls that are in progress on a real store, which take turns at its shared memory.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sng_shm::probe::Access;

use crate::coroutine::{Coroutine, give_way};
use crate::probing::LEFT_UNDONE;

/// One call in progress.
pub struct Thread {
    call: Coroutine,
    /// The accesses that are left of this turn.
    left: Cell<usize>,
    /// How many more times it may poll before it sleeps.
    polls: Cell<usize>,
    /// It has not run since it fell asleep, so it has collected nothing.
    is_dormant: Cell<bool>,
}

impl Thread {
    pub fn is_dormant(&self) -> bool {
        self.is_dormant.get()
    }
}

#[derive(Default)]
pub struct Threads(RefCell<Vec<Rc<Thread>>>);

impl Threads {
    pub fn spawn(&self, polls: usize, call: impl FnOnce() + 'static) -> Rc<Thread> {
        let (call, (left, is_dormant)) = (Coroutine::new(call), Default::default());
        let thread = Rc::new(Thread { call, left, polls: polls.into(), is_dormant });
        self.0.borrow_mut().push(thread.clone());
        thread
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn has_awake(&self) -> bool {
        self.0.borrow().iter().any(|it| !it.is_dormant())
    }

    /// Lets one make so many accesses. False if it sleeps, or there is none at that place.
    pub fn turn(self: &Rc<Self>, at: usize, accesses: usize) -> bool {
        let thread = self.0.borrow().get(at).cloned().filter(|it| !it.call.is_asleep());
        thread.inspect(|it| self.resume(it, accesses)).is_some()
    }

    pub fn kill(self: &Rc<Self>, thread: &Rc<Thread>) {
        thread.call.kill(|| self.resume(thread, 0));
    }

    pub fn wake(&self, word: &sng_shm::Word) {
        self.0.borrow().iter().for_each(|it| it.call.wake(word));
    }

    fn resume(self: &Rc<Self>, thread: &Rc<Thread>, accesses: usize) {
        let (this, running) = (self.clone(), thread.clone());
        thread.left.set(accesses);
        thread.call.resume(move |access| this.access(&running, access));
        self.0.borrow_mut().retain(|it| !it.call.is_done());
    }

    fn access(&self, thread: &Thread, access: Access<'_>) -> Option<u64> {
        let Thread { call, left, polls, is_dormant } = thread;
        if call.is_dead() {
            return LEFT_UNDONE;
        }
        if call.fall_asleep(access) {
            is_dormant.set(true);
        }
        if left.get() == 0 || matches!(access, Access::Pause | Access::Sleep(..)) {
            give_way();
        }
        left.update(|it| it.saturating_sub(1));
        call.die_if_doomed();
        is_dormant.set(false);
        match access {
            Access::Pause => {
                return Some((polls.replace(polls.get().saturating_sub(1)) > 0).into());
            }
            Access::Wake(word) => self.wake(word),
            Access::Sleep(..) => {}
            _ => return None,
        }
        Some(1)
    }
}
