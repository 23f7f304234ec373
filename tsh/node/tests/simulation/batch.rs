//! Programs under `--batch`. Each also runs without the flag, and must give the same answer.

use std::cell::Cell;
use std::rc::Rc;

use sng_wire::control::Report;
use sng_wire::frame::{Op, flag};

use crate::cluster::{Cluster, FAR_SPACE, HOME, HOSTS};
use crate::module::{Module, Route};
use crate::run::Run;
use crate::spaces::{RESULTS, TASKS, play_at_random, some_words, work};
use crate::support::{AMPLE_MEMORY, for_seeds};
use crate::tally::Event::{self, *};
use crate::tally::Tally;

/// The words of the longest value in these programs, which is large.
const LARGE: usize = 1100;

/// Plays each seed with up to four workers, and checks that all the `events` have happened.
fn for_runs(seeds: u64, memory_limit: usize, events: &[Event], play: impl Fn(&mut Run, usize)) {
    let tally = Tally::default();
    for_seeds(seeds, |seed| {
        let workers = [2, 3, 4, 2, 1][usize::try_from(seed % 5).unwrap()];
        let cluster =
            Cluster { memory_limit, is_batch: seed % 11 != 10, is_plain: seed % 3 > 0, workers };
        let mut run = Run::new(seed, cluster, 6 * (16 * LARGE + 200));
        play(&mut run, workers);
        run.finish();
        tally.merge(&run.stage.tally);
    });
    tally.assert_has(events);
}

async fn put_tasks(module: &mut Module, prefix: &str, tasks: usize, most_words: usize) {
    for task in 0..tasks {
        module.put(TASKS, &format!("{prefix}{task}"), some_words(module, most_words)).await;
    }
}

fn number_of(name: &str) -> usize {
    name.rsplit(|it: char| !it.is_ascii_digit()).next().unwrap().parse().unwrap()
}

/// Runs the master to its end first in some runs, so that there is much to deal.
fn spawn_master(run: &mut Run, program: impl AsyncFnOnce(Module) + 'static) {
    run.spawn(program);
    if run.below(3) > 0 {
        run.play();
    }
}

/// Most workers take from branches, and on different hosts.
fn spawn_worker(run: &mut Run, rank: usize, program: impl AsyncFnOnce(Module) + 'static) -> usize {
    match run.below(4) {
        0 => run.spawn(program),
        _ => run.spawn_on(Route::Store([1, 2, HOME, 2][rank]), program),
    }
}

#[test]
fn a_farm_does_each_task_once_before_any_end_marker_is_seen() {
    let events = [FencedDeal, PassedTuple, Recall, LargeDeal, DeathInTheStore];
    for_runs(40, AMPLE_MEMORY, &events, |run, workers| {
        let (tasks, most_words) = (run.below(150), [1, 1, LARGE][run.below(3)]);
        let [puts_back, are_alike, has_deaths] = [2, 2, 4].map(|it| run.below(it) == 0);
        // End markers may be named as tasks are.
        let marker =
            move |it| if are_alike { format!("t{}", tasks + it) } else { format!("t-end{it}") };
        let is_marker = move |name: &str| {
            name.starts_with("t-") || !name.is_empty() && number_of(name) >= tasks
        };
        spawn_master(run, async move |mut module| {
            put_tasks(&mut module, "t", tasks, most_words).await;
            for number in 0..if puts_back { 1 } else { workers } {
                module.put(TASKS, &marker(number), 1).await;
            }
            for _ in 0..tasks {
                module.get(RESULTS, "*").await;
            }
        });
        for rank in 0..workers {
            let worker = spawn_worker(run, rank, async move |mut module| {
                loop {
                    match module.get(TASKS, "t*").await {
                        name if !is_marker(&name) => module.put(RESULTS, &name, 1).await,
                        name if puts_back => return module.put(TASKS, &name, 1).await,
                        _ => return,
                    }
                    if module.shared.below(60) == 0 {
                        module.compute().await;
                    }
                }
            });
            run.mortals.extend((has_deaths && run.below(2) == 0).then_some(worker));
        }
        let blocked = run.play();
        assert!(has_deaths || blocked.is_empty(), "modules {blocked:?} never end");
        let is_task = |name: &str| !name.is_empty() && !is_marker(name);
        run.stage.history.borrow().check_markers(TASKS, is_task, is_marker);
    });
}

/// Has what is dealt recalled at random moments, by calls that change nothing.
fn spawn_onlooker(run: &mut Run) {
    run.spawn(async |mut module| {
        for _ in 0..module.shared.below(12) {
            for _ in 0..module.shared.below(300) {
                module.shared.pause().await;
            }
            module.count(TASKS, "*").await;
        }
    });
}

