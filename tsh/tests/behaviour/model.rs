//! Threads run short random programs at once. Each outcome is that of some order of whole calls on
//! a list of tuples.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use lil::{Error, Fetch, Put, Space};
use sng_store::pattern::matches;
use sng_wire::control::Wait;

use crate::daemon::{Daemon, Route, SPACE};

const ROUNDS: u64 = 150;
const CALLS: usize = 6;

const NAMES: [&str; 5] = ["a1", "a2", "a3", "b1", "b2"];
const PATTERNS: [&str; 8] = ["*", "*", "a*", "a*", "*1", "b?", "a1", "b2"];

/// Small ones, one that has pages of its own, and one that is cached too.
const LENGTHS: [usize; 6] = [8, 8, 24, 2000, 9000, 20_000];

/// What a get that may leave its tuple has room for.
const ROOM: usize = 100;

/// It stands for `len` bytes that repeat its mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Tuple {
    name: &'static str,
    mark: u64,
    len: usize,
}

impl Tuple {
    fn draw(name: &'static str, random: &mut Rng) -> Self {
        Self { name, mark: random.u64(..), len: random.choice(LENGTHS).unwrap() }
    }

    fn of(found: &lil::Tuple) -> Self {
        let name = NAMES.into_iter().find(|it| it.as_bytes() == found.name).unwrap();
        let mark = u64::from_le_bytes(*found.value.first_chunk().unwrap());
        let tuple = Self { name, mark, len: found.value.len() };
        assert!(tuple.value() == found.value, "{tuple:?} is torn");
        tuple
    }

    fn value(self) -> Vec<u8> {
        self.mark.to_le_bytes().repeat(self.len / 8)
    }
}

