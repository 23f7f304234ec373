//! Calls on a real store, which can be suspended or killed at any access to shared memory.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use generator::{Generator, Gn};
use sng_shm::probe::Access;

use crate::probing::{LEFT_UNDONE, die, futex_key, is_waiters_sleep, mortal, with_probe};

const STACK_WORDS: usize = 32 * 1024;

#[derive(Default)]
struct State {
    /// The accesses that are left of this turn.
    left: Cell<usize>,
    /// How many more times it may poll before it sleeps.
    polls: Cell<usize>,
    /// What it sleeps on. There is no heartbeat.
    futex: Cell<Option<usize>>,
    /// It has not run since it fell asleep, so it has collected nothing.
    is_dormant: Cell<bool>,
    is_doomed: Cell<bool>,
    is_dead: Cell<bool>,
}

/// One call in progress.
pub struct Thread {
    body: RefCell<Generator<'static, (), ()>>,
    state: Rc<State>,
}

impl Thread {
    pub fn is_dormant(&self) -> bool {
        self.state.is_dormant.get()
    }

    fn is_done(&self) -> bool {
        self.body.borrow().is_done()
    }
}

#[allow(deprecated, reason = "a probe has no scope to yield through")]
fn give_way() {
    generator::yield_with(());
}

#[derive(Default)]
pub struct Threads(RefCell<Vec<Rc<Thread>>>);

impl Threads {
    pub fn spawn(&self, polls: usize, call: impl FnOnce() + 'static) -> Rc<Thread> {
        // A generator's closure must be `Send`, so it picks the call up once it runs.
        thread_local!(static CALL: Cell<Option<Box<dyn FnOnce()>>> = Cell::default());
        CALL.set(Some(Box::new(call)));
        let mut body = Gn::new_opt(STACK_WORDS, || {
            let call = CALL.take().unwrap();
            give_way();
            mortal(call);
        });
        body.resume();
        let state = Rc::new(State { polls: polls.into(), ..State::default() });
        let thread = Rc::new(Thread { body: body.into(), state });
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
        let thread = self.0.borrow().get(at).cloned().filter(|it| it.state.futex.get().is_none());
        thread.inspect(|it| self.resume(it, accesses)).is_some()
    }

    pub fn kill(self: &Rc<Self>, thread: &Thread) {
        thread.state.is_doomed.set(true);
        while !thread.is_done() {
            self.resume(thread, 0);
        }
    }

    pub fn wake(&self, word: &sng_shm::Word) {
        let (all, key) = (self.0.borrow(), Some(futex_key(word)));
        let sleepers = all.iter().map(|it| &it.state.futex).filter(|it| it.get() == key);
        sleepers.for_each(|it| it.set(None));
    }

    fn resume(self: &Rc<Self>, thread: &Thread, accesses: usize) {
        let (this, state) = (self.clone(), thread.state.clone());
        state.left.set(accesses);
        with_probe(move |access| this.access(&state, access), || thread.body.borrow_mut().resume());
        self.0.borrow_mut().retain(|it| !it.is_done());
    }

    fn access(&self, state: &State, access: Access<'_>) -> Option<u64> {
        if state.is_dead.get() {
            return LEFT_UNDONE;
        }
        if let Access::Sleep(word, value) = access
            && is_waiters_sleep(access)
            && with_probe(|_| None, || word.get()) == u64::from(value)
        {
            state.futex.set(Some(futex_key(word)));
            state.is_dormant.set(true);
        }
        if state.left.get() == 0 || matches!(access, Access::Pause | Access::Sleep(..)) {
            give_way();
        }
        state.left.update(|it| it.saturating_sub(1));
        if state.is_doomed.get() {
            state.is_dead.set(true);
            die();
        }
        state.is_dormant.set(false);
        match access {
            Access::Pause => {
                return Some((state.polls.replace(state.polls.get().saturating_sub(1)) > 0).into());
            }
            Access::Wake(word) => self.wake(word),
            Access::Sleep(..) => {}
            _ => return None,
        }
        Some(1)
    }
}
