//! A master is replaced after a signal, if it does the same again.

use nix::sys::signal::{Signal, kill};

use super::journal::await_checkpoint;
use super::{farm, printed, prun, recoveries, shapes, survives_every_gap};
use crate::routes::Route;
use crate::running::fixture::{await_lines, await_nothing_left};
use crate::support::{run, start};

#[test]
fn a_master_may_die_in_any_gap_while_its_workers_live_on() {
    let sandbox = shapes();
    for words in ["SHAPE=plain", "SHAPE=probe --stateless"] {
        let words = format!("-n 2 MASTER_DIES=1 {words}");
        assert!(survives_every_gap(&sandbox, &words, "correct\n") >= 16, "{words}");
    }
}

#[test]
fn a_master_whose_chunks_follow_its_workers_times_repeats_them() {
    let sandbox = farm("self_tuning");
    for (route, gap) in Route::ALL.into_iter().cycle().zip([3, 12, 40, 75]) {
        let words = format!("-n 2 VICTIM=master GAP={gap}");
        let finished = run(&mut prun(&sandbox, route, &words)).succeeds();
        assert_eq!((printed(&finished), recoveries(&finished)), ("4999950000\n", 1));
    }
}

#[test]
fn a_master_whose_chunks_follow_its_workers_times_continues_from_a_journal() {
    let sandbox = farm("self_tuning");
    let journaled = |words| prun(&sandbox, Route::Shared, &format!("-n 2 --journal j {words}"));
    let started = start(&mut journaled("HOLD=1"));
    await_lines(&started, "half is out", 1);
    await_checkpoint(&sandbox.path("j"), "half is out");
    kill(started.pid(), Signal::SIGKILL).unwrap();
    started.finish();
    await_nothing_left(&sandbox);
    run(&mut journaled("HOLD=0")).succeeds().says("resuming").prints("4999950000\n");
}

#[test]
fn a_master_that_puts_other_bytes_fails_unless_that_is_waived() {
    let sandbox = farm("wayward");
    for route in Route::ALL {
        for words in ["-n 1 FAULT=seed", "-n 1 FAULT=padding --stateless"] {
            let finished = run(&mut prun(&sandbox, route, words)).exits(3);
            assert_eq!(printed(&finished), "");
            finished.says(r#"put "t1" of tasks with other bytes"#).says("--values-may-differ");
        }
        let waived = run(&mut prun(&sandbox, route, "-n 1 FAULT=padding --values-may-differ"));
        assert_eq!((printed(&waived), recoveries(&waived)), ("42\n", 1));
        waived.succeeds();
    }
}

#[test]
fn a_master_that_makes_another_call_fails_with_both_named() {
    let sandbox = farm("wayward");
    for route in Route::ALL {
        run(&mut prun(&sandbox, route, "-n 1 FAULT=name --values-may-differ"))
            .exits(3)
            .says(r#"put "other" of tasks where its predecessor had put "t1" of tasks"#);
        run(&mut prun(&sandbox, route, "-n 1 FAULT=pattern"))
            .exits(3)
            .says(r#"asked for "r1" of results where its predecessor had asked for "r*" of"#);
    }
}

#[test]
fn a_master_that_exits_with_a_failure_is_not_replaced() {
    let sandbox = farm("wayward");
    for route in Route::ALL {
        let finished = run(&mut prun(&sandbox, route, "-n 1 FAULT=exit")).exits(3);
        assert_eq!(recoveries(&finished.says("exited with status 7")), 0);
    }
}
