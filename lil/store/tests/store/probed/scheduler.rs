//! Runs several threads' calls in one thread, and draws who goes on at every shared access.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fastrand::Rng;
use generator::{Generator, Gn};
use sng_shm::probe::Access;

use super::probing::{LEFT_UNDONE, die, futex_key, is_waiters_sleep, mortal, with_probe};

const STACK_WORDS: usize = 32 * 1024;

/// More accesses than any run needs, unless somebody polls for ever.
const STEPS: u64 = 20_000_000;

struct Task {
    body: Generator<'static, (), ()>,
    state: Rc<State>,
}

#[derive(Default)]
struct State {
    /// What it sleeps on. There is no heartbeat.
    futex: Cell<Option<usize>>,
    is_doomed: Cell<bool>,
    is_dead: Cell<bool>,
}

/// What the probe shares with the scheduler.
struct Turns {
    random: RefCell<Rng>,
    running: RefCell<Rc<State>>,
    all: RefCell<Vec<Rc<State>>>,
    /// The accesses that are left of this turn.
    left: Cell<u32>,
    steps: Cell<u64>,
}

/// Lets the others run.
#[allow(deprecated, reason = "a probe has no scope to yield through")]
pub fn give_way() {
    generator::yield_with(());
}

impl Turns {
    fn access(&self, access: Access<'_>) -> Option<u64> {
        let state = self.running.borrow().clone();
        if state.is_dead.get() {
            return LEFT_UNDONE;
        }
        self.steps.update(|it| it + 1);
        assert!(self.steps.get() < STEPS, "the run does not end");
        if self.left.get() == 0 || matches!(access, Access::Pause | Access::Sleep(..)) {
            give_way();
        }
        self.left.update(|it| it.saturating_sub(1));
        if state.is_doomed.get() {
            state.is_dead.set(true);
            die();
        }
        match access {
            Access::Pause => return Some(self.random.borrow_mut().bool().into()),
            Access::Sleep(word, _) if is_waiters_sleep(access) => {
                if with_probe(|_| None, || word.get()) == 1 {
                    state.futex.set(Some(futex_key(word)));
                    give_way();
                }
            }
            Access::Sleep(..) => {}
            Access::Wake(word) => {
                let (all, key) = (self.all.borrow(), Some(futex_key(word)));
                all.iter().filter(|it| it.futex.get() == key).for_each(|it| it.futex.set(None));
            }
            _ => return None,
        }
        Some(1)
    }
}

pub struct Scheduler {
    tasks: Vec<Task>,
    turns: Rc<Turns>,
}

impl Scheduler {
    pub fn new(seed: u64) -> Self {
        let (random, (running, all, left, steps)) =
            (Rng::with_seed(seed).into(), Default::default());
        Self { tasks: Vec::new(), turns: Rc::new(Turns { random, running, all, left, steps }) }
    }

    /// Returns the task's number.
    pub fn spawn(&mut self, call: impl FnOnce() + 'static) -> usize {
        // A generator's closure must be `Send`, so it picks the call up once it runs.
        thread_local!(static CALL: Cell<Option<Box<dyn FnOnce()>>> = Cell::default());
        CALL.set(Some(Box::new(call)));
        let mut body = Gn::new_opt(STACK_WORDS, || {
            let call = CALL.take().unwrap();
            give_way();
            mortal(call);
        });
        body.resume();
        let state = Rc::<State>::default();
        self.turns.all.borrow_mut().push(state.clone());
        self.tasks.push(Task { body, state });
        self.tasks.len() - 1
    }

    /// Gives one task a turn, of a few accesses or of hundreds. False if all sleep or have ended.
    pub fn turn(&mut self) -> bool {
        let is_ready = |task: &Task| !task.body.is_done() && task.state.futex.get().is_none();
        let ready = Vec::from_iter((0..self.tasks.len()).filter(|&it| is_ready(&self.tasks[it])));
        let mut random = self.turns.random.borrow_mut();
        let (next, longest) = (random.choice(ready), 2 << random.u8(..10));
        self.turns.left.set(random.u32(1..longest));
        drop(random);
        next.inspect(|&task| self.resume(task)).is_some()
    }

    /// Kills a task wherever it is.
    pub fn kill(&mut self, task: usize) {
        self.tasks[task].state.is_doomed.set(true);
        while !self.is_done(task) {
            self.resume(task);
        }
    }

    pub fn is_done(&self, task: usize) -> bool {
        self.tasks[task].body.is_done()
    }

    fn resume(&mut self, task: usize) {
        let (Task { body, state }, turns) = (&mut self.tasks[task], self.turns.clone());
        turns.running.replace(state.clone());
        with_probe(move |access| turns.access(access), || body.resume());
    }
}
