//! A member is killed, or stopped, at every step of every operation.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Mutex;

use sng_shm::probe::Access;
use sng_store::{Ask, Draft, Error, Found, Locked, Patience, Port, Process, Room, Stage, Taping};

use super::operations::{CLEAR, GETS, INDEXING, Operation, PIPES, PUTS, Scene, UPKEEP};
use super::probing::{
    LEFT_UNDONE, die, futex_key, is_waiters_sleep, mortal, with_probe, without_waiting,
};
use crate::rig::{PIPE, SPACE, Tuple, fetch, get, put, rebuild, tuple_of, warm_up};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    /// Before the access with this number.
    Kill(usize),
    Stop(usize),
}

/// Present if the victim has a tape: what others do after its death, before that is known.
pub type Taped = Option<fn(&mut Scene)>;

/// All that others can see of the store afterwards.
#[derive(Clone, PartialEq)]
pub struct Outcome {
    pub tape: Vec<Vec<u8>>,
    tuples: Vec<Tuple>,
    messages: Vec<Tuple>,
    is_pipe_open: bool,
    /// What each waiter was served.
    answers: Vec<Option<Tuple>>,
}

struct Trial {
    scene: RefCell<Scene>,
    fault: Fault,
    answer: Cell<Option<fn(&mut Scene)>>,
    /// For each of the victim's accesses, whether others can tell that it was made.
    steps: RefCell<Vec<bool>>,
    is_dead: Cell<bool>,
    woken: RefCell<HashSet<usize>>,
}

impl Outcome {
    pub fn has_effect_of(&self, other: &Self) -> bool {
        Self { tape: other.tape.clone(), ..self.clone() } == *other
    }
}

impl Trial {
    fn victims_access(self: &Rc<Self>, access: Access<'_>) -> Option<u64> {
        if self.is_dead.get() {
            return LEFT_UNDONE;
        }
        let step = self.steps.borrow().len();
        self.steps.borrow_mut().push(!matches!(access, Access::Load(..) | Access::Read));
        if self.fault == Fault::Kill(step) {
            self.is_dead.set(true);
            die();
        }
        if self.fault == Fault::Stop(step) {
            without_waiting(|| self.work_beside_the_stopped());
        }
        if is_waiters_sleep(access) {
            self.answer();
        }
        self.others_access(access).or(matches!(access, Access::Sleep(..)).then_some(1))
    }

    fn others_access(&self, access: Access<'_>) -> Option<u64> {
        if let Access::Wake(word) = access {
            self.woken.borrow_mut().insert(futex_key(word));
        }
        matches!(access, Access::Pause).then_some(0)
    }

    fn as_others(self: &Rc<Self>, call: impl FnOnce(&mut Scene)) {
        let trial = self.clone();
        with_probe(move |it| trial.others_access(it), || call(&mut self.scene.borrow_mut()));
    }

    fn answer(self: &Rc<Self>) {
        self.answer.take().into_iter().for_each(|answer| self.as_others(answer));
    }

    fn work_beside_the_stopped(&self) {
        let rig = &mut self.scene.borrow_mut().rig;
        assert_eq!(rig.keeper.status().unwrap().len(), 2);
        let holders = Vec::from_iter(rig.keeper.holders());
        assert!(holders.iter().all(|it| it.1 == rig.modules));
        for object in [SPACE, PIPE] {
            let is_held = holders.iter().any(|it| it.0.is_none_or(|it| it == object));
            let result = Locked::new(rig.store(), object).map(|mut locked| rebuild(&mut locked));
            assert_eq!(result, if is_held { Err(Error::Busy) } else { Ok(()) });
        }
        // The memory that the victim may be looking at gets another use.
        if let Ok(mut draft) = Draft::new(rig.store(), 8192, Room::Granted) {
            draft.fill(1);
        }
        assert!(matches!(rig.keeper.clear_up(), Ok(()) | Err(Error::Busy)));
    }

