//! Seeded runs of a home, two relays and their modules, checked against the rules of a tuple space.
//!
//! `SEEDS=FIRST..END` runs other seeds than the usual ones.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod connection;
mod history;
mod module;
mod network;
mod recovery;
mod run;
mod scribble;

use std::cell::Cell;
use std::rc::Rc;

use connection::Route;
use module::Module;
use run::Run;
use sng_wire::control::Report;
use sng_wire::frame::flag;

const TASKS: u32 = 0;
const RESULTS: u32 = 1;

/// The words of a value that is longer than a relay's window.
const HUGE: usize = 80_000;

const AMPLE_MEMORY: usize = 1 << 30;

fn for_seeds(usual: u64, mut test: impl FnMut(u64)) {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("to repeat this failure: SEEDS={}..{}", self.0, self.0 + 1);
            }
        }
    }
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| format!("0..{usual}"));
    let (first, end) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).map(Seed).for_each(|seed| test(seed.0));
}

fn claims(run: &Run) -> usize {
    run.stage.history.borrow().calls.iter().filter(|call| call.is_claim).count()
}

/// Mostly small, and now and then too large to be copied, dealt or fitted in a ring.
fn some_words(module: &Module, most: usize) -> usize {
    let sizes = [1, 1, 1, 1, 4, 4, 20, 100, 1100, 2100, 9000];
    let is_huge = module.shared.below(100) == 0;
    most.min(if is_huge { HUGE } else { sizes[module.shared.below(sizes.len())] })
}

async fn work(mut module: Module, pattern: &str, puts_back: bool, is_slow: bool) {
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
    let mut claimed = 0;
    for_seeds(60, |seed| {
        let workers = usize::try_from(1 + seed % 4).unwrap();
        let mut run = Run::new(seed, workers, AMPLE_MEMORY, 0);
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
        claimed += claims(&run);
    });
    assert!(claimed > 0, "nothing was read ahead");
}

async fn improvise(mut module: Module, most_words: usize, serial: Rc<Cell<usize>>) {
    let shared = module.shared.clone();
    let pick = |choices: &[&'static str]| choices[shared.below(choices.len())];
    let (mut habit, mut object) = (pick(&["*", "a*", "b*"]), 0);
    for _ in 0..shared.below(50) {
        let recent = serial.get().saturating_sub(shared.below(12));
        let known = format!("{}{recent}", ["a", "a", "b"][recent % 3]);
        let any = [&known, &known, "*", "a*", "*1", "shared"][shared.below(6)];
        match shared.below(40) {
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
            22..26 => _ = module.try_get(object, any).await,
            26..31 => _ = module.read(object, any, flag::NO_WAIT).await,
            31 => _ = module.read(object, habit, 0).await,
            32..34 => module.put(object, "shared", most_words.min(1100)).await,
            34..36 => _ = module.read(object, "shared", flag::NO_WAIT).await,
            36 => habit = pick(&["*", "a*", "b*"]),
            37 => object = u32::from(shared.below(3) == 0),
            38 if shared.below(4) == 0 => module.clear(object).await,
            _ => module.compute().await,
        }
    }
}

#[test]
fn random_programs_never_lose_double_hide_or_revive_a_tuple() {
    let (mut claimed, mut cached) = (0, 0);
    for_seeds(60, |seed| {
        let choices = [(4, AMPLE_MEMORY), (HUGE, AMPLE_MEMORY), (4, 3000), (2100, 150_000)];
        let (most_words, memory_limit) = choices[usize::try_from(seed % 4).unwrap()];
        let mut run = Run::new(seed, 1, memory_limit, 6 * (16 * most_words + 200));
        let (serial, has_deaths) = (Rc::new(Cell::new(0)), run.below(2) == 0);
        for _ in 0..2 + run.below(5) {
            let serial = serial.clone();
            let module = run.spawn(async move |it| improvise(it, most_words, serial).await);
            run.mortals.extend((has_deaths && run.below(2) == 0).then_some(module));
        }
        run.play();
        run.finish();
        claimed += claims(&run);
        cached += run.stage.cached_reads.get();
    });
    assert!(claimed > 0 && cached > 0, "{claimed} claims and {cached} reads through a cache");
}

#[test]
fn results_that_fit_get_past_a_master_that_has_filled_the_memory() {
    for_seeds(4, |seed| {
        const COUNT: usize = 1200;
        // The results take two thirds of the memory, and the tasks would take twice as much.
        let mut run = Run::new(seed, 1, 128 * COUNT * 3 / 2, 1000);
        run.network.lull = usize::MAX;
        run.spawn(async |mut module| {
            for task in 0..COUNT {
                module.put(TASKS, &format!("t{task}"), 16).await;
            }
            module.put(TASKS, "t-end", 1).await;
        });
        run.play();
        let relayed = Route::Ring { host: 1, is_lazy: true };
        run.spawn_on(relayed, None, async |module| work(module, "*", true, false).await);
        assert_eq!(run.play(), [0; 0], "modules are left waiting for room");
        assert_eq!(run.network.hosts[network::HOME].node.status().objects[1].items, COUNT as u64);
    });
}

#[test]
fn a_module_is_reported_drained_only_after_its_last_put() {
    for_seeds(40, |seed| {
        // In the smaller memory, the last puts wait until a taker comes.
        let mut run = Run::new(seed, 1, if seed % 2 == 0 { AMPLE_MEMORY } else { 3000 }, 1000);
        let (host, count) = (run.below(network::HOSTS), 1 + run.below(60));
        run.spawn_on(Route::Ring { host, is_lazy: true }, None, async move |mut module| {
            for task in 0..count {
                module.put(TASKS, &format!("t{task}"), 1).await;
            }
        });
        let (mut has_ended, mut is_drained) = (false, false);
        let mut watch = |network: &mut network::Network| {
            if network.programs[0].is_none() && !std::mem::replace(&mut has_ended, true) {
                network.hosts[host].drain(0);
            }
            if let [Report::Drained(0)] = network.hosts[host].node.take_reports()[..] {
                let puts = network.hosts[network::HOME].node.status().objects[0].puts;
                assert_eq!(puts, count as u64, "the news has overtaken puts");
                is_drained = true;
            }
        };
        run.network.run(&mut watch);
        run.spawn(async move |mut module| {
            for _ in 0..count {
                module.get(TASKS, "*").await;
            }
        });
        run.network.run(&mut watch);
        assert!(is_drained, "the news never comes");
    });
}

#[test]
fn a_client_that_scribbles_on_its_ring_harms_nobody_else() {
    for_seeds(100, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut script = vec![random.u8(..)];
        // The first wild instruction usually ends the ring, so most come after some tame ones.
        for _ in 0..random.usize(..80) {
            let kind = if random.u8(..8) == 0 { random.u8(..16) } else { random.u8(..11) };
            script.extend([
                kind + 16 * random.u8(..16),
                random.u8(..),
                random.u8(..),
                random.u8(..),
            ]);
        }
        scribble::play(&script);
    });
}

#[test]
fn a_scribbler_that_has_enlisted_leaves_nothing_once_it_is_retired() {
    let (enlist, put, get) = ([0x49, 0x49, 0, 0xff], [0x40, 20, 200, 0], [0x43, 0, 0, 0]);
    scribble::play(&[&[35][..], &enlist, &put, &get].concat());
}
