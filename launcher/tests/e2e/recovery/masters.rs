//! A master is replaced after a signal, if it does the same again.

use super::{farm, printed, prun, recoveries, shapes, survives_every_gap};
use crate::routes::Route;
use crate::support::run;

#[test]
fn a_master_may_die_in_any_gap_while_its_workers_live_on() {
    let sandbox = shapes();
    for words in ["SHAPE=plain", "SHAPE=probe --stateless"] {
        let words = format!("-n 2 MASTER_DIES=1 {words}");
        assert!(survives_every_gap(&sandbox, &words, "correct\n") >= 16, "{words}");
    }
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