    fn outcome(&self) -> Outcome {
        let Scene { rig, bystander, waiters } = &mut *self.scene.borrow_mut();
        let (tape, flagged) = (rig.collect_tape(), rig.keeper.served().unwrap());
        let (mut answers, mut sleepers) = (Vec::new(), 0);
        for &(id, is_daemons) in &*waiters {
            let (mut found, store) = (Found::default(), [bystander.store(), rig.store()]);
            let is_served = found.collect(store[usize::from(is_daemons)], id).is_ok();
            assert_eq!(flagged.contains(&id), is_served && is_daemons);
            sleepers += usize::from(is_served && !is_daemons);
            answers.push(is_served.then(|| tuple_of(&found)));
        }
        let woken = self.woken.borrow().len();
        assert!(woken >= sleepers || matches!(self.fault, Fault::Stop(_)), "a lost wake-up");

        let status = rig.keeper.status().unwrap();
        let mut tuples = Vec::from_iter(std::iter::from_fn(|| get(bystander, "t*")));
        for name in status[0].names.iter().filter(|it| !it.starts_with('t')) {
            tuples.push(fetch(bystander, SPACE, name, Ask::GET, Patience::None).unwrap());
        }
        tuples.extend(rig.drain(SPACE));
        let messages = rig.drain(PIPE);
        for (status, held) in status.iter().zip([&tuples, &messages]) {
            let bytes = held.iter().map(|it| it.1.len() as u64).sum();
            assert_eq!((status.items, status.bytes), (held.len() as u64, bytes));
        }
        let waiting = status.iter().map(|it| it.waiting.len()).sum::<usize>();
        let left = Vec::from_iter(waiters.iter().zip(&answers).filter(|it| it.1.is_none()));
        assert!(waiting <= left.len(), "the victim still waits");

        // The queues must still serve those who are left.
        (0..status[0].waiting.len()).for_each(|_| _ = put(bystander, "t1", b""));
        rig.drain(SPACE);
        let is_pipe_open = rig.locked(PIPE).stage() == Stage::Open;
        bystander.locked(PIPE, |it| it.end(Stage::Closed)).unwrap();
        for (&(id, is_daemons), _) in left {
            let store = if is_daemons { rig.store() } else { bystander.store() };
            Found::default().collect(store, id).unwrap();
        }
        rig.assert_nothing_is_left();
        Outcome { tape, tuples, messages, is_pipe_open, answers }
    }
}

/// Returns what the victim got, what others see, and the victim's steps.
fn run(operation: &Operation, taped: Taped, fault: Fault) -> (Option<Tuple>, Outcome, Vec<bool>) {
    println!("{}: {fault:?}", operation.name);
    let mut scene = Scene::new();
    let mut victim = scene.rig.port();
    warm_up(&mut victim, "t*");
    (operation.prepare)(&mut scene, &mut victim);
    taped.into_iter().for_each(|_| victim.journal_on(0, Taping::Calls).unwrap());
    let (steps, is_dead, woken) = Default::default();
    let (member, answer) = (victim.store().member(), Cell::new(Some(operation.answer)));
    let trial = Rc::new(Trial { scene: scene.into(), fault, answer, steps, is_dead, woken });
    let probe = trial.clone();
    let act = move || (operation.act)(&mut victim);
    let result = with_probe(move |it| probe.victims_access(it), || mortal(act));
    assert_eq!(result.is_none(), matches!(fault, Fault::Kill(_)));
    // Where they can, others go on before the death is known.
    if trial.scene.borrow().rig.keeper.holders().next().is_none() {
        trial.answer();
        taped.into_iter().for_each(|meanwhile| trial.as_others(meanwhile));
    }
    if result.is_none() {
        trial.as_others(|scene| {
            scene.rig.keeper.dismiss(member);
            scene.rig.keeper.clear_up().unwrap();
        });
    }
    trial.answer();
    (result.flatten(), trial.outcome(), trial.steps.take())
}

/// What a kill at each step leaves, without repeats. One before a load is as one after it.
pub fn outcomes_of_kills(operation: &Operation, taped: Taped) -> Vec<Outcome> {
    let (_, whole, steps) = run(operation, taped, Fault::None);
    let kills = (0..steps.len()).filter(|&step| step == 0 || steps[step]).map(Fault::Kill);
    let mut outcomes =
        Vec::from_iter(kills.map(|kill| run(operation, taped, kill).1).chain([whole]));
    outcomes.dedup();
    outcomes
}

