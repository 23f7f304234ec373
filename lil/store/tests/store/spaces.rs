//! Random programs on a space, one call at a time, agree with the model.

use fastrand::Rng;
use sng_store::limits::LARGE_BYTES;
use sng_store::{
    Ask, Draft, Error, Fetched, Form, Found, Loan, Patience, Port, Room, Value, WaiterId, cost_of,
};
use sng_wire::control::Wait;

use crate::model::{Space, effect, is_match};
use crate::rig::{AMPLE, LARGE, READ, Rig, SPACE, Tuple, get, put, tuple_of, value, warm_up};

/// More than there are cursors.
const HOT: [&str; 7] = ["*", "task*", "res*", "*_1", "t*_2", "*s?1*", "job?*"];
const STEMS: [&str; 4] = ["task", "res", "job", "t"];

struct Waiter {
    id: WaiterId,
    /// The number of its port, or `None` for the daemon.
    port: Option<usize>,
    pattern: String,
    ask: Ask,
    answer: Option<Tuple>,
}

/// What one seed's program leans towards.
struct Habits {
    names: u32,
    hot_patterns: usize,
    longest: usize,
    /// The steps for which the space grows, before it shrinks for as many.
    tide: u32,
}

struct Program {
    random: Rng,
    habits: Habits,
    ports: [Box<Port>; 3],
    model: Space,
    waiters: Vec<Waiter>,
    loans: Vec<(Loan, Vec<u8>)>,
    /// Puts, takes and reads.
    counts: [u64; 3],
    refusals: u32,
    rig: Rig,
}

fn assert_found(found: &Found, ask: Ask, (name, value): &Tuple) {
    assert_eq!((found.name(), found.len), (name.as_bytes(), value.len()));
    assert!(!effect(ask, value.len()).0 || found.value() == value, "the value of {name}");
}

impl Program {
    fn new(seed: u64, limit: u64) -> Self {
        let (mut random, mut rig) = (Rng::with_seed(seed), Rig::new(limit));
        let habits = Habits {
            names: random.choice([4, 60, 3000]).unwrap(),
            hot_patterns: random.choice([2, 4, HOT.len()]).unwrap(),
            longest: random.choice([20, 3000, LARGE_BYTES]).unwrap(),
            tide: random.choice([40, 400, 2000]).unwrap(),
        };
        let ports = [(); 3].map(|()| rig.port());
        let (model, waiters, loans, counts, refusals) = Default::default();
        Self { random, habits, ports, model, waiters, loans, counts, refusals, rig }
    }

    fn name(&mut self) -> String {
        let (stem, number) = (self.random.usize(..4), self.random.u32(..self.habits.names));
        let padding = if number % 50 == 3 { "-".repeat(115) } else { String::new() };
        format!("{}{number}{padding}_{}", STEMS[stem], number % 3)
    }

    fn pattern(&mut self) -> String {
        let name = match self.random.choice(&self.model.0) {
            Some(tuple) if self.random.u8(..4) > 0 => tuple.0.clone(),
            _ => self.name(),
        };
        let cut = self.random.usize(1..name.len());
        match self.random.u8(..14) {
            0 | 1 => name,
            2 => format!("{}*", &name[..cut]),
            3 => format!("*{}", &name[cut..]),
            4 => format!("{}*{}", &name[..cut / 2], &name[cut..]),
            5 => format!("{}?{}", &name[..cut], &name[cut + 1..]),
            6 => format!("*{}*", &name[cut / 2..cut]),
            _ => HOT[self.random.usize(..self.habits.hot_patterns)].into(),
        }
    }

    fn ask(&mut self) -> Ask {
        let form = self.random.choice([Form::Cut, Form::Whole, Form::Notice]).unwrap();
        let limit = self.random.choice([0, 10, 2000, u32::MAX]).unwrap();
        if self.random.u8(..3) > 0 {
            Ask::GET
        } else {
            Ask { takes: self.random.bool(), form, limit }
        }
    }

