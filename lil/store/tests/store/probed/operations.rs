//! Every kind of operation, each in a scene that sends it down one path, for faults to strike.

use sng_store::limits::PIPE_BYTES;
use sng_store::{Ask, Draft, Fetched, Locked, Patience, Port, Room, Stage, Value, WaiterId};

use crate::pipes::part;
use crate::rig::{LARGE, PIPE, READ, Rig, SPACE, Tuple, fetch, get, put, rebuild, value, warm_up};

/// All but the victim.
pub struct Scene {
    pub rig: Rig,
    /// Its gets by `t*` take no lock.
    pub bystander: Box<Port>,
    /// Each with whether it is the daemon's, and not the bystander's.
    pub waiters: Vec<(WaiterId, bool)>,
}

impl Scene {
    pub fn new() -> Self {
        let mut rig = Rig::new(4 << 20);
        let mut bystander = rig.port();
        warm_up(&mut bystander, "t*");
        Self { rig, bystander, waiters: Vec::new() }
    }

    fn put(&mut self, name: &str, len: usize) {
        put(&mut self.bystander, name, &value(name.bytes().map(u64::from).sum(), len));
    }

    pub fn put_three(&mut self, len: usize) {
        ["t1", "t2", "t3"].into_iter().for_each(|name| self.put(name, len));
    }

    fn enlist(&mut self, object: u32, pattern: &str, ask: Ask, is_daemons: bool) {
        let store = if is_daemons { self.rig.store() } else { self.bystander.store() };
        let id = Locked::new(store, object).unwrap().enlist(pattern.as_bytes(), ask, 0);
        self.waiters.push((id.unwrap(), is_daemons));
    }

    /// Two readers and two getters, of which the last is left waiting by one put.
    fn enlist_four(&mut self) {
        for (pattern, ask, is_daemons) in [
            ("t1", READ, false),
            ("*1", READ, true),
            ("t*", Ask::GET, false),
            ("*", Ask::GET, false),
        ] {
            self.enlist(SPACE, pattern, ask, is_daemons);
        }
    }

    pub fn send(&mut self, len: usize) {
        let message = value(len as u64, len);
        self.rig.locked(PIPE).put(b"", Value::Bytes(&message), Room::Granted).unwrap();
    }

    /// More than are looked at one by one.
    fn put_many(&mut self) {
        (0..34).for_each(|number| self.put(&format!("x{number}y"), 1));
    }
}

pub struct Operation {
    pub name: &'static str,
    /// The victim's gets by `t*` take no lock either.
    pub prepare: fn(&mut Scene, &mut Port),
    /// What the victim does, and what that brings it.
    pub act: fn(&mut Port) -> Option<Tuple>,
    /// What others do once the victim sleeps, or else after its end.
    pub answer: fn(&mut Scene),
}

pub const fn operation(
    name: &'static str,
    prepare: fn(&mut Scene, &mut Port),
    act: fn(&mut Port) -> Option<Tuple>,
) -> Operation {
    Operation { name, prepare, act, answer: |_| {} }
}

fn put_new(victim: &mut Port, name: &str, len: usize) -> Option<Tuple> {
    put(victim, name, &value(7, len));
    None
}

