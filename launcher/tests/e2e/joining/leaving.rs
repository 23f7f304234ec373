//! Joiners that leave, crash and vanish.

use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::{Signal, kill};

use super::farm::{CSL, await_holder, await_text, conclude, farm, join, open};
use crate::recovery::recoveries;
use crate::routes::Route;
use crate::running::fixture::{await_nothing_left, script};

#[test]
fn a_joiner_finishes_its_task_and_leaves_at_a_signal_or_after_its_time() {
    let sandbox = farm();
    for (flags, signal) in
        [("", Some(Signal::SIGTERM)), ("", Some(Signal::SIGUSR1)), ("--for 3", None)]
    {
        let started = open(&sandbox, Route::Shared, "HOLD=1 PAUSE=2000");
        let joiner = join(&sandbox, &format!("-n 1 {flags}"));
        if let Some(signal) = signal {
            // As a scheduler would, to every process.
            [await_holder(&started), joiner.pid()]
                .into_iter()
                .for_each(|it| kill(it, signal).unwrap());
        }
        await_text(&joiner, "after the tasks in hand", 1);
        sandbox.write("release", "");
        joiner.finish().succeeds();
        let finished = conclude(&sandbox, started, 100);
        assert!(signal.is_none() || finished.stdout.contains("2 of 2 works"));
        assert!(recoveries(&finished) == 0 && !finished.stderr.contains("warning"), "{finished:?}");
    }
}

#[test]
fn the_task_of_one_that_vanishes_goes_back_or_is_finished_on_a_first_host() {
    let sandbox = farm();
    for parts in [0, 1] {
        let started = open(&sandbox, Route::Shared, &format!("HOLD={parts} SHAPE=counted"));
        let joiner = join(&sandbox, "-n 1");
        await_holder(&started);
        sandbox.write("go", "");
        kill(joiner.pid(), Signal::SIGKILL).unwrap();
        await_text(&started, "warning: lost the host", 1);
        assert_eq!(recoveries(&conclude(&sandbox, started, 100)), parts);
    }
}

#[test]
fn a_joiner_that_is_killed_is_replaced_and_a_host_where_they_keep_crashing_is_turned_away() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "HOLD=1");
    let joiner = join(&sandbox, "-n 1");
    kill(await_holder(&started), Signal::SIGKILL).unwrap();
    await_text(&started, "worker2 on ", 1);
    assert_eq!(recoveries(&conclude(&sandbox, started, 100)), 1);
    joiner.finish().succeeds();

    let started = open(&sandbox, Route::Shared, "HOLD=0 CRASH=1 --max-crashes 2");
    join(&sandbox, "-n 1")
        .finish()
        .exits(5)
        .says("turned it away: worker2 died of the task \"t0\"");
    conclude(&sandbox, started, 100);
}

#[test]
fn one_that_is_slow_to_end_is_killed_with_a_warning() {
    let sandbox = farm();
    script(&sandbox, "wrapper", "./open; [ $SNG_RANK -lt 2 ] || sleep 1000");
    sandbox.write("app.csl", CSL.replace("worker = open", "worker = wrapper"));
    let started = open(&sandbox, Route::Shared, "--grace 0.5");
    let joiner = join(&sandbox, "-n 1");
    await_text(&started, " of 2 works on ", 1);
    conclude(&sandbox, started, 100).says("warning: killed worker2");
    joiner.finish().succeeds();
}

#[test]
fn a_run_that_is_stopped_takes_its_joiners_with_it() {
    let sandbox = farm();
    let started = open(&sandbox, Route::Shared, "HOLD=0 --grace 1000");
    let joiner = join(&sandbox, "-n 2");
    await_holder(&started);
    kill(started.pid(), Signal::SIGTERM).unwrap();
    started.finish().exits(143);
    joiner.finish().succeeds();
    await_nothing_left(&sandbox);
    assert!(!sandbox.path("invitation").exists());
}

#[test]
fn joining_and_leaving_at_random_instants_never_changes_the_answer() {
    const TASKS: u64 = 1500;
    let sandbox = farm();
    let seeds = std::env::var("STORMS").map_or(8, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let (mut random, route) = (Rng::with_seed(seed as u64), Route::ALL[seed / 2 % 3]);
        let words = format!("SHAPE={} TASKS={TASKS} PAUSE=2000", ["passed", "counted"][seed % 2]);
        println!("seed {seed}: {route:?} {words}");
        let started = open(&sandbox, route, &words);
        sandbox.write("go", "");
        let mut joiners = Vec::new();
        while started.is_running() && joiners.len() < 40 {
            joiners.push(join(&sandbox, &format!("-n {}", random.u8(1..4))));
            std::thread::sleep(Duration::from_millis(random.u64(..150)));
            let signal = [Signal::SIGTERM, Signal::SIGKILL][random.usize(..2)];
            kill(joiners[random.usize(..joiners.len())].pid(), signal).unwrap();
        }
        conclude(&sandbox, started, TASKS);
    }
}