    fn value(&mut self) -> Vec<u8> {
        let len = match self.random.u8(..40) {
            0 => self.random.usize(LARGE_BYTES..5 * LARGE_BYTES),
            1 => LARGE_BYTES - self.random.usize(..2),
            2 => 0,
            _ => self.random.usize(..self.habits.longest),
        };
        value(self.random.u64(..), len)
    }

    fn model_fetch(&mut self, pattern: &str, ask: Ask) -> Option<Tuple> {
        let tuple = self.model.fetch(pattern, ask)?;
        let (is_given, leaves) = effect(ask, tuple.1.len());
        self.counts[if leaves { 1 } else { 2 }] += u64::from(is_given);
        Some(tuple)
    }

    fn model_serve(&mut self) {
        for at in 0..self.waiters.len() {
            if let Waiter { pattern, ask, answer: None, .. } = &self.waiters[at] {
                self.waiters[at].answer = self.model_fetch(&pattern.clone(), *ask);
            }
        }
    }

    fn put(&mut self) {
        let (name, value) = (self.name(), self.value());
        let (key, bytes, room) = (name.as_bytes(), Value::Bytes(&value), Room::Ordinary);
        let port = &mut self.ports[self.random.usize(..3)];
        let result = match self.random.u8(..20) {
            0..3 => self.rig.locked(SPACE).put(key, bytes, room),
            3 => Draft::copy(port.store(), &value, room)
                .and_then(|it| port.put(SPACE, key, Value::Large(it.value(value.len())), room)),
            _ => port.put(SPACE, key, bytes, room),
        };
        if result == Err(Error::NoRoom) {
            let store = self.rig.store();
            assert!(!store.allows(cost_of(key.len(), value.len()) + 8192, room));
            self.refusals += 1;
            return;
        }
        assert_eq!(result, Ok(self.model.put(&name, &value)), "a put of {name}");
        self.counts[0] += 1;
        self.model_serve();
    }

    fn fetch(&mut self) {
        let (pattern, ask, at) = (self.pattern(), self.ask(), self.random.usize(..4));
        let expected = self.model_fetch(&pattern, ask);
        let mut ours = Found::default();
        let (is_found, found) = match self.ports.get_mut(at) {
            Some(port) => {
                let fetched = port.fetch(SPACE, pattern.as_bytes(), ask, Patience::None);
                (fetched.unwrap() == Fetched::Found, &mut port.found)
            }
            None => {
                let is_found = self.rig.locked(SPACE).fetch(pattern.as_bytes(), ask, &mut ours);
                (is_found.unwrap(), &mut ours)
            }
        };
        assert_eq!(is_found, expected.is_some(), "a fetch of {pattern}");
        if let Some(tuple) = expected {
            assert_found(found, ask, &tuple);
            self.loans.extend(found.loan.take().map(|loan| (loan, tuple.1)));
        } else if self.waiters.len() < 40 && self.random.bool() {
            let id = match self.ports.get(at) {
                Some(port) => port.locked(SPACE, |it| it.enlist(pattern.as_bytes(), ask, 0)),
                None => self.rig.locked(SPACE).enlist(pattern.as_bytes(), ask, 0),
            };
            let port = (at < 3).then_some(at);
            self.waiters.push(Waiter { id: id.unwrap(), port, pattern, ask, answer: None });
        }
    }

    fn end_wait(&mut self, at: usize) {
        let Waiter { id, port, ask, answer, .. } = self.waiters.remove(at);
        if port.is_none() && self.random.bool() {
            self.rig.keeper.withdraw(id).unwrap();
            return self.model_restore(answer.filter(|it| effect(ask, it.1.len()).1).as_slice());
        }
        assert_eq!(self.rig.locked(SPACE).cancel(id), Ok(answer.is_none()));
        if let Some(tuple) = answer {
            let mut found = Found::default();
            found.collect(port.map_or(self.rig.store(), |it| self.ports[it].store()), id).unwrap();
            assert_found(&found, ask, &tuple);
        }
    }