#[test]
fn tasks_that_each_need_an_earlier_result_never_deadlock() {
    for_runs(30, AMPLE_MEMORY, &[FencedDeal, PassedTuple, Recall], |run, workers| {
        // The first need nothing, so that every host comes to be dealt many at a time.
        let (free, distance) = (20 + run.below(30), 1 << run.below(3));
        let tasks = free + 40 + run.below(60);
        spawn_master(run, async move |mut module| {
            put_tasks(&mut module, "t", tasks, 1).await;
            module.put(TASKS, "end", 1).await;
        });
        for rank in 0..workers {
            spawn_worker(run, rank, async move |mut module| {
                while let name = module.get(TASKS, "*").await
                    && name != "end"
                {
                    if let Some(earlier) = number_of(&name).checked_sub(distance)
                        && earlier >= free
                    {
                        module.fetch(Op::Read, 0, RESULTS, &format!("t{earlier}")).await;
                    }
                    module.put(RESULTS, &name, 1).await;
                    // This has what is dealt recalled, while others wait for results.
                    if number_of(&name) > free && module.shared.below(10) == 0 {
                        module.count(TASKS, "*").await;
                    }
                }
                module.put(TASKS, "end", 1).await;
            });
        }
        assert_eq!(run.play(), [0; 0], "modules never end");
        assert_eq!(run.network.hosts[HOME].status()[1].items, tasks as u64);
    });
}

#[test]
fn no_task_runs_in_the_wrong_phase() {
    for_runs(30, AMPLE_MEMORY, &[FencedDeal, PassedTuple, Recall], |run, workers| {
        let tasks = 20 + run.below(80);
        spawn_master(run, async move |mut module| {
            for phase in 0..2 {
                put_tasks(&mut module, &format!("t{phase}_"), tasks, 1).await;
                put_tasks(&mut module, &format!("mark{phase}_"), workers, 1).await;
            }
        });
        spawn_onlooker(run);
        for rank in 0..workers {
            spawn_worker(run, rank, async move |mut module| {
                for phase in 0..2 {
                    while let name = module.get(TASKS, "*").await
                        && !name.starts_with(&format!("mark{phase}"))
                    {
                        assert!(name.starts_with(&format!("t{phase}")), "{name} in phase {phase}");
                    }
                    module.put(RESULTS, &format!("at{phase}_{rank}"), 1).await;
                    for other in 0..workers {
                        module.fetch(Op::Read, 0, RESULTS, &format!("at{phase}_{other}")).await;
                    }
                }
            });
        }
        assert_eq!(run.play(), [0; 0], "modules never end");
    });
}

/// Makes every sort of call on tasks that may be dealt.
async fn meddle(mut module: Module, tasks: usize) {
    let shared = module.shared.clone();
    for _ in 0..shared.below(30) {
        for _ in 0..shared.below(200) {
            shared.pause().await;
        }
        let name = format!("t{}", shared.below(tasks));
        let any = [&name, &name, "t*", "*", "t?", "*7"][shared.below(6)];
        match shared.below(21) {
            0..5 => _ = module.fetch(Op::Read, flag::NO_WAIT, TASKS, any).await,
            5..10 => _ = module.fetch(Op::Get, flag::NO_WAIT, TASKS, any).await,
            10..15 => module.put(TASKS, &name, some_words(&module, LARGE)).await,
            15..20 => _ = module.count(TASKS, any).await,
            _ => module.clear(TASKS).await,
        }
    }
}

#[test]
fn a_dealt_tuple_is_still_in_its_space() {
    let events = [FencedDeal, CallOnDealt, Recall, EarlyAnswer, LargePut, CatchUp];
    for_runs(40, AMPLE_MEMORY, &events, |run, workers| {
        let (tasks, has_deaths) = (50 + run.below(100), run.below(3) == 0);
        spawn_master(run, async move |mut it| put_tasks(&mut it, "t", tasks, 20).await);
        for rank in 0..workers {
            let [flags, sink] = [run.below(4) == 0, run.below(4) == 0];
            let (flags, sink) =
                (u8::from(flags) * flag::NO_WAIT, if sink { FAR_SPACE } else { RESULTS });
            let worker = spawn_worker(run, rank, async move |mut module| {
                while let Some(name) = module.fetch(Op::Get, flags, TASKS, "t*").await {
                    match module.shared.below(30) {
                        0 => module.put(TASKS, &name, 1).await,
                        1 => module.put(TASKS, &format!("t{}", number_of(&name) + 2), 1).await,
                        2 => module.compute().await,
                        _ => module.put(sink, &name, 1).await,
                    }
                }
            });
            run.mortals.extend((has_deaths && run.below(2) == 0).then_some(worker));
        }
        for _ in 0..=run.below(2) {
            run.spawn(async move |it| meddle(it, tasks).await);
        }
        run.play();
    });
}

#[test]
fn random_programs_on_two_homes_never_lose_double_hide_or_revive_a_tuple() {
    let tally = Tally::default();
    for_seeds(60, |seed| {
        let choices = [(4, AMPLE_MEMORY), (2100, AMPLE_MEMORY), (4, 20_000), (2100, 1_500_000)];
        let (most_words, memory_limit) = choices[usize::try_from(seed % 4).unwrap()];
        // With one worker, kinds that take turns never count as one.
        let cluster = Cluster { memory_limit, is_batch: true, is_plain: true, workers: 1 };
        let mut run = Run::new(seed, cluster, 6 * (16 * most_words + 200));
        play_at_random(&mut run, most_words);
        tally.merge(&run.stage.tally);
    });
    tally.assert_has(&[Deal, Recall, CatchUp, LargePut, PutWithoutCredit, DeathInTheStore]);
}

