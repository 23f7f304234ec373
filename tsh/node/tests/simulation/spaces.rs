//! Programs on spaces, checked against the rules of a tuple space.

use std::cell::Cell;
use std::rc::Rc;

use sng_wire::frame::{Op, flag};

use crate::cluster::{Cluster, FAR_SPACE, HOME};
use crate::module::Module;
use crate::run::Run;
use crate::support::{AMPLE_MEMORY, for_seeds};
use crate::tally::{Event, Tally};

pub const TASKS: u32 = 0;
pub const RESULTS: u32 = 1;

/// The words of a value that is longer than a socket's buffer.
const HUGE: usize = 80_000;

/// Mostly small, and now and then large enough to be lent or cached.
pub fn some_words(module: &Module, most: usize) -> usize {
    let sizes = [1, 1, 1, 1, 4, 4, 20, 100, 1100, 2100, 9000];
    let is_huge = module.shared.below(100) == 0;
    most.min(if is_huge { HUGE } else { sizes[module.shared.below(sizes.len())] })
}

pub async fn work(mut module: Module, pattern: &str, puts_back: bool, is_slow: bool) {
    loop {
        let name = module.get(TASKS, pattern).await;
        if name.starts_with("t-end") {
            if puts_back {
                module.put(TASKS, &name, 1).await;
            }
            return;
        }
        if is_slow && module.shared.below(20) == 0 {
            module.compute().await;
        }
        module.put(RESULTS, &name, 1).await;
    }
}

#[test]
fn a_farm_does_each_task_once_before_any_end_marker_is_seen() {
    for_seeds(200, |seed| {
        let workers = usize::try_from(1 + seed % 4).unwrap();
        let mut run = Run::new(seed, Cluster::default(), 0);
        let (tasks, puts_back, is_mixed) = (run.below(80), run.below(2) == 0, run.below(3) == 0);
        let (has_deaths, waits_for_tasks) = (run.below(4) == 0, run.below(2) == 0);
        let (most_words, notes) = ([1, 1, 2100][run.below(3)], run.below(2) * run.below(8));
        run.spawn(async move |mut module| {
            for task in 0..tasks {
                module.put(TASKS, &format!("t{task}"), some_words(&module, most_words)).await;
            }
            for marker in 0..if puts_back { 1 } else { workers } {
                module.put(TASKS, &format!("t-end{marker}"), 1).await;
            }
            // Matches that have come and gone do not make the markers any less the newest.
            for _ in 0..if waits_for_tasks { notes } else { 0 } {
                module.put(TASKS, "t-note", 1).await;
                module.get(TASKS, "t-note").await;
            }
            for _ in 0..tasks {
                module.get(RESULTS, "*").await;
            }
        });
        if waits_for_tasks {
            run.play();
        }
        for _ in 0..workers {
            let pattern = if is_mixed && run.below(2) == 0 { "*" } else { "t*" };
            let is_slow = run.below(2) == 0;
            let worker = run.spawn(async move |it| work(it, pattern, puts_back, is_slow).await);
            run.mortals.extend((has_deaths && run.below(2) == 0).then_some(worker));
        }
        let blocked = run.play();
        assert!(has_deaths || blocked.is_empty(), "modules {blocked:?} never end");
        let is_marker = |name: &str| name.starts_with("t-end");
        let is_task = |name: &str| name.starts_with('t') && !name.starts_with("t-");
        run.stage.history.borrow().check_markers(TASKS, is_task, is_marker);
        run.finish();
    });
}

async fn improvise(mut module: Module, most_words: usize, serial: Rc<Cell<usize>>) {
    let shared = module.shared.clone();
    let pick = |choices: &[&'static str]| choices[shared.below(choices.len())];
    let (mut habit, mut object) = (pick(&["*", "a*", "b*"]), 0);
    for _ in 0..shared.below(50) {
        let recent = serial.get().saturating_sub(shared.below(12));
        let known = format!("{}{recent}", ["a", "a", "b"][recent % 3]);
        let any = [&known, &known, "*", "a*", "*1", "shared"][shared.below(6)];
        match shared.below(43) {
            0..8 => {
                for _ in 0..=shared.below(8) {
                    let new = serial.replace(serial.get() + 1);
                    let name = format!("{}{new}", ["a", "a", "b"][new % 3]);
                    module.put(object, &name, some_words(&module, most_words)).await;
                }
            }
            8..12 => module.put(object, &known, some_words(&module, most_words)).await,
            12..22 => {
                for _ in 0..=shared.below(4) {
                    module.get(object, habit).await;
                }
            }
            22..26 => _ = module.fetch(Op::Get, flag::NO_WAIT, object, any).await,
            26..31 => _ = module.fetch(Op::Read, flag::NO_WAIT, object, any).await,
            31 => _ = module.fetch(Op::Read, 0, object, habit).await,
            32..34 => module.put(object, "shared", most_words.min(1100)).await,
            34..36 => _ = module.fetch(Op::Read, flag::NO_WAIT, object, "shared").await,
            40..42 => _ = module.count(object, any).await,
            42 => object = FAR_SPACE,
            36 => habit = pick(&["*", "a*", "b*"]),
            37 => object = u32::from(shared.below(3) == 0),
            38 if shared.below(4) == 0 => module.clear(object).await,
            _ => module.compute().await,
        }
    }
}

pub fn play_at_random(run: &mut Run, most_words: usize) {
    let (serial, has_deaths) = (Rc::new(Cell::new(0)), run.below(2) == 0);
    for _ in 0..2 + run.below(5) {
        let serial = serial.clone();
        let module = run.spawn(async move |it| improvise(it, most_words, serial).await);
        run.mortals.extend((has_deaths && run.below(2) == 0).then_some(module));
    }
    run.play();
    run.finish();
}

#[test]
fn random_programs_never_lose_double_hide_or_revive_a_tuple() {
    let tally = Tally::default();
    for_seeds(200, |seed| {
        let choices = [(4, AMPLE_MEMORY), (HUGE, AMPLE_MEMORY), (4, 3000), (2100, 150_000)];
        let (most_words, memory_limit) = choices[usize::try_from(seed % 4).unwrap()];
        let mut run = Run::new(
            seed,
            Cluster { memory_limit, ..Cluster::default() },
            6 * (16 * most_words + 200),
        );
        play_at_random(&mut run, most_words);
        tally.merge(&run.stage.tally);
    });
    use Event::*;
    tally.assert_has(&[CopiedRead, LentRead, PutWithoutRoom, DeathInTheStore, WaitForRoom]);
}

#[test]
fn results_that_fit_get_past_a_master_that_has_filled_the_memory() {
    for_seeds(4, |seed| {
        const COUNT: usize = 1200;
        // The results take two thirds of the memory, and the tasks would take twice as much.
        let mut run = Run::new(
            seed,
            Cluster { memory_limit: 128 * COUNT * 3 / 2, ..Cluster::default() },
            1000,
        );
        run.spawn(async |mut module| {
            for task in 0..COUNT {
                module.put(TASKS, &format!("t{task}"), 16).await;
            }
            module.put(TASKS, "t-end", 1).await;
        });
        run.play();
        run.spawn(async |module| work(module, "*", true, false).await);
        assert_eq!(run.play(), [0; 0], "modules are left waiting for room");
        assert_eq!(run.network.hosts[HOME].status()[1].items, COUNT as u64);
    });
}
