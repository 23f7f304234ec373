use std::collections::VecDeque;

use super::simulation::{Farm, Outcome, Policy, Shape, TUNED, UNSEEN};
use super::stream::MOST_ITEMS;
use crate::{ChunkSizer, Schedule};

impl Policy for Schedule {
    fn next(&mut self, _: u64) -> u64 {
        Iterator::next(self).map(|chunk| chunk.end - chunk.start).unwrap()
    }

    fn done(&mut self, count: u64, seconds: f64) {
        Schedule::done(self, count, seconds);
    }
}

/// A stream, and whether its length is told.
impl Policy for (ChunkSizer, bool) {
    fn next(&mut self, left: u64) -> u64 {
        self.0.next(self.1.then_some(left))
    }

    fn done(&mut self, count: u64, seconds: f64) {
        self.0.done(count, seconds);
    }
}

const EVEN: Shape = TUNED[0];
/// Workers, and the items for each.
const SIZES: [(usize, usize); 6] = [(2, 400), (4, 100), (8, 250), (16, 40), (32, 1000), (256, 200)];
/// A chunk's seconds of overhead, timed and not, where each worker has a second of work.
const OVERHEADS: [(f64, f64); 5] =
    [(0.0, 2e-5), (0.0, 1e-3), (1e-3, 2e-5), (3e-3, 2e-5), (1e-2, 2e-5)];

/// The time of `auto` over that of the best fixed chunk, at each size.
fn ratios(shape: Shape, (timed, untimed): (f64, f64), sizes: &[(usize, usize)]) -> Vec<f64> {
    let ratio = |(&(workers, each), seed)| {
        let mut farm = Farm::new(shape, workers * each, workers, 1.0, seed);
        (farm.timed, farm.untimed) = (timed, untimed);
        farm.run(&mut Schedule::auto(farm.items(), workers, 1).unwrap()).seconds / farm.best_fixed()
    };
    sizes.iter().zip(1..).map(ratio).collect()
}

/// Prints the mean and the worst ratio of each shape, at each overhead, and bounds them.
fn judge(shapes: &[Shape], sizes: &[(usize, usize)]) {
    let mut failures = Vec::new();
    for &shape in shapes {
        print!("\n{:22}", shape.0);
        for overhead in OVERHEADS {
            let ratios = ratios(shape, overhead, sizes);
            let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
            let worst = ratios.iter().copied().fold(0.0, f64::max);
            print!("  {mean:.3} {worst:.2}");
            // Nothing warns of these before large chunks have gone out.
            let is_ambush =
                ["a late jump", "a free start", "costliest first", "one very slow worker"]
                    .contains(&shape.0);
            let (usual, rare) = match (is_ambush, overhead.0 > 1e-3) {
                (true, _) => (1.3, 1.5),
                (false, true) => (1.12, 1.25),
                (false, false) => (1.03, 1.08),
            };
            if mean > usual || worst > rare {
                failures.push((shape.0, overhead));
            }
        }
    }
    assert_eq!(failures, []);
}

#[test]
fn a_loop_ends_about_as_soon_as_with_the_best_fixed_chunk() {
    judge(&TUNED, &SIZES[..4]);
}

#[test]
fn so_do_loops_that_it_was_not_tuned_on() {
    judge(&UNSEEN, &SIZES[..4]);
}

#[test]
#[ignore = "slow: it prints the figures of docs/tuning.md"]
fn every_shape_on_up_to_256_workers() {
    judge(&[&TUNED[..], &UNSEEN].concat(), &SIZES);
}

#[test]
fn many_workers_do_as_well() {
    for shape in
        TUNED.into_iter().filter(|it| ["even", "rising", "falling", "slow workers"].contains(&it.0))
    {
        let ratio = ratios(shape, OVERHEADS[2], &SIZES[5..])[0];
        assert!(ratio <= 1.05, "{}: {ratio}", shape.0);
    }
}

#[test]
fn a_loop_that_is_told_nothing_shrinks_its_chunks_to_the_end() {
    for workers in [1, 2, 8, 256] {
        let chunks = Schedule::auto(10_000 * workers as u64, workers, 1).unwrap();
        let sizes = Vec::from_iter(chunks.map(|chunk| chunk.end - chunk.start));
        assert!(sizes.len() <= 25 * workers && sizes.iter().all(|&size| size <= 2000), "{sizes:?}");
        assert!(sizes.iter().rev().take(workers).all(|&size| size <= 100), "{sizes:?}");
    }
}

const ODD_TIMES: [f64; 10] =
    [0.0, -0.0, -1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324, 1e-6, 1.0];