    fn model_restore(&mut self, tuples: &[Tuple]) {
        for tuple in tuples.iter().rev() {
            self.counts[1] -= 1;
            if self.model.0.iter().all(|it| it.0 != tuple.0) {
                self.model.0.insert(0, tuple.clone());
            }
        }
        self.model_serve();
    }

    /// Takes a few tuples, and gives them back after a put.
    fn restore(&mut self) {
        let mut taken = Vec::new();
        for _ in 0..self.random.u8(..4) {
            let pattern = self.pattern();
            let tuple = get(&mut self.ports[0], &pattern);
            assert!(tuple == self.model_fetch(&pattern, Ask::GET), "a get of {pattern}");
            taken.extend(tuple);
        }
        self.put();
        let tuples = Vec::from_iter(taken.iter().map(|it| (it.0.as_bytes(), Value::Bytes(&it.1))));
        self.rig.locked(SPACE).restore(&tuples).unwrap();
        self.model_restore(&taken);
    }

    fn count(&mut self) {
        let (pattern, name) = (self.pattern(), self.name());
        let count = self.ports[0].locked(SPACE, |it| it.count(pattern.as_bytes()));
        assert_eq!(count, Ok(self.model.count(&pattern)), "a count of {pattern}");
        let waiting = self.waiters.iter().filter(|it| it.answer.is_none() && it.ask.takes);
        let getters = waiting.filter(|it| is_match(&it.pattern, &name)).count() as u64;
        assert_eq!(self.rig.locked(SPACE).waiters(name.as_bytes(), |ask| ask.takes), Ok(getters));
    }

    fn check_status(&mut self) {
        self.rig.keeper.clear_up().unwrap();
        let status = self.rig.keeper.status().unwrap().swap_remove(0);
        assert_eq!((status.items, status.bytes), (self.model.0.len() as u64, self.model.bytes()));
        assert_eq!([status.puts, status.takes, status.reads], self.counts);
        assert!(status.names.iter().eq(self.model.0.iter().take(8).map(|it| &it.0)));
        let (waiting, served): (Vec<_>, Vec<_>) =
            self.waiters.iter().partition(|it| it.answer.is_none());
        let wait =
            |it: &&Waiter| if it.ask.takes { Wait::Get } else { Wait::Read }(it.pattern.clone());
        assert!(status.waiting.into_iter().map(|it| it.wait).eq(waiting.iter().map(wait)));
        let mut ours = Vec::from_iter(served.iter().filter(|it| it.port.is_none()).map(|it| it.id));
        ours.sort();
        assert_eq!(self.rig.keeper.served(), Ok(ours));
    }

    fn step(&mut self, step: u32) {
        let puts = if (step / self.habits.tide).is_multiple_of(2) { 700 } else { 200 };
        match self.random.u32(..1000) {
            roll if roll < puts => self.put(),
            ..900 => self.fetch(),
            900..940 => self.count(),
            940..980 if !self.waiters.is_empty() => {
                let at = self.random.usize(..self.waiters.len());
                self.end_wait(at);
            }
            980..990 => self.check_status(),
            990 => self.restore(),
            991 if self.random.u8(..4) == 0 => {
                self.ports[1].locked(SPACE, |it| it.clear()).unwrap();
                self.model.0.clear();
            }
            992 => self.rig.keeper.make_room().unwrap(),
            _ => self.rig.keeper.relax(),
        }
        if self.loans.len() > 3 {
            let (loan, value) = self.loans.remove(0);
            assert!(*loan == value, "a loan has changed");
        }
    }

    /// Returns how many puts found no room.
    fn run(mut self) -> u32 {
        for step in 0..4000 {
            self.step(step);
            assert!(self.rig.store().used() <= self.rig.store().limit());
        }
        while !self.waiters.is_empty() {
            self.end_wait(0);
        }
        self.check_status();
        assert!(self.rig.drain(SPACE) == self.model.0);
        self.loans.clear();
        self.rig.assert_nothing_is_left();
        self.refusals
    }
}

fn run(seed: u64, limit: u64) -> u32 {
    println!("seed {seed}");
    Program::new(seed, limit).run()
}

