//! Modules that carry something from task to task give the undisturbed answer.

use super::{farm, printed, prun, survives_every_gap};
use crate::routes::Route;
use crate::support::run;

/// What `keepers.c` keeps, and what it prints with two workers.
const KEEPERS: [(&str, &str); 4] = [
    ("slice", "2 6 12 20 0 bound 999\n"),
    ("sum", "2 4 6 8 20 bound 999\n"),
    ("random", "150 11250 57306 103582 0 bound 999\n"),
    ("best", "2 4 6 8 0 bound 30\n"),
];

#[test]
fn a_worker_with_state_may_die_in_any_gap() {
    let sandbox = farm("keepers");
    for (what, output) in KEEPERS {
        let words = format!("-n 2 VICTIM=worker KEEPS={what}");
        assert!(survives_every_gap(&sandbox, &words, output) >= 10, "{what}");
    }
}

#[test]
fn their_master_may_die_in_any_gap_and_prints_everything_once() {
    let [(what, output), ..] = KEEPERS;
    let words = format!("-n 2 VICTIM=master KEEPS={what}");
    assert_eq!(survives_every_gap(&farm("keepers"), &words, output), 28);
}

#[test]
fn helpers_that_begin_alike_get_their_own_journals_back() {
    let sandbox = farm("twins");
    for route in Route::ALL {
        for helper in ["thread", "child", "program"] {
            let finished = run(&mut prun(&sandbox, route, &format!("-n 1 HELPER={helper}")));
            assert_eq!(printed(&finished.succeeds().says("1 recovery")), "correct\n");
        }
    }
}

#[test]
fn their_values_are_compared_if_their_ages_do_not_tell_them_apart() {
    let sandbox = farm("twins");
    for route in Route::ALL {
        run(&mut prun(&sandbox, route, "-n 1 HELPER=thread BYSTANDER=1"))
            .exits(3)
            .says("with other bytes than its predecessor");
    }
}