/// An operation has no effect up to some step, and its whole effect from there on.
fn kill(operations: &[Operation]) {
    for operation in operations {
        assert!(outcomes_of_kills(operation, None).len() <= 2, "{} is half done", operation.name);
    }
}

pub fn stop<'a>(operations: impl IntoIterator<Item = &'a Operation>, taped: Taped) {
    for operation in operations {
        let (result, outcome, steps) = run(operation, taped, Fault::None);
        // The longest spend their steps in one loop under the lock, where all stops are alike.
        for step in (0..steps.len()).step_by(steps.len().div_ceil(500)) {
            let stopped = run(operation, taped, Fault::Stop(step));
            assert!(stopped.0 == result && stopped.1 == outcome);
        }
    }
}

macro_rules! strike {
    ($($module:ident: $operations:expr),*) => {$(
        mod $module {
            #[test]
            fn killed() {
                super::kill($operations);
            }

            #[test]
            fn stopped() {
                super::stop($operations, None);
            }
        }
    )*};
}

strike!(
    puts: super::PUTS,
    gets: super::GETS,
    upkeep: super::UPKEEP,
    indexing: super::INDEXING,
    pipes: super::PIPES
);

#[test]
fn a_clear_that_is_cut_short_has_discarded_the_oldest() {
    let outcomes = outcomes_of_kills(&CLEAR, None);
    let all = &outcomes[0].tuples;
    assert!(outcomes.iter().map(|it| &it.tuples[..]).eq((0..=3).map(|gone| &all[gone..])));
    stop(&[CLEAR], None);
}

#[test]
fn tuples_that_were_given_to_the_dead_go_back_in_their_order() {
    let Scene { mut rig, mut bystander, .. } = Scene::new();
    let victim = rig.port();
    for name in ["t1", "t2", "t3"] {
        victim.locked(SPACE, |it| it.enlist(b"t*", Ask::GET, 0)).unwrap();
        put(&mut bystander, name, b"");
    }
    put(&mut bystander, "t4", b"");
    rig.keeper.dismiss(victim.store().member());
    rig.keeper.clear_up().unwrap();
    assert_eq!(
        Vec::from_iter(rig.drain(SPACE).into_iter().map(|it| it.0)),
        ["t1", "t2", "t3", "t4"]
    );
    assert_eq!(victim.locked(SPACE, |_| Ok(())), Err(Error::Abandoned));
}

/// A process that is stopped just as it rings, while another sends a message.
struct SlowRinger(Mutex<Box<Port>>);

impl Process for SlowRinger {
    fn ring(&self) {
        self.0.lock().unwrap().send(PIPE, b"").unwrap();
    }
}

#[test]
fn one_who_is_stopped_while_waking_the_daemon_keeps_nobody_else_from_it() {
    let Scene { mut rig, bystander, .. } = Scene::new();
    let mut victim = rig.port_in(SlowRinger(bystander.into()));
    rig.locked(SPACE).enlist(b"t*", Ask::GET, 0).unwrap();
    rig.locked(PIPE).enlist(b"*", Ask::NOTICE, 0).unwrap();
    assert!(rig.keeper.may_sleep());
    put(&mut victim, "t1", b"");
    assert!(rig.bell.has_rung());
}

#[test]
fn a_stopped_getter_believes_nothing_of_a_record_whose_memory_has_another_use_by_now() {
    for stop in 0.. {
        let Scene { mut rig, mut bystander, .. } = Scene::new();
        let mut victim = rig.port();
        warm_up(&mut victim, "t*");
        put(&mut bystander, "t1", b"first");
        let (steps, bystander) = (Rc::new(Cell::new(0)), RefCell::new(bystander));
        let seen = steps.clone();
        let probe = move |_: Access<'_>| {
            if seen.replace(seen.get() + 1) == stop {
                let port = &mut *bystander.borrow_mut();
                without_waiting(|| {
                    (0..9).for_each(|_| _ = put(port, "t1", &[1; 8000]));
                    Draft::new(port.store(), 64 << 10, Room::Ordinary).unwrap().fill(b'x');
                });
            }
            None
        };
        let (name, value) = with_probe(probe, || get(&mut victim, "t*")).unwrap();
        assert!(name == "t1" && (value == b"first" || value == [1; 8000]));
        if steps.get() <= stop {
            break;
        }
    }
}
