//! What the programs asked and were told, and the rules that it must obey.
//!
//! A call takes effect at some moment between its start and its end. Only what is wrong for every
//! choice of those moments is reported.

use sng_store::pattern::matches;

const NEVER: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Put,
    Get,
    Read,
    Clear,
    /// With its answer, once it has ended.
    Count(usize),
}

/// Whether a call takes effect, although its program may have died.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Sure,
    /// It does not. If it is a get, a tuple may leave and come back.
    Void,
    /// It died at work in the store. If it is a get, it may have taken one tuple with it.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub module: u32,
    pub host: usize,
    /// It is a get that takes what is dealt to its host.
    pub is_player: bool,
    pub action: Action,
    pub object: u32,
    /// The name or the pattern.
    pub name: String,
    /// The put whose value was delivered.
    pub found: Option<usize>,
    pub fate: Fate,
    pub start: usize,
    /// When it was first known to have taken effect.
    pub end: usize,
}

impl Call {
    fn precedes(&self, other: &Self) -> bool {
        self.end < other.start || self.module == other.module && self.start < other.start
    }

    fn is_get(&self) -> bool {
        self.action == Action::Get
    }

    fn is_fetch(&self) -> bool {
        self.is_get() || self.action == Action::Read
    }

    fn is_abandoned(&self) -> bool {
        self.is_get() && self.fate != Fate::Sure
    }

    fn is_open(&self) -> bool {
        self.end == NEVER
    }

    fn covers(&self, put: &Self) -> bool {
        self.object == put.object && matches(self.name.as_bytes(), put.name.as_bytes())
    }
}

/// A put that has taken effect, and the calls that may have removed its tuple.
struct Life<'a> {
    number: usize,
    put: &'a Call,
    taker: Option<&'a Call>,
    /// Puts of the same name, and clears, that did not precede it.
    rivals: Vec<&'a Call>,
    /// The start of the first get that may have borrowed it and died.
    lent_from: usize,
    /// Its name was put only once, so its place in the order is its own.
    is_unique: bool,
}

impl Life<'_> {
    fn is_there_throughout(&self, call: &Call) -> bool {
        self.put.precedes(call)
            && self.taker.iter().chain(&self.rivals).all(|other| call.end < other.start)
            && call.end < self.lent_from
    }

    fn remains(&self) -> bool {
        self.taker.is_none() && self.rivals.is_empty()
    }
}

#[derive(Default)]
pub struct History {
    pub calls: Vec<Call>,
    /// Puts that have returned, and may still be on their way.
    pub logged: Vec<usize>,
    clock: usize,
}

impl History {
    pub fn start(
        &mut self,
        (module, host): (u32, usize),
        action: Action,
        object: u32,
        name: &str,
    ) -> usize {
        self.clock += 1;
        let (name, start, end) = (name.into(), self.clock, NEVER);
        let (found, fate, is_player) = (None, Fate::Sure, false);
        self.calls.push(Call {
            module,
            host,
            is_player,
            action,
            object,
            name,
            found,
            fate,
            start,
            end,
        });
        self.calls.len() - 1
    }

    pub fn end(&mut self, number: usize) {
        self.clock += 1;
        let call = &mut self.calls[number];
        (call.end, call.fate) = (call.end.min(self.clock), Fate::Sure);
    }

    /// The chosen of the logged puts must have reached their homes by now.
    pub fn land(&mut self, chosen: impl Fn(&Call) -> bool) {
        let landed = Vec::from_iter(self.logged.extract_if(.., |it| chosen(&self.calls[*it])));
        landed.into_iter().for_each(|it| self.end(it));
    }

    pub fn set_fate(&mut self, number: usize, fate: Fate) {
        if self.calls[number].is_open() {
            self.calls[number].fate = fate;
        }
    }

    /// A put can be seen before its call returns, and also if that never does.
    pub fn found(&mut self, fetch: usize, put: usize) {
        self.calls[fetch].found = Some(put);
        self.end(put);
    }

