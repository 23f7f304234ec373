use super::Schedule;

fn sizes(schedule: crate::Result<Schedule>) -> Vec<u64> {
    schedule.unwrap().map(|chunk| chunk.end - chunk.start).collect()
}

#[test]
fn each_rule_gives_its_known_sizes() {
    assert_eq!(sizes(Schedule::fixed(10, 4)), [4, 4, 2]);
    assert_eq!(sizes(Schedule::guided(100, 4, 5)), [25, 19, 14, 11, 8, 6, 5, 5, 5, 2]);
    assert_eq!(sizes(Schedule::factoring(600, 4, 100, 1)), [150; 4]);
    assert_eq!(sizes(Schedule::factoring(16, 2, 50, 0)), [4, 4, 2, 2, 1, 1, 1, 1]);
    assert_eq!(sizes(Schedule::trapezoid(120, 2, 10)), [30, 26, 22, 18, 14, 10]);
    assert_eq!(sizes(Schedule::weighted(800, &[0.5, 1.5, 2.0], 100, 1)), [100, 300, 400]);
    assert_eq!(sizes(Schedule::named(" Guided\r", 9, 3, 0, 2)), [3, 2, 2, 2]);
}

#[test]
fn a_weighted_chunk_suits_the_worker_that_asks() {
    let mut schedule = Schedule::weighted(1000, &[1.0, 4.0], 50, 1).unwrap();
    assert!(schedule.next_for(2).is_err());
    let chunks = [1, 0, 0, 1].map(|worker| schedule.next_for(worker).unwrap().unwrap());
    assert_eq!(chunks, [0..400, 400..500, 500..550, 550..750]);
}

#[test]
fn nonsense_is_refused() {
    assert!(Schedule::fixed(5, 0).is_err());
    assert!(Schedule::named("random", 5, 1, 1, 1).is_err());
    for workers in [0, usize::MAX] {
        for name in ["auto", "guided", "factoring", "trapezoid"] {
            assert!(Schedule::named(name, 5, workers, 1, 1).is_err());
        }
    }
    for percent in [0, 101] {
        assert!(Schedule::factoring(5, 2, percent, 1).is_err());
    }
    for speeds in [&[][..], &[1.0, 0.0], &[-1.0], &[f64::NAN], &[f64::INFINITY]] {
        assert!(Schedule::weighted(5, speeds, 50, 1).is_err());
    }
}

#[test]
fn chunks_cover_exactly_the_items() {
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let items = match seed % 10 {
            0 => random.u64(0..3),
            1 => u64::MAX - random.u64(0..3),
            _ => random.u64(..) >> random.u32(0..64),
        };
        let (workers, percent) = (random.usize(1..20), random.u32(1..=100));
        // Keeps the number of chunks small.
        let least = (random.u64(..) >> random.u32(0..64)).max(items >> 9);
        let speeds: Vec<_> = (0..workers).map(|_| 10f64.powi(random.i32(-12..12))).collect();
        for (rule, schedule) in [
            Schedule::fixed(items, least.max(1)),
            Schedule::guided(items, workers, least),
            Schedule::factoring(items, workers, percent, least),
            Schedule::trapezoid(items, workers, least),
            Schedule::weighted(items, &speeds, percent, least),
        ]
        .into_iter()
        .enumerate()
        {
            let mut schedule = schedule.unwrap();
            let (mut covered, mut previous) = (0, u64::MAX);
            while let Some(chunk) = schedule.next_for(random.usize(..workers)).unwrap() {
                let size = chunk.end - chunk.start;
                assert!(chunk.start == covered && size > 0, "seed {seed}, rule {rule}");
                assert!(size >= least || chunk.end == items, "seed {seed}, rule {rule}");
                assert!(size <= previous || rule == 4, "seed {seed}, rule {rule}");
                (covered, previous) = (chunk.end, size);
            }
            assert_eq!((covered, schedule.next()), (items, None), "seed {seed}, rule {rule}");
        }
    }
}