#[test]
fn random_programs_agree_with_the_model() {
    assert_eq!((0..24).map(|seed| run(seed, AMPLE)).sum::<u32>(), 0);
}

#[test]
fn they_do_so_at_the_memory_limit_too() {
    assert!((100..116).map(|seed| run(seed, 512 << 10)).sum::<u32>() > 1000);
}

#[test]
fn an_old_tuple_pins_neither_the_log_nor_the_records() {
    let mut rig = Rig::new(AMPLE);
    let mut port = rig.port();
    put(&mut port, "old", b"stays");
    for number in 0..5000 {
        let task = (format!("task{number}"), value(number, 1000));
        put(&mut port, &task.0, &task.1);
        assert_eq!(get(&mut port, "task*"), Some(task));
        assert!(rig.store().occupied() < 300_000);
    }
    assert_eq!(rig.drain(SPACE), [("old".into(), b"stays".into())]);
}

#[test]
fn scattered_survivors_move_together_and_the_ring_shrinks() {
    let mut rig = Rig::new(8 << 20);
    let mut port = rig.port();
    warm_up(&mut port, "go*");
    let tuple = |at| (format!("{}{at}", if at % 50 == 0 { "stay" } else { "go" }), value(at, 500));
    (0..10_000).map(tuple).for_each(|(name, value)| assert!(!put(&mut port, &name, &value)));
    assert!(rig.store().occupied() > 5_000_000);
    while get(&mut port, "go*").is_some() {}
    rig.keeper.status().unwrap();
    assert!(rig.store().occupied() < 500_000, "{}", rig.store().occupied());
    assert!(rig.drain(SPACE).into_iter().eq((0..10_000).step_by(50).map(tuple)));
    rig.assert_nothing_is_left();
}

#[test]
fn the_daemon_hears_of_room_that_a_get_or_a_returned_loan_makes() {
    for len in [1000, LARGE] {
        let mut rig = Rig::new(256 << 10);
        let (mut port, bytes) = (rig.port(), value(0, len));
        warm_up(&mut port, "*");
        let fill = |port: &mut Port, from: u32, room| {
            let mut put = |at: u32| port.put(SPACE, &at.to_le_bytes(), Value::Bytes(&bytes), room);
            (from..).map(&mut put).take_while(|it| *it != Err(Error::NoRoom)).count()
        };
        assert!(fill(&mut port, 0, Room::Ordinary) as u64 >= 220_000 / cost_of(4, len));
        assert!(fill(&mut port, 1000, Room::Reserve) > 0);
        rig.keeper.make_room().unwrap();
        port.fetch(SPACE, b"*", Ask::GET, Patience::None).unwrap();
        if port.found.loan.is_some() {
            rig.keeper.take_news();
            assert_eq!(fill(&mut rig.port(), 2000, Room::Reserve), 0);
            port.found.loan = None;
        }
        assert!(rig.keeper.take_news());
        assert_eq!(fill(&mut port, 2000, Room::Reserve), 1);
    }
}

#[test]
fn a_loan_can_be_put_while_its_tuple_stays_and_more_than_once() {
    let mut rig = Rig::new(AMPLE);
    let (mut port, bytes) = (rig.port(), value(0, LARGE));
    put(&mut port, "first", &bytes);
    port.fetch(SPACE, b"first", READ, Patience::None).unwrap();
    let loan = port.found.loan.take().unwrap();
    for name in ["second", "third", "first"] {
        port.put(SPACE, name.as_bytes(), Value::Large((&loan).into()), Room::Ordinary).unwrap();
    }
    drop(loan);
    for name in ["first", "second", "third"] {
        port.fetch(SPACE, b"*", Ask::GET, Patience::None).unwrap();
        assert!(tuple_of(&port.found) == (name.into(), bytes.clone()));
        port.found.loan = None;
        drop(Draft::copy(port.store(), &value(1, LARGE), Room::Ordinary));
    }
    rig.assert_nothing_is_left();
}
