//! A random program whose answer is known, and which module plays which part in it.

use std::fmt::Debug;

use fastrand::Rng;
use sng_wire::journal::Role;

use super::farm::Farm;
use super::fault::Fault;
use super::stream::Stream;
use super::thread::Thread;
use super::{revisions, rounds};

pub const MASTER: u32 = 0;

/// What went wrong, if anything did.
pub type Verdict = Result<(), String>;

pub fn compare<T: Debug + PartialEq>(found: T, expected: T) -> Verdict {
    (found == expected).then_some(()).ok_or(format!("has {found:?} for {expected:?}"))
}

#[derive(Debug)]
enum Shape {
    Farm(Farm),
    Rounds(u64),
    Revisions(u64),
}

#[derive(Debug)]
pub struct Program {
    shape: Shape,
    /// Its two modules follow the workers.
    stream: Option<Stream>,
    pub workers: u32,
    /// Those of each worker.
    pub threads: u64,
    /// The longest value, in words.
    pub words: usize,
    is_stateless: bool,
    /// Whether the master commits, and whether the others do.
    commits: [bool; 2],
}

impl Program {
    pub fn new(random: &mut Rng, is_batch: bool, fault: Option<Fault>) -> Self {
        // Only long runs of tasks are dealt.
        let shape = match random.u8(..5) {
            0 => Shape::Rounds(random.u64(1..7)),
            1 if is_batch => Shape::Revisions(random.u64(4..40)),
            _ => Shape::Farm(Farm::new(random, if is_batch { 60 } else { 13 })),
        };
        let may_skip = matches!(&shape, Shape::Farm(farm) if !farm.keeps_state);
        let threads = 1 + u64::from(random.u8(..6) == 0);
        // The last three lie outside the log, fill tapes, and fit on none.
        let words = match random.u8(..if is_batch { 26 } else { 32 }) {
            0..20 => 1,
            20..25 => 25,
            25..28 => 1100,
            28..30 => 7000,
            _ => 9000,
        };
        Self {
            shape,
            stream: (random.u8(..5) == 0).then(|| Stream::new(random)),
            workers: random.u32(1..=3),
            threads,
            words,
            is_stateless: may_skip && random.u8(..4) > 0 || fault == Some(Fault::FalselyStateless),
            commits: [
                random.u8(..3) == 0,
                threads == 1 && random.u8(..if may_skip { 8 } else { 2 }) == 0,
            ],
        }
    }

    pub fn roles(&self) -> Vec<Role> {
        let others = self.workers as usize + 2 * usize::from(self.stream.is_some());
        let role = if self.is_stateless { Role::Stateless } else { Role::Worker };
        [vec![Role::Master], vec![role; others]].concat()
    }

    pub fn threads_of(&self, module: u32) -> u64 {
        if (1..=self.workers).contains(&module) { self.threads } else { 1 }
    }

    pub fn seats(&self) -> u64 {
        u64::from(self.workers) * self.threads
    }

    /// Short values are mixed in with the long.
    pub fn words_of(&self, number: u64) -> usize {
        if number % 4 == 2 { 1 } else { self.words }
    }

    pub async fn play(&self, it: &mut Thread) {
        match (it.process.module, &self.shape, &self.stream) {
            (MASTER, ..) => {
                if let Err(problem) = self.lead(it).await {
                    it.fail(problem).await
                }
            }
            (module, _, Some(stream)) if module == self.workers + 1 => stream.write(self, it).await,
            (module, _, Some(stream)) if module > self.workers => stream.read(self, it).await,
            (_, Shape::Farm(farm), _) => farm.work(self, it).await,
            (_, &Shape::Rounds(count), _) => rounds::work(count, self, it).await,
            (_, Shape::Revisions(_), _) => revisions::work(it).await,
        }
    }

    async fn lead(&self, it: &mut Thread) -> Verdict {
        let seating = if let Shape::Farm(farm) = &self.shape { farm.seating() } else { 0 };
        for seat in 0..self.seats() {
            it.put(seating, &format!("seat{seat}"), seat).await;
        }
        match &self.shape {
            Shape::Farm(farm) => farm.lead(self, it).await?,
            &Shape::Rounds(count) => rounds::lead(count, self, it).await?,
            &Shape::Revisions(count) => revisions::lead(count, self, it).await?,
        }
        let Some(stream) = &self.stream else { return Ok(()) };
        stream.check(self, it).await
    }

    fn commits(&self, it: &Thread) -> bool {
        self.commits[usize::from(it.process.module != MASTER)]
    }

    pub async fn restore<T: TryFrom<Vec<u64>, Error: Debug>>(
        &self,
        it: &mut Thread,
        first: T,
    ) -> T {
        let saved = if self.commits(it) { it.restore().await } else { None };
        saved.map_or(first, |it| it.try_into().unwrap())
    }

    /// As one that goes by the clock, it does so only now and then.
    pub async fn commit(&self, it: &mut Thread, state: &[u64]) {
        if self.commits(it) && it.chance(2) {
            it.commit(state).await;
        }
        if it.chance(24) {
            it.secure().await;
        }
    }
}
