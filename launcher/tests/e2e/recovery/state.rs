//! Modules that carry something from task to task give the undisturbed answer.

use super::{farm, survives_every_gap};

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
