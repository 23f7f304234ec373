//! A call on a store that can be suspended or killed at any access to shared memory.

use std::cell::{Cell, RefCell};

use generator::{Generator, Gn};
use sng_shm::Word;
use sng_shm::probe::Access;

use super::probing::{die, futex_key, is_waiters_sleep, mortal, with_probe};

const STACK_WORDS: usize = 32 * 1024;

/// Lets the others run.
#[allow(deprecated, reason = "a probe has no scope to yield through")]
pub fn give_way() {
    generator::yield_with(());
}

type Body = Generator<'static, (), ()>;

thread_local! {
    /// Those that are done. Mapping a stack takes longer than most calls.
    static SPARE: RefCell<Vec<Body>> = RefCell::default();
}

pub struct Coroutine {
    /// `None` once it is done.
    body: RefCell<Option<Body>>,
    /// What it sleeps on. There is no heartbeat.
    futex: Cell<Option<usize>>,
    is_doomed: Cell<bool>,
    is_dead: Cell<bool>,
}

impl Coroutine {
    pub fn new(call: impl FnOnce() + 'static) -> Self {
        // A generator's closure must be `Send`, so it picks the call up once it runs.
        thread_local!(static CALL: Cell<Option<Box<dyn FnOnce()>>> = Cell::default());
        CALL.set(Some(Box::new(call)));
        let run = || {
            let call = CALL.take().unwrap();
            give_way();
            mortal(call);
        };
        let mut spare = SPARE.with_borrow_mut(Vec::pop);
        spare.iter_mut().for_each(|it| it.init_code(run));
        let mut body = spare.unwrap_or_else(|| Gn::new_opt(STACK_WORDS, run));
        body.resume();
        let (futex, is_doomed, is_dead) = Default::default();
        Self { body: Some(body).into(), futex, is_doomed, is_dead }
    }

    /// Runs it until it gives way.
    pub fn resume(&self, probe: impl Fn(Access<'_>) -> Option<u64> + 'static) {
        let mut body = self.body.borrow_mut();
        with_probe(probe, || body.as_mut().map(Body::resume));
        SPARE.with_borrow_mut(|spare| spare.extend(body.take_if(|it| it.is_done())));
    }

    pub fn is_done(&self) -> bool {
        self.body.borrow().is_none()
    }

    pub fn is_asleep(&self) -> bool {
        self.futex.get().is_some()
    }

    /// Does so, and is true, if this is a waiter's sleep on a word that has not changed.
    pub fn fall_asleep(&self, access: Access<'_>) -> bool {
        let Access::Sleep(word, value) = access else { return false };
        let sleeps =
            is_waiters_sleep(access) && with_probe(|_| None, || word.get()) == u64::from(value);
        if sleeps {
            self.futex.set(Some(futex_key(word)));
        }
        sleeps
    }

    pub fn wake(&self, word: &Word) {
        self.futex.update(|it| it.filter(|&key| key != futex_key(word)));
    }

    /// Kills it wherever it is. The probe that `resume` gives it must call [`Self::die_if_doomed`].
    pub fn kill(&self, resume: impl Fn()) {
        self.is_doomed.set(true);
        while !self.is_done() {
            resume();
        }
    }

    pub fn die_if_doomed(&self) {
        if self.is_doomed.get() {
            self.is_dead.set(true);
            die();
        }
    }

    pub fn is_dead(&self) -> bool {
        self.is_dead.get()
    }
}