fn locked(victim: &Port, object: u32, call: fn(&mut Locked<'_>)) -> Option<Tuple> {
    call(&mut Locked::new(victim.store(), object).unwrap());
    None
}

fn must_get(victim: &mut Port, pattern: &str) -> Option<Tuple> {
    Some(get(victim, pattern).unwrap())
}

pub fn read_part(victim: &mut Port, limit: u32) -> Option<Tuple> {
    Some(fetch(victim, PIPE, "*", part(limit), Patience::None).unwrap())
}

fn await_task(victim: &mut Port) -> Option<Tuple> {
    Some(fetch(victim, SPACE, "t*", Ask::GET, Patience::Endless).unwrap())
}

pub const PUTS: &[Operation] = &[
    operation("first put", |_, _| {}, |it| put_new(it, "t1", 10)),
    operation("put", |scene, _| scene.put_three(10), |it| put_new(it, "t4", 10)),
    operation("large put", |scene, _| scene.put_three(10), |it| put_new(it, "t4", LARGE)),
    operation("overwrite", |scene, _| scene.put_three(10), |it| put_new(it, "t2", 20)),
    operation("large overwrite", |scene, _| scene.put_three(LARGE), |it| put_new(it, "t2", LARGE)),
    operation("put to waiters", |scene, _| scene.enlist_four(), |it| put_new(it, "t1", 10)),
    operation(
        "large put to waiters",
        |scene, _| scene.enlist_four(),
        |it| put_new(it, "t1", LARGE),
    ),
    operation(
        "put to a reader",
        |scene, _| scene.enlist(SPACE, "t?", READ, false),
        |it| put_new(it, "t1", LARGE),
    ),
    operation(
        "put that reaps a chunk and opens one",
        |scene, victim| {
            for number in 0..16 {
                scene.put(&format!("t{number}"), 8000);
            }
            (0..9).for_each(|_| _ = must_get(victim, "t*"));
        },
        |it| put_new(it, "u", 8000),
    ),
    operation(
        "draft",
        |_, _| {},
        |it| Draft::new(it.store(), LARGE, Room::Ordinary).map(|_| None).unwrap(),
    ),
    operation(
        "draft that free pages must make way for",
        |scene, victim| {
            let freed = Draft::new(victim.store(), 1200 << 10, Room::Ordinary);
            scene.put("t1", LARGE);
            drop(freed);
        },
        |it| Draft::new(it.store(), 3 << 20, Room::Ordinary).map(|_| None).unwrap(),
    ),
];

pub const GETS: &[Operation] = &[
    operation("get with no lock", |scene, _| scene.put_three(10), |it| must_get(it, "t*")),
    operation(
        "watched get with no lock",
        |scene, _| {
            scene.put_three(10);
            scene.rig.keeper.make_room().unwrap();
        },
        |it| must_get(it, "t*"),
    ),
    operation("get by name", |scene, _| scene.put_three(10), |it| must_get(it, "t2")),
    operation("get by a new cursor", |scene, _| scene.put_three(10), |it| must_get(it, "*")),
    operation("large get", |scene, _| scene.put_three(LARGE), |it| must_get(it, "t*")),
    operation(
        "large read",
        |scene, _| scene.put_three(LARGE),
        |it| fetch(it, SPACE, "t2", READ, Patience::None),
    ),
    Operation { answer: |it| it.put("t1", 10), ..operation("wait", |_, _| {}, await_task) },
    Operation {
        answer: |it| it.put("t1", LARGE),
        ..operation("large wait", |_, _| {}, await_task)
    },
    operation(
        "enlist and cancel",
        |scene, _| scene.enlist_four(),
        |victim| {
            let id = victim.locked(SPACE, |it| it.enlist(b"t*", Ask::GET, 0)).unwrap();
            assert_eq!(victim.locked(SPACE, |it| it.cancel(id)), Ok(true));
            None
        },
    ),
];

pub const CLEAR: Operation = operation(
    "clear",
    |scene, _| {
        scene.put_three(10);
        scene.put("t2", LARGE);
    },
    |victim| locked(victim, SPACE, |it| it.clear().unwrap()),
);

pub const UPKEEP: &[Operation] = &[
    operation(
        "rebuild",
        |scene, victim| {
            scene.put_three(10);
            scene.put("t3", LARGE);
            must_get(victim, "t*");
        },
        |victim| locked(victim, SPACE, rebuild),
    ),
    operation(
        "put into a full ring",
        |scene, victim| {
            scene.put("old", 10);
            for _ in 0..254 {
                scene.put("gone", 0);
                must_get(victim, "gone");
            }
        },
        |it| put_new(it, "t1", 10),
    ),
    operation(
        "get that compacts",
        |scene, victim| {
            for number in 0..5 {
                scene.put(&format!("t{number}"), if number == 1 { LARGE } else { 10 });
                (0..8).for_each(|_| scene.put("padding", 8100));
            }
            assert!(victim.store().occupied() > 5 * 65_536);
        },
        |victim| {
            let tuple = must_get(victim, "t0");
            assert!(victim.store().occupied() < 3 * 65_536);
            tuple
        },
    ),
];

pub const INDEXING: &[Operation] = &[
    operation("get that builds an index", |scene, _| scene.put_many(), |it| must_get(it, "x33*")),
    operation(
        "get from two indexes",
        |scene, victim| {
            scene.put_many();
            assert_eq!(get(victim, "x*z"), None);
        },
        |it| must_get(it, "x7y"),
    ),
];

pub const PIPES: &[Operation] = &[
    operation(
        "send to a reader",
        |scene, _| scene.enlist(PIPE, "*", part(5), false),
        |it| it.send(PIPE, b"message").map(|()| None).unwrap(),
    ),
    operation("part", |scene, _| scene.send(100), |it| read_part(it, 30)),
    operation("large part", |scene, _| scene.send(LARGE), |it| read_part(it, 30)),
    operation(
        "read that makes room",
        |scene, victim| {
            assert_eq!(victim.fetch(PIPE, b"*", part(1), Patience::None), Ok(Fetched::Missed));
            scene.send(100);
            scene.send(PIPE_BYTES - 100);
            let id = scene.bystander.locked(PIPE, |it| it.enlist_for_room(0));
            scene.waiters.push((id.unwrap(), false));
        },
        |it| read_part(it, 100),
    ),
    operation(
        "close",
        |scene, _| (0..2).for_each(|it| scene.enlist(PIPE, "*", part(5), it == 0)),
        |victim| locked(victim, PIPE, |it| it.end(Stage::Closed).unwrap()),
    ),
];
