//! Scribbles on a store in use, and goes on using it. A fuzz target shares this.
//!
//! Any call may fail, but none may panic or go on for long.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use sng_shm::Word;
use sng_shm::probe::Access;
use sng_store::{
    Ask, Error, Fetched, Form, Found, Keeper, Locked, Patience, Port, Result, Room, Stage, Value,
    WaiterId,
};

use super::probing::{LEFT_UNDONE, die, mortal, with_probe, without_waiting};
use crate::rig::{LARGE, PIPE, READ, Rig, SPACE, get, put, warm_up};

/// For one call. The longest table has a million words.
const ACCESSES: u64 = 4_000_000;

/// Records lie on word boundaries, so where a large value is can be found after this name.
const LARGE_NAME: &str = "t-large-";

const PATTERNS: [&str; 8] = ["*", "t*", "t7", "x1*", "*3y", "x*2y", "*1*", LARGE_NAME];
const NAMES: [&str; 6] = ["t7", "t99", "x12y", "wanted", "new", LARGE_NAME];
const LENS: [usize; 4] = [0, 30, 8000, LARGE];
const ASKS: [Ask; 4] =
    [Ask::GET, READ, Ask::NOTICE, Ask { form: Form::Part, limit: 9, ..Ask::GET }];

/// It gives zeros after its end.
struct Script<'a>(&'a [u8]);

impl Script<'_> {
    fn number(&mut self, bytes: usize) -> u64 {
        let mut next = || self.0.split_off_first().copied().unwrap_or(0);
        (0..bytes).fold(0, |number, _| number << 8 | u64::from(next()))
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::try_from(self.number(2)).unwrap() % choices.len()]
    }
}

struct World {
    rig: Rc<RefCell<Rig>>,
    ports: Vec<Box<Port>>,
    waiters: Vec<WaiterId>,
}

impl World {
    /// It has some of everything: cursors, indexes, uncounted takes, waiters, loans and free runs.
    fn new() -> Self {
        let mut rig = Rig::new(1 << 20);
        let (mut first, mut second) = (rig.port(), rig.port());
        let mut waiters = Vec::new();
        warm_up(&mut first, "t*");
        for pattern in ["t1", "want*", "*ted", "*ant*"] {
            waiters.push(
                second.locked(SPACE, |it| it.enlist(pattern.as_bytes(), Ask::GET, 0)).unwrap(),
            );
        }
        for number in 0..20 {
            put(&mut second, &format!("t{number}"), &[1; 20]);
            put(&mut second, &format!("x{number}y"), &[]);
        }
        for len in [LARGE, 3 * LARGE, LARGE] {
            put(&mut second, LARGE_NAME, &vec![2; len]);
            second.send(PIPE, &vec![3; len / 2]).unwrap();
        }
        assert_eq!(get(&mut second, "x*z"), None);
        second.fetch(SPACE, LARGE_NAME.as_bytes(), READ, Patience::None).unwrap();
        first.fetch(PIPE, b"*", ASKS[3], Patience::None).unwrap();
        (0..3).for_each(|_| _ = get(&mut first, "t*"));
        waiters.push(rig.locked(SPACE).enlist(b"new", READ, 0).unwrap());
        Self { rig: Rc::new(rig.into()), ports: vec![first, second], waiters }
    }

    fn scribble(&self, script: &mut Script<'_>) {
        let region = &self.rig.borrow().region;
        let [word, other] = [(); 2].map(|()| region.at::<Word>(script.choose(&TARGETS)).unwrap());
        let (old, small) = (word.get(), script.number(1));
        word.set(match script.number(1) % 8 {
            0 => script.number(8),
            1 => old ^ 1 << (small % 64),
            2 => small % 8,
            3 => old.wrapping_add(small % 16).wrapping_sub(8),
            4 => old & !0xffff_ffff | small,
            5 => old & 0xffff_ffff | (small % 32) << 32,
            6 => u64::MAX >> (small % 64),
            _ => other.get(),
        });
    }

    fn keepers_call(&mut self, script: &mut Script<'_>) -> Result<()> {
        let (rig, id) = (&mut *self.rig.borrow_mut(), script.choose(&self.waiters));
        let (keeper, mut found) = (&mut rig.keeper, Found::default());
        match script.number(1) % 8 {
            0 => keeper.status().map(drop),
            1 => keeper.make_room(),
            2 => keeper.withdraw(id),
            3 => found.collect(keeper.store(), id).map(|()| look_at(&found)),
            4 => keeper.served().and(keeper.take_times(Duration::from_secs(1))).map(drop),
            5 => {
                keeper.relax();
                _ = (keeper.may_sleep(), keeper.take_news(), keeper.holders().count());
                keeper.clear_up()
            }
            _ => {
                self.kill_at_work(keeper, script.number(1));
                keeper.clear_up()
            }
        }
    }