    fn lives(&self) -> Vec<Life<'_>> {
        let is_put = |call: &Call| call.action == Action::Put && call.fate == Fate::Sure;
        let mut takers = vec![None; self.calls.len()];
        for call in &self.calls {
            let Some(number) = call.found else { continue };
            let put = &self.calls[number];
            assert!(is_put(put) && call.covers(put), "invented: {call:?} found {put:?}");
            if call.is_get() {
                let earlier = takers[number].replace(call);
                assert!(earlier.is_none(), "doubled: {call:?} and {earlier:?}");
            }
        }
        let life = |(number, put): (usize, &'_ Call)| {
            let (mut rivals, mut lent_from, mut is_unique) = (Vec::new(), NEVER, true);
            for other in self.calls.iter().filter(|it| it.object == put.object) {
                let is_namesake = other.name == put.name && other.start != put.start;
                let may_be_put = other.action == Action::Put && other.fate != Fate::Void;
                if is_namesake && may_be_put || other.action == Action::Clear {
                    is_unique &= other.action == Action::Clear;
                    rivals.push(other);
                } else if other.is_abandoned() && other.covers(put) {
                    lent_from = lent_from.min(other.start);
                }
            }
            // A tuple that comes back is dropped for any namesake.
            rivals.retain(|other| lent_from != NEVER || !other.precedes(put));
            let (put, taker) = (&self.calls[number], takers[number]);
            Life { number, put, taker, rivals, lent_from, is_unique }
        };
        self.calls.iter().enumerate().filter(|(_, call)| is_put(call)).map(life).collect()
    }

    /// Whether each of these can have gone with another of the gets that died at work.
    fn were_swallowed(&self, puts: &[&Call], used: &mut Vec<usize>) -> bool {
        let Some((put, rest)) = puts.split_first() else { return true };
        self.calls.iter().filter(|it| it.is_get() && it.fate == Fate::Unknown).any(|get| {
            if !get.covers(put) || used.contains(&get.start) {
                return false;
            }
            used.push(get.start);
            self.were_swallowed(rest, used) || used.pop().is_none()
        })
    }

    /// At rest, a fetch may wait only if nothing matches. A put that is open waits for room.
    pub fn check_waiters(&self, waiting: &[u32]) {
        let waits = |it: &&Call| it.is_fetch() && it.is_open() && waiting.contains(&it.module);
        let waiters = Vec::from_iter(self.calls.iter().filter(waits));
        let stored = self.lives().into_iter().filter(|it| it.remains() && !it.put.is_open());
        let is_wanted = |put: &&Call| waiters.iter().any(|call| call.covers(put));
        let wanted = Vec::from_iter(stored.map(|it| it.put).filter(is_wanted));
        assert!(self.were_swallowed(&wanted, &mut Vec::new()), "idle: {waiters:?} by {wanted:?}");
    }

    /// All that `--batch` may change: a get passes a tuple of the same kind, which is dealt elsewhere.
    fn may_pass(&self, get: &Call, older: &Call, taken: &Call) -> bool {
        let kind = |put: &Call| put.name.replace(|it: char| it.is_ascii_digit(), "");
        let is_rival = |it: &Call| {
            it.is_player
                && it.host != get.host
                && it.start < get.end
                && (it.object, &it.name) == (get.object, &get.name)
        };
        get.is_get() && kind(older) == kind(taken) && self.calls.iter().any(is_rival)
    }

    fn check_counts(&self, lives: &[Life<'_>]) {
        for call in self.calls.iter().filter(|it| !it.is_open()) {
            let Action::Count(count) = call.action else { continue };
            let its = || lives.iter().filter(|it| call.covers(it.put));
            let may_be_there = |it: &&Call| {
                it.action == Action::Put
                    && it.fate != Fate::Void
                    && it.start < call.end
                    && call.covers(it)
            };
            let least = its().filter(|it| it.is_there_throughout(call)).count();
            let gone = its().filter(|it| it.taker.is_some_and(|it| it.precedes(call))).count();
            let most = self.calls.iter().filter(may_be_there).count() - gone;
            assert!((least..=most).contains(&count), "miscounted: {call:?}, not {least} to {most}");
        }
    }

    /// For when the spaces have been emptied. Returns how often a get passed an older tuple.
    pub fn check(&self) -> usize {
        let (lives, mut passes) = (self.lives(), 0);
        self.check_counts(&lives);
        let missing = Vec::from_iter(lives.iter().filter(|it| it.remains()).map(|it| it.put));
        assert!(self.were_swallowed(&missing, &mut Vec::new()), "lost: {missing:?}");
        for call in self.calls.iter().filter(|it| it.is_fetch() && !it.is_open()) {
            let found = lives.iter().find(|life| Some(life.number) == call.found);
            if let Some(Life { put, taker, rivals, .. }) =
                found.filter(|it| call.end < it.lent_from)
            {
                let removers = rivals.iter().filter(|it| put.precedes(it)).chain(taker);
                for remover in removers {
                    assert!(!remover.precedes(call), "stale: {call:?} after {remover:?}");
                }
            }
            for life in lives.iter().filter(|it| it.is_there_throughout(call)) {
                let is_passed_over = found.is_none_or(|it| {
                    it.is_unique && call.end < it.lent_from && life.put.precedes(it.put)
                });
                let put = life.put;
                if is_passed_over && call.covers(put) {
                    let is_allowed = found.is_some_and(|it| self.may_pass(call, put, it.put));
                    assert!(is_allowed, "hidden: {put:?} from {call:?}");
                    passes += 1;
                }
            }
        }
        passes
    }

    /// Once an end marker has been taken, no task is left to ask for.
    pub fn check_markers(
        &self,
        object: u32,
        is_task: impl Fn(&str) -> bool,
        is_marker: impl Fn(&str) -> bool,
    ) {
        let gets = || self.calls.iter().filter(|call| call.is_get() && call.object == object);
        let found = |call: &Call| call.found.map_or("", |put| &self.calls[put].name);
        let Some(marker) = gets().filter(|it| is_marker(found(it))).min_by_key(|it| it.end) else {
            return;
        };
        if gets().any(Call::is_abandoned) {
            return;
        }
        for call in gets().filter(|it| is_task(found(it))) {
            assert!(call.start < marker.end, "overtaken: {call:?} by {marker:?}");
        }
    }
}
