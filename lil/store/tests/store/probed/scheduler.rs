//! Runs several threads' calls in one thread, and draws who goes on at every shared access.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fastrand::Rng;
use sng_shm::probe::Access;

use super::coroutine::{Coroutine, give_way};
use super::probing::LEFT_UNDONE;

/// More accesses than any run needs, unless somebody polls for ever.
const STEPS: u64 = 20_000_000;

/// What the probe shares with the scheduler.
struct Turns {
    random: RefCell<Rng>,
    tasks: RefCell<Vec<Rc<Coroutine>>>,
    /// The accesses that are left of this turn.
    left: Cell<u32>,
    steps: Cell<u64>,
}

impl Turns {
    fn access(&self, task: &Coroutine, access: Access<'_>) -> Option<u64> {
        if task.is_dead() {
            return LEFT_UNDONE;
        }
        self.steps.update(|it| it + 1);
        assert!(self.steps.get() < STEPS, "the run does not end");
        if self.left.get() == 0 || matches!(access, Access::Pause | Access::Sleep(..)) {
            give_way();
        }
        self.left.update(|it| it.saturating_sub(1));
        task.die_if_doomed();
        match access {
            Access::Pause => return Some(self.random.borrow_mut().bool().into()),
            Access::Sleep(..) if task.fall_asleep(access) => give_way(),
            Access::Sleep(..) => {}
            Access::Wake(word) => self.tasks.borrow().iter().for_each(|it| it.wake(word)),
            _ => return None,
        }
        Some(1)
    }
}

pub struct Scheduler(Rc<Turns>);

impl Scheduler {
    pub fn new(seed: u64) -> Self {
        let (random, (tasks, left, steps)) = (Rng::with_seed(seed).into(), Default::default());
        Self(Rc::new(Turns { random, tasks, left, steps }))
    }

    /// Returns the task's number.
    pub fn spawn(&mut self, call: impl FnOnce() + 'static) -> usize {
        let mut tasks = self.0.tasks.borrow_mut();
        tasks.push(Coroutine::new(call).into());
        tasks.len() - 1
    }

    /// Gives one task a turn, of a few accesses or of hundreds. False if all sleep or have ended.
    pub fn turn(&mut self) -> bool {
        let tasks = self.0.tasks.borrow();
        let ready = Vec::from_iter(tasks.iter().filter(|it| !it.is_done() && !it.is_asleep()));
        let mut random = self.0.random.borrow_mut();
        let (next, longest) = (random.choice(ready), 2 << random.u8(..10));
        self.0.left.set(random.u32(1..longest));
        drop(random);
        next.inspect(|task| self.resume(task)).is_some()
    }

    /// Kills a task wherever it is.
    pub fn kill(&mut self, task: usize) {
        let task = &self.0.tasks.borrow()[task];
        task.kill(|| self.resume(task));
    }

    pub fn is_done(&self, task: usize) -> bool {
        self.0.tasks.borrow()[task].is_done()
    }

    fn resume(&self, task: &Rc<Coroutine>) {
        let (turns, running) = (self.0.clone(), task.clone());
        task.resume(move |access| turns.access(&running, access));
    }
}
