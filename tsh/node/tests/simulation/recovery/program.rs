//! A random program whose answer is known, and which module plays which part in it.

use fastrand::Rng;

use super::farm::Farm;
use super::fault::Fault;
use super::settings::{MASTER, Settings};
use super::stream::Stream;
use super::thread::Thread;
use super::verdict::Verdict;
use super::{revisions, rounds};

#[derive(Debug)]
enum Shape {
    Farm(Farm),
    Rounds(u64),
    Revisions(u64),
}

#[derive(Debug)]
pub struct Program {
    shape: Shape,
    stream: Option<Stream>,
}

impl Program {
    pub fn new(random: &mut Rng, is_batch: bool, fault: Option<Fault>) -> (Self, Settings) {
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
        let stream = (random.u8(..5) == 0).then(|| Stream::new(random));
        let settings = Settings {
            has_stream: stream.is_some(),
            workers: random.u32(1..=3),
            threads,
            words,
            is_stateless: may_skip && random.u8(..4) > 0 || fault == Some(Fault::FalselyStateless),
            commits: [
                random.u8(..3) == 0,
                threads == 1 && random.u8(..if may_skip { 8 } else { 2 }) == 0,
            ],
            joiners: 0,
        };
        (Self { shape, stream }, settings)
    }

    /// A stateless farm that workers join.
    pub fn joinable(random: &mut Rng, is_batch: bool) -> (Self, Settings) {
        let (settings, joiners) = (Self::new(random, is_batch, None).1, random.usize(1..9));
        let settings = Settings { has_stream: false, is_stateless: true, joiners, ..settings };
        (Self { shape: Shape::Farm(Farm::joinable(random)), stream: None }, settings)
    }

    pub async fn play(&self, settings: &Settings, it: &mut Thread) {
        match (it.process.module, &self.shape, &self.stream) {
            (MASTER, ..) => {
                if let Err(problem) = self.lead(settings, it).await {
                    it.fail(problem).await
                }
            }
            (module, _, Some(stream)) if module == settings.workers + 1 => stream.write(it).await,
            (module, _, Some(stream)) if module > settings.workers => {
                stream.read(settings, it).await
            }
            (_, Shape::Farm(farm), _) => farm.work(settings, it).await,
            (_, &Shape::Rounds(count), _) => rounds::work(count, it).await,
            (_, Shape::Revisions(_), _) => revisions::work(it).await,
        }
    }

    async fn lead(&self, settings: &Settings, it: &mut Thread) -> Verdict {
        let seating = if let Shape::Farm(farm) = &self.shape { farm.seating() } else { 0 };
        for seat in 0..settings.seats() {
            it.put(seating, &format!("seat{seat}"), seat).await;
        }
        match &self.shape {
            Shape::Farm(farm) => farm.lead(settings, it).await?,
            &Shape::Rounds(count) => rounds::lead(count, settings, it).await?,
            &Shape::Revisions(count) => revisions::lead(count, settings, it).await?,
        }
        let Some(stream) = &self.stream else { return Ok(()) };
        stream.check(settings, it).await
    }
}
