use crate::trace::{PATTERNS, Pattern};

use super::*;

fn collector() -> Collector {
    let subject = Subject { is_worker: true, objects: vec![4, 5] };
    Collector::new(Brief { spans: 1000, modules: [(1, subject)].into(), ..Brief::default() })
}

fn get(start: u64, end: u64, held: u64, tasks: u64) -> Event {
    let (operation, pattern) = (Operation::Get, Some((0, tasks)));
    Event { start, end, held, operation, pattern, weight: 1, ..Event::default() }
}

fn put(start: u64, end: u64) -> Event {
    Event { start, end, operation: Operation::Put, binding: 1, weight: 1, ..Event::default() }
}

fn live(collector: &mut Collector, events: impl IntoIterator<Item = Event>, tasks: u64, at: u64) {
    let (mut thread, mut patterns) = (Follower::new(1), [Pattern::default(); PATTERNS]);
    events.into_iter().for_each(|event| collector.event(&mut thread, &event));
    patterns[0].tasks = tasks;
    collector.ended(thread, &Ending { at, entered: 0, patterns }, std::iter::empty());
}

fn threads(collector: Collector) -> Vec<Thread> {
    match collector.finish(&[(1, 5)].into()).swap_remove(0) {
        Piece::Module(1, threads) => threads,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_timeline_runs_from_the_first_delivery_to_the_last_request() {
    let mut collector = collector();
    let events = [get(10, 100, 80, 0), put(150, 160), get(160, 200, 30, 1), get(300, 900, 590, 2)];
    live(&mut collector, events, 2, 1000);
    let [thread] = &threads(collector)[..] else { panic!() };
    assert_eq!(
        thread.timeline,
        [[100, 50, 10, 0, 1, 60].into(), [160, 100, 10, 30, 1, 100].into()]
    );
    let tasks = thread.tasks.as_ref().unwrap();
    assert_eq!((tasks.object, tasks.count, tasks.times.to_histogram().max()), (4, 2, 100));
}

#[test]
fn a_thread_without_tasks_is_followed_from_its_process_start() {
    let mut collector = collector();
    live(&mut collector, [put(50, 60)], 0, 100);
    let timeline = threads(collector).remove(0).timeline;
    let sum = |part: fn(&Span) -> u64| timeline.iter().map(part).sum::<u64>();
    assert_eq!(
        (timeline[0].start_ns, sum(|it| it.computing_ns), sum(|it| it.transfer_ns)),
        (5, 85, 10)
    );
}

#[test]
fn untimed_calls_count_in_full_and_take_their_share_of_the_time() {
    // Each get takes 100, and each task 400. One get in 100 is timed, with the next.
    let burst = |round: u64| {
        let (at, tasks) = (round * 50_000, round * 100);
        let skipped = if round == 0 { 0 } else { 98 };
        let first = Event { skipped, weight: 50, ..get(at, at + 100, 0, tasks) };
        [first, Event { weight: 50, ..get(at + 500, at + 600, 0, tasks + 1) }]
    };
    let mut collector = collector();
    live(&mut collector, (0..5000).flat_map(burst), 499_901, 250_000_000);
    let thread = threads(collector).remove(0);
    let sum = |part: fn(&Span) -> u64| thread.timeline.iter().map(part).sum::<u64>();
    assert!(thread.timeline.len() <= 1000);
    assert_eq!((sum(|it| it.tasks), sum(|it| it.computing_ns)), (499_901, 499_901 * 400));
    assert!(thread.tasks.unwrap().times.to_histogram().percentile(50.0).abs_diff(400) <= 2);
}

#[test]
fn threads_that_follow_each_other_make_one_row() {
    let mut collector = collector();
    for at in (0..3000).map(|thread| thread * 100) {
        live(&mut collector, [get(at, at + 10, 0, 0), get(at + 50, at + 60, 0, 1)], 1, at + 70);
    }
    let [thread] = &threads(collector)[..] else { panic!() };
    assert_eq!(thread.tasks.as_ref().unwrap().count, 3000);
    assert!(thread.timeline.len() <= 1000);
    assert_eq!(thread.timeline.last().unwrap().end_ns(), 299_950);
}

#[test]
fn a_module_that_scribbles_on_its_events_panics_nothing() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut number = move || random.u64(..) >> random.u32(..64);
    let mut collector = collector();
    for _ in 0..50 {
        let event = |_| {
            let event = get(number(), number(), number(), number());
            Event { skipped: number(), skipped_held: number(), weight: 9, ..event }
        };
        let events: Vec<_> = (0..40).map(event).collect();
        live(&mut collector, events, number() >> 9, number());
    }
    assert!(!threads(collector).is_empty());
}
