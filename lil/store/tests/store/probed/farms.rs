//! Long concurrent runs, in which rings turn and grow, memory runs short, and members die.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;
use sng_store::limits::PIPE_BYTES;
use sng_store::{Ask, Error, Fetched, Form, Keeper, Patience, Port, Room, Stage, Value};

use super::coroutine::give_way;
use super::scheduler::Scheduler;
use crate::pipes::part;
use crate::rig::{AMPLE, LARGE, PIPE, Rig, SPACE, fetch, put, value};

const TASKS: u64 = 700;

fn task(number: u64) -> Vec<u8> {
    value(number, Rng::with_seed(number).choice([0, 8, 50, 50, 900, 900, 7000, LARGE]).unwrap())
}

fn unless_busy<T>(result: Result<T, Error>) {
    assert!(matches!(result, Ok(_) | Err(Error::Busy)), "{:?}", result.err());
}

struct Farm {
    rig: RefCell<Rig>,
    /// The first task whose put has not returned.
    next: Cell<u64>,
    taken: RefCell<BTreeSet<u64>>,
}

impl Farm {
    fn produce(&self, port: &mut Port) {
        while self.next.get() < TASKS {
            let (name, bytes) = (format!("task{}", self.next.get()), task(self.next.get()));
            match port.put(SPACE, name.as_bytes(), Value::Bytes(&bytes), Room::Ordinary) {
                Err(Error::NoRoom) => give_way(),
                result => {
                    assert_eq!(result, Ok(false));
                    self.next.update(|it| it + 1);
                    put(port, "old", &bytes[..bytes.len().min(1)]);
                }
            }
        }
    }

    /// `is_ordered` unless a death may put tasks back.
    fn work(&self, port: &mut Port, pattern: &str, is_ordered: bool) {
        let mut last = None;
        loop {
            port.fetch(SPACE, pattern.as_bytes(), Ask::GET, Patience::Endless).unwrap();
            let number = std::str::from_utf8(&port.found.name()[4..]).unwrap().parse().unwrap();
            assert!(port.found.value() == task(number), "task {number} is torn");
            assert!(self.taken.borrow_mut().insert(number), "task {number} is doubled");
            assert!(last.replace(number) < Some(number) || !is_ordered, "task {number} is late");
        }
    }

    fn as_daemon(self: &Rc<Self>, scheduler: &mut Scheduler, call: fn(&mut Keeper)) -> usize {
        let farm = self.clone();
        scheduler.spawn(move || call(&mut farm.rig.borrow_mut().keeper))
    }
}

fn tend(keeper: &mut Keeper) {
    unless_busy(keeper.status());
    unless_busy(keeper.make_room());
    keeper.relax();
    clear_up(keeper);
}

fn clear_up(keeper: &mut Keeper) {
    while keeper.clear_up().inspect_err(|&error| assert_eq!(error, Error::Busy)).is_err() {
        give_way();
    }
}