#[derive(Clone, Copy, Debug)]
enum Call {
    Put(Tuple),
    /// With how long it may wait, unless that is for ever.
    Get(&'static str, Option<Duration>),
    Read(&'static str, Option<Duration>),
    GetIfSmall(&'static str),
    Count(&'static str),
    Clear,
}

#[derive(Debug, PartialEq)]
enum Reply {
    Put(Put),
    Found(Option<Tuple>),
    TooLarge(usize),
    Count(u64),
    Done,
}

impl Call {
    fn draw(random: &mut Rng) -> Self {
        let pattern = random.choice(PATTERNS).unwrap();
        let microseconds = random.choice([None, Some(0), Some(0), Some(50), Some(500)]).unwrap();
        let patience = microseconds.map(Duration::from_micros);
        match random.u8(..40) {
            0..17 => Self::Put(Tuple::draw(random.choice(NAMES).unwrap(), random)),
            17..29 => Self::Get(pattern, patience),
            29..35 => Self::Read(pattern, patience),
            35..37 => Self::GetIfSmall(pattern),
            37..39 => Self::Count(pattern),
            _ => Self::Clear,
        }
    }

    fn on_model(self, space: &mut Vec<Tuple>) -> Reply {
        let is_match = |pattern: &str, it: &Tuple| matches(pattern.as_bytes(), it.name.as_bytes());
        match self {
            Self::Put(tuple) => match space.iter_mut().find(|it| it.name == tuple.name) {
                Some(old) => {
                    *old = tuple;
                    Reply::Put(Put::Replaced)
                }
                None => {
                    space.push(tuple);
                    Reply::Put(Put::Stored)
                }
            },
            Self::Get(pattern, _) | Self::Read(pattern, _) | Self::GetIfSmall(pattern) => {
                match (self, space.iter().position(|it| is_match(pattern, it))) {
                    (_, None) => Reply::Found(None),
                    (Self::Read(..), Some(at)) => Reply::Found(Some(space[at])),
                    (Self::GetIfSmall(_), Some(at)) if space[at].len > ROOM => {
                        Reply::TooLarge(space[at].len)
                    }
                    (_, Some(at)) => Reply::Found(Some(space.remove(at))),
                }
            }
            Self::Count(pattern) => {
                Reply::Count(space.iter().filter(|it| is_match(pattern, it)).count() as u64)
            }
            Self::Clear => {
                space.clear();
                Reply::Done
            }
        }
    }

    fn on_space(self, space: &Space) -> Reply {
        let fetch = |pattern, how: Fetch, patience: Option<Duration>| match space
            .fetch(pattern, patience.map_or(how, |it| how.within(it)))
        {
            Err(Error::DoesNotFit { size, .. }) => Reply::TooLarge(size),
            found => Reply::Found(found.unwrap().map(|it| Tuple::of(&it.into_tuple().unwrap()))),
        };
        match self {
            Self::Put(tuple) => Reply::Put(space.put(tuple.name, &tuple.value()).unwrap()),
            Self::Get(pattern, patience) => fetch(pattern, Fetch::GET, patience),
            Self::Read(pattern, patience) => fetch(pattern, Fetch::READ, patience),
            Self::GetIfSmall(it) => fetch(it, Fetch::GET.fitting(ROOM), Some(Duration::ZERO)),
            Self::Count(pattern) => Reply::Count(space.count(pattern).unwrap()),
            Self::Clear => space.clear().map(|()| Reply::Done).unwrap(),
        }
    }
}

#[derive(Debug)]
struct Event {
    start: u32,
    call: Call,
    reply: Reply,
    end: u32,
}

fn record(call: Call, space: &Space, clock: &AtomicU32) -> Event {
    let (start, reply) = (clock.fetch_add(1, SeqCst), call.on_space(space));
    Event { start, call, reply, end: clock.fetch_add(1, SeqCst) }
}

/// Whether the events that are `left`, one for each bit, can follow on `space` in some order.
fn can_be_ordered(
    events: &[Event],
    left: u128,
    space: &[Tuple],
    tried: &mut HashSet<(u128, Vec<Tuple>)>,
) -> bool {
    let pending = || events.iter().enumerate().filter(|it| left >> it.0 & 1 != 0);
    let Some(first_end) = pending().map(|it| it.1.end).min() else { return true };
    pending().filter(|it| it.1.start < first_end).any(|(at, event)| {
        let (mut space, left) = (space.to_vec(), left & !(1 << at));
        event.call.on_model(&mut space) == event.reply
            && tried.insert((left, space.clone()))
            && can_be_ordered(events, left, &space, tried)
    })
}

/// One thread on each of the routes. The test's own is on the first, and serves those who wait.
pub fn check(mut daemon: Daemon, routes: &[Route]) {
    static CLOCK: AtomicU32 = AtomicU32::new(0);
    let (arrivals, count) = (Arc::new(AtomicUsize::new(0)), routes.len());
    let own = daemon.module_on(routes[0], 0).space("space").unwrap();
    let (results, finished) = mpsc::channel();
    let start = |(module, &route)| {
        let space = daemon.module_on(route, module).space("space").unwrap();
        let ((sender, programs), results) = (mpsc::channel::<Vec<Call>>(), results.clone());
        let arrivals = arrivals.clone();
        thread::spawn(move || {
            for calls in programs {
                // A program is shorter than a wake-up, so they would rarely overlap otherwise.
                let all = (arrivals.fetch_add(1, SeqCst) + 1).next_multiple_of(count);
                while arrivals.load(SeqCst) < all {
                    thread::yield_now();
                }
                let run = || Vec::from_iter(calls.iter().map(|&it| record(it, &space, &CLOCK)));
                results.send(std::panic::catch_unwind(std::panic::AssertUnwindSafe(run))).unwrap();
            }
        });
        sender
    };
    let threads = Vec::from_iter((1..).zip(routes).map(start));
    for seed in 0..ROUNDS {
        let (mut random, mut events, mut running) = (Rng::with_seed(seed), vec![], threads.len());
        for thread in &threads {
            thread.send((0..CALLS).map(|_| Call::draw(&mut random)).collect()).unwrap();
        }
        daemon.wait_until(SPACE, |status| {
            for result in finished.try_iter() {
                events.extend(result.unwrap());
                running -= 1;
            }
            if let Some(Wait::Get(pattern) | Wait::Read(pattern)) = status
                .waiting
                .first()
                .filter(|_| status.waiting.len() == running)
                .map(|it| &it.wait)
            {
                let name = NAMES.into_iter().find(|it| matches(pattern.as_bytes(), it.as_bytes()));
                events.push(record(
                    Call::Put(Tuple::draw(name.unwrap(), &mut random)),
                    &own,
                    &CLOCK,
                ));
            }
            running == 0
        });
        let empty = Call::Get("*", Some(Duration::ZERO));
        events.extend((0..=NAMES.len()).map(|_| record(empty, &own, &CLOCK)));
        let all = (1 << events.len()) - 1;
        assert!(can_be_ordered(&events, all, &[], &mut HashSet::new()), "seed {seed}: {events:#?}");
    }
    daemon.finish();
}
