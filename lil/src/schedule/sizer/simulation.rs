//! A farm on a made-up clock, whose workers take chunks in order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use fastrand::Rng;

/// What the master spends on each result.
const MASTER_SECONDS: f64 = 3e-6;

/// A name, each item's weight by its place from 0 to 1, and each worker's slowness by its number.
pub type Shape = (&'static str, fn(f64, &mut Rng) -> f64, fn(usize) -> f64);

/// The sizer's constants were chosen on these.
pub const TUNED: [Shape; 16] = [
    ("even", |_, _| 1.0, |_| 1.0),
    ("rising", |x, _| x, |_| 1.0),
    ("rising steeply", |x, _| x * x, |_| 1.0),
    ("falling", |x, _| 1.0 - x, |_| 1.0),
    ("falling steeply", |x, _| (1.0 - x).powi(3), |_| 1.0),
    ("spiky", |_, random| (1.0 - random.f64()).powf(-1.0 / 1.2).min(200.0), |_| 1.0),
    ("slow workers", |_, _| 1.0, |worker| if worker % 8 == 1 { 4.0 } else { 1.0 }),
    ("half are slower", |_, _| 1.0, |worker| if worker % 2 == 0 { 2.0 } else { 1.0 }),
    ("a jump", |x, _| if x < 0.7 { 1.0 } else { 100.0 }, |_| 1.0),
    ("a late jump", |x, _| if x < 0.9 { 1.0 } else { 20.0 }, |_| 1.0),
    ("a costly start", |x, _| 1.0 / (x + 0.03), |_| 1.0),
    ("a free start", |x, _| if x < 0.8 { 0.0 } else { 1.0 }, |_| 1.0),
    ("costliest first", |x, _| 1.0 / (x + 0.001), |_| 1.0),
    ("one very slow worker", |_, _| 1.0, |worker| if worker == 0 { 8.0 } else { 1.0 }),
    ("a drop", |x, _| if x < 0.3 { 10.0 } else { 1.0 }, |_| 1.0),
    ("a hump", |x, _| 0.02 + (-(x - 0.4).powi(2) * 60.0).exp(), |_| 1.0),
];

/// These had no say in the constants.
pub const UNSEEN: [Shape; 9] = [
    ("exponential", |_, random| -(1.0 - random.f64()).ln(), |_| 1.0),
    ("rare spikes", |_, random| if random.f64() < 0.02 { 50.0 } else { 1.0 }, |_| 1.0),
    ("rising as a root", |x, _| x.sqrt(), |_| 1.0),
    ("decaying", |x, _| (-5.0 * x).exp(), |_| 1.0),
    ("waves", |x, _| 1.1 + (x * 30.0).sin(), |_| 1.0),
    ("a sawtooth", |x, _| (x * 5.0).fract(), |_| 1.0),
    ("a valley", |x, random| (x - 0.5).abs() * random.f64(), |_| 1.0),
    ("all speeds", |_, _| 1.0, |worker| 1.0 + (worker * 7 % 5) as f64 / 2.0),
    ("rising, slow workers", |x, _| 0.2 + x, |worker| if worker % 4 == 0 { 3.0 } else { 1.0 }),
];

/// What a master asks and tells.
pub trait Policy {
    fn next(&mut self, left: u64) -> u64;
    fn done(&mut self, _count: u64, _seconds: f64) {}
}

/// Chunks of one size.
impl Policy for u64 {
    fn next(&mut self, _: u64) -> u64 {
        *self
    }
}

pub struct Farm {
    /// The seconds of all the items before each, and then of all.
    before: Vec<f64>,
    slowness: Vec<f64>,
    /// A chunk's overhead, in its worker's time and outside it.
    pub timed: f64,
    pub untimed: f64,
    /// The chunks that the master keeps out.
    window: usize,
    seed: u64,
}

pub struct Outcome {
    pub seconds: f64,
    /// The items and the seconds of each chunk.
    pub chunks: Vec<(u64, f64)>,
}

impl Farm {
    /// The items take `seconds` for each worker.
    pub fn new(shape: Shape, items: usize, workers: usize, seconds: f64, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut before = vec![0.0];
        for item in 0..items {
            before.push(before[item] + shape.1((item as f64 + 0.5) / items as f64, &mut random));
        }
        let scale = seconds * workers as f64 / before[items];
        before.iter_mut().for_each(|it| *it *= scale);
        let mut slowness = Vec::from_iter((0..workers).map(shape.2));
        random.shuffle(&mut slowness);
        Self { before, slowness, timed: 0.0, untimed: 20e-6, window: 2 * workers, seed }
    }

    pub fn items(&self) -> u64 {
        self.before.len() as u64 - 1
    }

    /// Workers start within 2 ms, and a chunk's time varies by 1%.
    pub fn run(&self, policy: &mut impl Policy) -> Outcome {
        let mut random = Rng::with_seed(self.seed);
        let workers = self.slowness.len();
        let mut idle =
            VecDeque::from_iter((0..workers).map(|it| (it, it as f64 * 2e-3 / workers as f64)));
        let (mut waiting, mut running) = (VecDeque::new(), BinaryHeap::new());
        let (mut given, mut master, mut chunks) = (0, 0.0_f64, Vec::new());
        loop {
            while given < self.items() && waiting.len() + running.len() < self.window {
                let count = policy.next(self.items() - given).min(self.items() - given);
                waiting.push_back((given, count, master));
                given += count;
            }
            for _ in 0..idle.len().min(waiting.len()) {
                let ((worker, free), (first, count, put)) =
                    (idle.pop_front().unwrap(), waiting.pop_front().unwrap());
                let before = |item| self.before[usize::try_from(item).unwrap()];
                let work = before(first + count) - before(first);
                let seconds =
                    (self.timed + work) * self.slowness[worker] * (0.995 + 0.01 * random.f64());
                let end = free.max(put) + self.untimed + seconds;
                running.push(Reverse((end.to_bits(), worker, chunks.len())));
                chunks.push((count, seconds));
            }
            let Some(Reverse((end, worker, chunk))) = running.pop() else {
                return Outcome { seconds: master, chunks };
            };
            idle.push_back((worker, f64::from_bits(end)));
            master = master.max(f64::from_bits(end)) + MASTER_SECONDS;
            policy.done(chunks[chunk].0, chunks[chunk].1);
        }
    }

    /// The least time of a sweep: sizes a tenth apart, and those that share out evenly.
    pub fn best_fixed(&self) -> f64 {
        let share = self.items().div_ceil(self.slowness.len() as u64);
        let steps =
            std::iter::successors(Some(share.div_ceil(200)), |it| Some(it + it.div_ceil(10)));
        let sizes = steps.take_while(|&it| it < share).chain((1..=8).map(|it| share.div_ceil(it)));
        sizes.map(|mut size| self.run(&mut size).seconds).fold(f64::INFINITY, f64::min)
    }
}