/// A producer and three workers, of whom about one is killed in so many turns.
fn run_farm(seed: u64, limit: u64, turns_to_a_kill: Option<u32>) {
    println!("seed {seed}");
    let (mut random, mut scheduler) = (Rng::with_seed(!seed), Scheduler::new(seed));
    let farm =
        Rc::new(Farm { rig: Rig::new(limit).into(), next: 0.into(), taken: RefCell::default() });
    let start = |scheduler: &mut Scheduler, role: usize| {
        let (mut port, farm) = (farm.rig.borrow_mut().port(), farm.clone());
        let member = port.store().member();
        let task = scheduler.spawn(move || match role {
            0 => farm.produce(&mut port),
            _ => farm.work(&mut port, ["task*", "t*"][role % 2], turns_to_a_kill.is_none()),
        });
        (task, member)
    };
    let mut members = [0, 1, 2, 3].map(|role| start(&mut scheduler, role));
    let (mut daemon, mut kills) = (farm.as_daemon(&mut scheduler, tend), 0);
    while scheduler.turn() {
        if !scheduler.is_done(daemon) {
            continue;
        }
        if turns_to_a_kill.is_some_and(|turns| random.u32(..turns) == 0) {
            for role in random.choose_multiple(0..4, 2) {
                scheduler.kill(members[role].0);
                farm.rig.borrow_mut().keeper.dismiss(members[role].1);
                // Nobody knows whether the producer's last put has arrived.
                farm.next.update(|it| it + u64::from(role == 0));
                (members[role], kills) = (start(&mut scheduler, role), kills + 1);
            }
            daemon = farm.as_daemon(&mut scheduler, clear_up);
        } else if random.u8(..50) == 0 {
            daemon = farm.as_daemon(&mut scheduler, tend);
        }
    }
    assert!(scheduler.is_done(members[0].0));
    let lost = (0..TASKS).filter(|it| !farm.taken.borrow().contains(it)).count();
    assert!(lost <= kills, "{lost} tasks are lost or not served, after {kills} deaths");
    for (task, member) in members {
        scheduler.kill(task);
        farm.rig.borrow_mut().keeper.dismiss(member);
    }
    let rig = &mut *farm.rig.borrow_mut();
    rig.keeper.clear_up().unwrap();
    assert!(rig.drain(SPACE).iter().all(|it| it.0 == "old"));
    rig.assert_nothing_is_left();
}

#[test]
fn each_task_is_taken_once_whole_and_in_order() {
    (0..10).for_each(|seed| run_farm(seed, [AMPLE, 128 << 10][usize::from(seed % 2 == 0)], None));
}

#[test]
fn a_death_loses_no_more_than_the_task_in_hand() {
    (10..30).for_each(|seed| run_farm(seed, AMPLE, Some(100)));
}

#[test]
fn a_pipe_carries_every_byte_while_both_ends_sleep_by_turns() {
    for seed in 0..12 {
        println!("seed {seed}");
        let (mut rig, mut scheduler) = (Rig::new(AMPLE), Scheduler::new(seed));
        let (mut writer, mut reader, mut random) = (rig.port(), rig.port(), Rng::with_seed(seed));
        let lens = [1, 8000, 8000, 8000, LARGE, PIPE_BYTES / 3];
        let messages =
            Rc::new(Vec::from_iter((0..100).map(|it| value(it, random.choice(lens).unwrap()))));
        let sent = messages.clone();
        scheduler.spawn(move || {
            sent.iter().for_each(|message| writer.send(PIPE, message).unwrap());
            writer.locked(PIPE, |it| it.end(Stage::Closed)).unwrap();
        });
        let reading = scheduler.spawn(move || {
            for mut rest in messages.iter().map(|it| &it[..]) {
                while !rest.is_empty() {
                    let limit = random.choice([5000, 100_000]).unwrap();
                    reader.fetch(PIPE, b"*", part(limit), Patience::Endless).unwrap();
                    assert!(reader.found.value() == rest);
                    rest = &rest[rest.len().min(limit as usize)..];
                }
            }
            assert_eq!(fetch(&mut reader, PIPE, "*", part(1), Patience::Endless), None);
        });
        while scheduler.turn() {}
        assert!(scheduler.is_done(reading), "a lost wake-up");
        rig.assert_nothing_is_left();
    }
}

#[test]
fn every_kind_of_wait_at_a_pipe_learns_of_its_end() {
    for form in [Form::Cut, Form::Whole, Form::Notice, Form::Part] {
        let (mut rig, mut scheduler) = (Rig::new(AMPLE), Scheduler::new(0));
        let (mut reader, closer, ask) = (rig.port(), rig.port(), Ask { form, ..Ask::GET });
        let reading = scheduler.spawn(move || {
            assert_eq!(reader.fetch(PIPE, b"*", ask, Patience::Endless), Ok(Fetched::Ended));
        });
        while scheduler.turn() {}
        scheduler.spawn(move || closer.locked(PIPE, |it| it.end(Stage::Closed)).unwrap());
        while scheduler.turn() {}
        assert!(scheduler.is_done(reading));
    }
}
