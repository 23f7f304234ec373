//! What the programs asked and were told, and the rules that it must obey.
//!
//! A call takes effect at some moment between its start and its end. Only what is wrong for every
//! choice of those moments is reported.

use tsh_node::pattern::matches;

const NEVER: usize = usize::MAX;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// One that is not whole was cut short by a death.
    Put {
        is_whole: bool,
    },
    Get {
        reads_ahead: bool,
    },
    Read,
    Clear,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub module: u32,
    pub action: Action,
    pub object: u32,
    /// The name or the pattern.
    pub name: String,
    /// The put whose value was delivered.
    pub found: Option<usize>,
    pub is_claim: bool,
    /// It was a get that its program's death cut short, so a tuple may have left and come back.
    pub is_abandoned: bool,
    pub start: usize,
    /// For a put written behind: when it was first known to have taken effect.
    pub end: usize,
}

impl Call {
    fn precedes(&self, other: &Self) -> bool {
        self.end < other.start || self.module == other.module && self.start < other.start
    }

    pub fn is_get(&self) -> bool {
        matches!(self.action, Action::Get { .. })
    }

    pub fn is_fetch(&self) -> bool {
        self.is_get() || self.action == Action::Read
    }

    pub fn is_open(&self) -> bool {
        self.end == NEVER
    }

    fn covers(&self, put: &Self) -> bool {
        self.object == put.object && matches(self.name.as_bytes(), put.name.as_bytes())
    }
}

/// A whole put, and the calls that may have removed its tuple.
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
    clock: usize,
}

impl History {
    pub fn start(&mut self, module: u32, action: Action, object: u32, name: &str) -> usize {
        self.clock += 1;
        let (name, start, end) = (name.into(), self.clock, NEVER);
        let (found, is_claim, is_abandoned) = (None, false, false);
        self.calls.push(Call {
            module,
            action,
            object,
            name,
            found,
            is_claim,
            is_abandoned,
            start,
            end,
        });
        self.calls.len() - 1
    }

    /// The call has taken effect, and by program order so have its module's earlier puts.
    pub fn end(&mut self, number: usize) {
        self.clock += 1;
        let Call { module, is_claim, .. } = self.calls[number];
        let first = if is_claim { number } else { 0 };
        let earlier = self.calls[first..=number].iter_mut().rev().filter(|it| it.module == module);
        for call in earlier.take_while(|it| it.is_open() || it.is_claim) {
            call.end = call.end.min(self.clock);
        }
    }

    fn lives(&self) -> Vec<Life<'_>> {
        let is_put = |call: &Call| call.action == Action::Put { is_whole: true };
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
                if is_namesake && is_put(other) || other.action == Action::Clear {
                    is_unique &= other.action == Action::Clear;
                    rivals.push(other);
                } else if other.is_abandoned && other.covers(put) {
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

    /// At rest, a fetch may wait only if nothing matches. The `held` modules wait for room.
    pub fn check_waiters(&self, waiting: &[u32], held: &[u32]) {
        let lives = self.lives();
        let waits = |call: &&Call| waiting.contains(&call.module) && !held.contains(&call.module);
        for call in self.calls.iter().filter(|it| it.is_fetch() && it.is_open()).filter(waits) {
            for Life { put, .. } in lives.iter().filter(|it| it.remains() && call.covers(it.put)) {
                assert!(put.is_open() && held.contains(&put.module), "idle: {call:?} by {put:?}");
            }
        }
    }

    /// For when the spaces have been emptied.
    pub fn check(&self) {
        let lives = self.lives();
        for life in &lives {
            assert!(!life.remains(), "lost: {:?}", life.put);
        }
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
            let is_exact = call.action != Action::Get { reads_ahead: true };
            for life in lives.iter().filter(|it| it.is_there_throughout(call)) {
                let is_passed_over = found.is_none_or(|it| {
                    is_exact && it.is_unique && call.end < it.lent_from && life.put.precedes(it.put)
                });
                let put = life.put;
                assert!(!is_passed_over || !call.covers(put), "hidden: {put:?} from {call:?}");
            }
        }
    }

    /// Once an end marker has been taken, no task is left to claim or to ask for.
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
        if gets().any(|call| call.is_abandoned) {
            return;
        }
        for call in gets().filter(|it| is_task(found(it))) {
            let taken_after = if call.is_claim { call.end } else { call.start };
            assert!(taken_after < marker.end, "overtaken: {call:?} by {marker:?}");
        }
    }
}