    /// Kills a member so many steps into a put, which leaves the keeper something to repair.
    fn kill_at_work(&self, keeper: &mut Keeper, steps: u64) {
        let (port, left) = (&self.ports[1], Cell::new(steps + 1));
        let probe = move |access: Access<'_>| match left.replace(left.get().saturating_sub(1)) {
            0 => LEFT_UNDONE,
            steps if steps == 1 || matches!(access, Access::Pause) => {
                left.set(0);
                die()
            }
            _ => None,
        };
        let put = |locked: &mut Locked<'_>| {
            locked.put(b"wanted", Value::Bytes(&[4; LARGE]), Room::Granted)
        };
        with_probe(probe, || {
            mortal(|| Locked::new(port.store(), SPACE).and_then(|mut it| put(&mut it)))
        });
        if keeper.module_of(port.store().member()).is_some() {
            keeper.dismiss(port.store().member());
        }
    }

    fn locked_call(&mut self, script: &mut Script<'_>) -> Result<()> {
        let rig = self.rig.borrow();
        let mut locked = Locked::new(rig.store(), script.choose(&[SPACE, SPACE, SPACE, PIPE]))?;
        let (pattern, name) =
            (script.choose(&PATTERNS).as_bytes(), script.choose(&NAMES).as_bytes());
        let (bytes, ask) = (vec![5; script.choose(&LENS)], script.choose(&ASKS));
        let (value, mut found) = (Value::Bytes(&bytes), Found::default());
        match script.number(1) % 16 {
            0..3 => locked.put(name, value, Room::Ordinary).map(drop),
            3 => (0..20).try_for_each(|_| locked.put(name, value, Room::Granted).map(drop)),
            4..8 => locked.fetch(pattern, ask, &mut found).map(|it| {
                if it {
                    look_at(&found)
                }
            }),
            8 | 9 => locked.count(pattern).and(locked.growth(name, bytes.len())).map(drop),
            10 => locked.restore(&[(name, value)]),
            11 => locked.enlist(pattern, ask, 0).map(|id| self.waiters.push(id)),
            12 => locked.enlist_for_room(0).map(|id| self.waiters.push(id)),
            13 => locked.cancel(script.choose(&self.waiters)).map(drop),
            14 => locked.clear(),
            _ => locked.end(script.choose(&[Stage::Closed, Stage::Unread])),
        }
    }

    fn members_call(&mut self, script: &mut Script<'_>) -> Result<()> {
        let port = &mut self.ports[0];
        let (pattern, name) =
            (script.choose(&PATTERNS).as_bytes(), script.choose(&NAMES).as_bytes());
        let (bytes, ask) = (vec![6; script.choose(&LENS)], script.choose(&ASKS));
        let (object, pattern, ask) = match script.number(1) % 6 {
            0 => return port.put(SPACE, name, Value::Bytes(&bytes), Room::Ordinary).map(drop),
            1 => return port.send(PIPE, &bytes),
            2 => (PIPE, &b"*"[..], ASKS[3]),
            3 => (SPACE, pattern, ask),
            _ => (SPACE, &b"t*"[..], Ask::GET),
        };
        let fetched = port.fetch(object, pattern, ask, Patience::None)?;
        if fetched == Fetched::Found {
            look_at(&port.found);
        }
        Ok(())
    }

    /// A member that waits must give up once the keeper has found damage. Otherwise it is killed.
    fn watch(&self, is_daemon: bool) -> impl Fn(Access<'_>) -> Option<u64> + use<> {
        let (rig, accesses) = (self.rig.clone(), Cell::new(0));
        let (is_dead, naps_since_told) = (Cell::new(false), Cell::new(0));
        move |access| {
            if is_dead.get() {
                return LEFT_UNDONE;
            }
            assert!(accesses.replace(accesses.get() + 1) < ACCESSES, "a call goes on and on");
            if !matches!(access, Access::Pause | Access::Sleep(..)) {
                return None;
            }
            assert!(!is_daemon, "the daemon waits");
            if matches!(access, Access::Pause) {
                return Some(0);
            }
            assert!(naps_since_told.replace(naps_since_told.get() + 1) < 3, "a member waits on");
            let keeper = &rig.borrow().keeper;
            if without_waiting(|| keeper.status().map_err(|it| keeper.spread(it))).is_ok() {
                is_dead.set(true);
                die();
            }
            Some(1)
        }
    }
}

fn look_at(found: &Found) {
    std::hint::black_box((found.name().last().copied(), found.value().last().copied()));
}

/// The offsets of the words that a new world's members have used.
static TARGETS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let addresses = Rc::new(RefCell::new(BTreeSet::new()));
    let seen = addresses.clone();
    let probe = move |access: Access<'_>| {
        if let Access::Load(word, _) | Access::Store(word, ..) | Access::SwapIf(word, ..) = access {
            seen.borrow_mut().insert(std::ptr::from_ref(word).addr() as u64);
        }
        None
    };
    let world = with_probe(probe, World::new);
    let region = &world.rig.borrow().region;
    let start = region.span(0, 0).unwrap().as_ptr().addr() as u64;
    let addresses = addresses.borrow();
    let mut offsets =
        Vec::from_iter(addresses.range(start..start + region.size()).map(|it| it - start));
    let (last, name) = (*offsets.last().unwrap(), LARGE_NAME.as_bytes());
    let records = (last - 400_000..last + 400_000).step_by(8);
    let is_large = |&at: &u64| region.at::<Word>(at).unwrap().get().to_ne_bytes() == name;
    offsets.extend(records.filter(is_large).flat_map(|at| [at + 8, at + 16]));
    offsets
});

/// Returns whether any call has found damage.
pub fn play(script: &[u8]) -> bool {
    let (mut world, mut script, mut has_noticed) = (World::new(), Script(script), false);
    (0..=script.number(1) % 8).for_each(|_| world.scribble(&mut script));
    while !script.0.is_empty() {
        let call = match script.number(1) % 16 {
            0..2 => {
                world.scribble(&mut script);
                continue;
            }
            2..5 => World::keepers_call,
            5..13 => World::locked_call,
            _ => {
                let probe = world.watch(false);
                let result = with_probe(probe, || mortal(|| world.members_call(&mut script)));
                // Every later call would fail at its first step.
                if result.is_none_or(|it| it == Err(Error::Damaged)) {
                    has_noticed |= result.is_some();
                    break;
                }
                continue;
            }
        };
        let result = with_probe(world.watch(true), || call(&mut world, &mut script));
        has_noticed |= result == Err(Error::Damaged);
    }
    // Loans need the heap's lock, which may be held by nobody.
    world.rig.borrow().keeper.spread(Error::Damaged);
    has_noticed
}