#[test]
fn whoever_finds_a_task_gone_finds_what_its_taker_put_before() {
    for_runs(30, AMPLE_MEMORY, &[TakeFromBranch, Recall, CatchUp], |run, _| {
        const COUNT: usize = 80;
        let sink = [RESULTS, RESULTS, FAR_SPACE][run.below(3)];
        run.spawn(async |mut it| put_tasks(&mut it, "t", COUNT, 1).await);
        run.play();
        run.spawn_on(Route::Store(HOSTS - 1), async move |mut module| {
            for _ in 0..COUNT {
                let name = module.get(TASKS, "t*").await;
                module.put(sink, &name, 1).await;
            }
        });
        // Most of the time, one of them has the lock that the results need.
        for _ in 0..3 {
            run.spawn_on(Route::Store(HOME), async move |mut module| {
                for _ in 0..6 {
                    for _ in 0..module.shared.below(30) {
                        module.count(RESULTS, "*").await;
                    }
                    let taken = COUNT - module.count(TASKS, "*").await;
                    let results = module.count(sink, "*").await;
                    assert!(results + 1 >= taken, "{results} results of {taken} tasks");
                }
            });
        }
        assert_eq!(run.play(), [0; 0], "modules never end");
    });
}

#[test]
fn an_audit_is_answered_only_when_its_modules_puts_have_arrived() {
    for_runs(30, AMPLE_MEMORY, &[LargePut], |run, _| {
        let (tasks, host) = (run.below(40), 1 + run.below(HOSTS - 1));
        let writer = run.spawn_on(Route::Store(host), async move |mut module| {
            put_tasks(&mut module, "t", tasks, LARGE).await;
        });
        spawn_onlooker(run);
        let (mut is_asked, mut answers) = (false, 0);
        run.play_watching(|network| {
            if network.programs[writer].is_none() && !std::mem::replace(&mut is_asked, true) {
                network.hosts[host].act(|node, _| node.audit(0));
            }
            for report in network.hosts[host].node.take_reports() {
                assert!(matches!(report, Report::Audited(0)), "{report:?}");
                assert_eq!(network.hosts[HOME].glance()[0].puts, tasks as u64);
                answers += 1;
            }
        });
        assert_eq!(answers, 1);
    });
}

#[test]
fn a_full_home_lets_results_through_as_it_does_without_the_flag() {
    const COUNT: usize = 600;
    // The results take two thirds of the memory, and the tasks would take twice as much.
    let (memory_limit, events) = (128 * COUNT * 3 / 2, [TakeFromBranch, PutWithoutCredit]);
    for_runs(4, memory_limit, &events, |run, workers| {
        run.spawn(async |mut module| {
            for task in 0..COUNT {
                module.put(TASKS, &format!("t{task}"), 16).await;
            }
            module.put(TASKS, "t-end", 1).await;
        });
        run.play();
        for rank in 0..workers {
            spawn_worker(run, rank, async |module| work(module, "*", true, false).await);
        }
        assert_eq!(run.play(), [0; 0], "modules are left waiting for room");
    });
}

#[test]
fn what_is_on_its_way_to_or_from_a_slow_host_stays_within_the_credit() {
    const MEMORY: usize = 1 << 20;
    const SLOW: usize = HOSTS - 1;
    // Each host has half of a 32nd for its puts, and as much for what it is dealt.
    const MOST: usize = MEMORY / 64 + 8000;
    for_runs(12, MEMORY, &[Deal, PutWithoutCredit], |run, _| {
        run.spawn_on(Route::Store(HOME), async |mut module| {
            for task in 0..150 {
                module.put(TASKS, &format!("t{task}"), 100).await;
            }
        });
        run.play();
        let done = Rc::new(Cell::new(0));
        let (progress, cut) = (done.clone(), 20 + run.below(60));
        run.spawn_on(Route::Store(SLOW), async move |mut module| {
            while module.fetch(Op::Get, flag::NO_WAIT, TASKS, "t*").await.is_some() {
                progress.update(|it| it + 1);
            }
        });
        run.spawn_on(Route::Store(SLOW), async |mut module| {
            for number in 0..150 {
                module.put(RESULTS, &format!("r{number}"), 100).await;
            }
        });
        run.network.run(|network| {
            if done.get() >= cut {
                network.shared.cut_off.set(Some((SLOW, 1 << HOME)));
            }
            let held = usize::try_from(network.hosts[SLOW].node.store_memory()).unwrap();
            assert!(held <= 2 * MOST, "a branch holds {held} bytes");
            for unsent in network.hosts.iter_mut().map(|it| it.output(true)) {
                assert!(unsent <= MOST, "{unsent} bytes are unsent");
            }
        });
        run.network.shared.heal();
        assert_eq!((run.play(), done.get()), (vec![], 150));
    });
}
