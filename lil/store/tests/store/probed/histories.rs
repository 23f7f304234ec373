//! Short random programs run at once. Each outcome is that of some order of whole calls on the model.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;
use sng_store::{Ask, Error, Found, Locked, Patience, Port, Room, Store, Value};

use super::coroutine::give_way;
use super::scheduler::Scheduler;
use crate::model::{Space, is_match};
use crate::rig::{
    AMPLE, LARGE, READ, Rig, SPACE, Tuple, fetch, get, put, rebuild, tuple_of, value, warm_up,
};

const NAMES: [&str; 5] = ["a1", "a2", "a3", "b1", "b2"];
const PATTERNS: [&str; 8] = ["*", "*", "a*", "a*", "*1", "b?", "a1", "b2"];

#[derive(Clone, Copy, Debug)]
enum Call {
    /// A name, and the mark and the length of a value.
    Put(&'static str, u64, usize),
    Fetch(&'static str, Ask),
    Await(&'static str, Ask),
    Count(&'static str),
    Clear,
    Rebuild,
}

#[derive(Debug, PartialEq)]
enum Reply {
    Done,
    Replaced(bool),
    Found(Option<Tuple>),
    Count(u64),
}

fn draw_call(random: &mut Rng) -> Call {
    let pattern = random.choice(PATTERNS).unwrap();
    match random.u8(..40) {
        0..16 => {
            let len = random.choice([8, 9, 24, 24, 8000, LARGE]).unwrap();
            Call::Put(random.choice(NAMES).unwrap(), random.u64(..), len)
        }
        16..27 => Call::Fetch(pattern, Ask::GET),
        27..29 => Call::Fetch(pattern, READ),
        29..33 => Call::Await(pattern, Ask::GET),
        33 => Call::Await(pattern, READ),
        34..36 => Call::Count(pattern),
        36 => Call::Clear,
        _ => Call::Rebuild,
    }
}

fn on_model(call: Call, space: &mut Space) -> Reply {
    match call {
        Call::Put(name, mark, len) => Reply::Replaced(space.put(name, &value(mark, len))),
        Call::Fetch(pattern, ask) | Call::Await(pattern, ask) => {
            Reply::Found(space.fetch(pattern, ask))
        }
        Call::Count(pattern) => Reply::Count(space.count(pattern)),
        Call::Clear => {
            space.0.clear();
            Reply::Done
        }
        Call::Rebuild => Reply::Done,
    }
}

fn on_port(call: Call, port: &mut Port) -> Reply {
    match call {
        Call::Put(name, mark, len) => Reply::Replaced(put(port, name, &value(mark, len))),
        Call::Fetch(pattern, ask) => Reply::Found(fetch(port, SPACE, pattern, ask, Patience::None)),
        Call::Await(pattern, ask) => {
            Reply::Found(fetch(port, SPACE, pattern, ask, Patience::Endless))
        }
        _ => under_lock(call, port.store()),
    }
}

/// As the daemon does it, which does not wait for a match here.
fn under_lock(call: Call, store: &Arc<Store>) -> Reply {
    let mut locked = loop {
        match Locked::new(store, SPACE) {
            Err(Error::Busy) => give_way(),
            locked => break locked.unwrap(),
        }
    };
    match call {
        Call::Put(name, mark, len) => Reply::Replaced(
            locked.put(name.as_bytes(), Value::Bytes(&value(mark, len)), Room::Ordinary).unwrap(),
        ),
        Call::Fetch(pattern, ask) | Call::Await(pattern, ask) => {
            let mut found = Found::default();
            let is_found = locked.fetch(pattern.as_bytes(), ask, &mut found).unwrap();
            Reply::Found(is_found.then(|| tuple_of(&found)))
        }
        Call::Count(pattern) => Reply::Count(locked.count(pattern.as_bytes()).unwrap()),
        Call::Clear => locked.clear().map(|()| Reply::Done).unwrap(),
        Call::Rebuild => {
            rebuild(&mut locked);
            Reply::Done
        }
    }
}

struct Event {
    call: Call,
    start: u32,
    /// When it returned, and what.
    end: Option<(u32, Reply)>,
}

#[derive(Default)]
struct History {
    clock: Cell<u32>,
    events: RefCell<Vec<Event>>,
}

impl History {
    fn record(&self, call: Call, make: impl FnOnce(Call) -> Reply) {
        let (at, tick) = (self.events.borrow().len(), || self.clock.replace(self.clock.get() + 1));
        self.events.borrow_mut().push(Event { call, start: tick(), end: None });
        let reply = make(call);
        self.events.borrow_mut()[at].end = Some((tick(), reply));
    }

    fn awaited(&self) -> Option<&'static str> {
        self.events.borrow().iter().find_map(|event| match event {
            Event { call: Call::Await(pattern, _), end: None, .. } => Some(*pattern),
            _ => None,
        })
    }
}

/// Whether the events that are `left`, one for each bit, can take `space` to `last` in some order.
fn can_be_ordered(
    events: &[Event],
    left: u128,
    (space, last): (&Space, &Space),
    tried: &mut HashSet<(u128, Space)>,
) -> bool {
    let pending = || events.iter().enumerate().filter(|it| left >> it.0 & 1 != 0);
    let Some(first_end) = pending().map(|it| it.1.end.as_ref().unwrap().0).min() else {
        return space == last;
    };
    pending().filter(|it| it.1.start < first_end).any(|(at, event)| {
        let (mut space, left) = (space.clone(), left & !(1 << at));
        on_model(event.call, &mut space) == event.end.as_ref().unwrap().1
            && tried.insert((left, space.clone()))
            && can_be_ordered(events, left, (&space, last), tried)
    })
}

fn run(seed: u64) {
    println!("seed {seed}");
    let (mut random, mut rig) = (Rng::with_seed(seed), Rig::new(AMPLE));
    let (mut scheduler, history) = (Scheduler::new(seed), Rc::<History>::default());
    let mut ports = [(); 3].map(|()| rig.port());
    for port in &mut ports {
        ["*", "a*", "*1"].into_iter().for_each(|pattern| warm_up(port, pattern));
    }
    if seed.is_multiple_of(4) {
        // The ring then comes round, or is found full, during the run.
        for _ in 0..250 {
            put(&mut ports[0], "a", b"");
            get(&mut ports[1], "a*");
        }
    }
    let mut draw_calls = || Vec::from_iter((0..8).map(|_| draw_call(&mut random)));
    for mut port in ports {
        let (calls, history) = (draw_calls(), history.clone());
        scheduler.spawn(move || {
            calls.into_iter().for_each(|call| history.record(call, |it| on_port(it, &mut port)));
        });
    }
    let spawn_daemon = |scheduler: &mut Scheduler, calls: Vec<Call>| {
        let (store, history) = (rig.store().clone(), history.clone());
        scheduler.spawn(move || {
            calls.into_iter().for_each(|call| history.record(call, |it| under_lock(it, &store)));
        });
        while scheduler.turn() {}
    };
    spawn_daemon(&mut scheduler, draw_calls());
    while let Some(pattern) = history.awaited() {
        let asleep = history.events.borrow().iter().filter(|it| it.end.is_none()).count();
        assert_eq!(rig.keeper.status().unwrap()[0].waiting.len(), asleep, "a lost wake-up");
        assert_eq!(rig.locked(SPACE).count(pattern.as_bytes()), Ok(0), "one sleeps beside a match");
        let name = NAMES.into_iter().find(|name| is_match(pattern, name)).unwrap();
        spawn_daemon(&mut scheduler, vec![Call::Put(name, random.u64(..), 8)]);
    }
    let (events, last) = (history.events.take(), Space(rig.drain(SPACE)));
    let (all, first) = ((1 << events.len()) - 1, Space::default());
    assert!(can_be_ordered(&events, all, (&first, &last), &mut HashSet::new()));
    rig.assert_nothing_is_left();
}

#[test]
fn concurrent_calls_are_linearizable() {
    (0..1500).for_each(run);
}