/// A master that keeps any number of chunks out, and reports them in any order, or wrongly, or never.
fn careless_run(seed: u64) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let items =
        [random.u64(0..3), u64::MAX, random.u64(..) >> random.u32(0..64)][random.usize(..3)];
    let (workers, least) = (random.usize(1..12), [0, 1, 7, items / 9][random.usize(..4)]);
    let window = [1, workers, 2 * workers, usize::MAX][random.usize(..4)];
    let usual = random.choice(ODD_TIMES).unwrap();
    let mut schedule = Schedule::auto(items, workers, least).unwrap();
    let (mut covered, mut sizes, mut out) = (0, Vec::new(), VecDeque::new());
    while let Some(chunk) = Iterator::next(&mut schedule) {
        let size = chunk.end - chunk.start;
        assert!(chunk.start == covered && size > 0, "seed {seed}");
        assert!(size >= least || chunk.end == items, "seed {seed}");
        assert!(size <= least.max(items / workers as u64 / 3 + 2), "seed {seed}");
        covered = chunk.end;
        sizes.push(size);
        out.push_back(size);
        if out.len() >= window {
            let size = out.remove(random.usize(..out.len())).unwrap();
            match random.u32(..12) {
                0 => {}
                1 => schedule.done(random.u64(..) >> random.u32(0..64), usual),
                2 => schedule.done(size, random.choice(ODD_TIMES).unwrap()),
                _ => schedule.done(size, usual),
            }
        }
    }
    assert!(covered == items && sizes.len() <= 100 * workers, "seed {seed}");
    sizes
}

#[test]
fn whatever_a_loop_is_told_its_chunks_cover_it_and_are_the_same_again() {
    for seed in 0..1000 {
        assert_eq!(careless_run(seed), careless_run(seed), "seed {seed}");
    }
}

fn stream(shape: Shape, items: usize, workers: usize, per_item: f64, is_told: bool) -> Outcome {
    let mut farm = Farm::new(shape, items, workers, per_item * items as f64 / workers as f64, 1);
    farm.untimed = 30e-6;
    farm.run(&mut (ChunkSizer::new(workers).unwrap(), is_told))
}

#[test]
fn a_stream_of_trivial_items_soon_has_large_chunks() {
    for (workers, per_item) in [(2, 1e-7), (2, 1e-6), (16, 1e-7), (16, 1e-6)] {
        let Outcome { chunks, .. } = stream(EVEN, 100_000, workers, per_item, false);
        assert!(chunks.len() <= 40 * workers, "{}", chunks.len());
        assert!(chunks.iter().all(|chunk| chunk.0 <= MOST_ITEMS));
    }
}

#[test]
fn a_streams_chunks_stay_short_and_long_items_go_singly() {
    for is_told in [false, true] {
        for per_item in [1e-5, 1e-3, 0.03, 0.15] {
            let Outcome { seconds, chunks } = stream(EVEN, 40_000, 4, per_item, is_told);
            assert!(chunks.iter().all(|chunk| chunk.1 < 0.25));
            assert!(seconds < 0.01 + 1.02 * 10_000.0 * per_item, "{per_item}: {seconds}");
        }
        assert!(stream(EVEN, 200, 4, 1.0, is_told).chunks.iter().all(|chunk| chunk.0 == 1));
    }
}

#[test]
fn a_stream_outgrows_an_overhead_that_its_workers_time() {
    let mut farm = Farm::new(EVEN, 400_000, 4, 20.0, 1);
    farm.timed = 0.02;
    let seconds = farm.run(&mut (ChunkSizer::new(4).unwrap(), false)).seconds;
    assert!(seconds < 23.0, "{seconds}");
}

#[test]
fn a_stream_that_turns_costly_is_still_shared_out() {
    let halfway: Shape = ("", |x, _| if x < 0.5 { 1.0 } else { 1e6 }, |_| 1.0);
    let at_the_end: Shape = ("", |x, _| if x < 0.99 { 1.0 } else { 1e6 }, |_| 1.0);
    for (shape, is_told) in [(halfway, false), (at_the_end, true)] {
        for workers in [2, 8] {
            let Outcome { seconds, chunks } = stream(shape, 10_000, workers, 0.5, is_told);
            assert!(seconds < 1.3 * 5000.0 / workers as f64, "{workers}: {seconds}");
            assert!(!is_told || chunks.last().unwrap().0 == 1);
        }
    }
}

#[test]
fn whatever_a_stream_is_told_it_stays_in_bounds_and_recovers() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sizer = ChunkSizer::new(random.usize(1..4)).unwrap();
        assert_eq!(sizer.next(None), 1);
        for _ in 0..20 {
            sizer.done(random.u64(..) >> random.u32(0..64), random.choice(ODD_TIMES).unwrap());
            let left = random.u64(..) >> random.u32(0..64);
            assert!(
                (1..=left.clamp(1, MOST_ITEMS)).contains(&sizer.next(Some(left))),
                "seed {seed}"
            );
        }
        let mut count = 0;
        for _ in 0..300 {
            count = sizer.next(None);
            sizer.done(count, count as f64 * 1e-3);
        }
        assert!((10..=200).contains(&count), "seed {seed}: {count}");
    }
}
