//! Borrowing tuples and reserving buffers, through the C calls.

use super::app::{App, EVERYWHERE};
use crate::routes::Route;
use crate::running::fixture::shell;
use crate::support::{Finished, run};

fn app(case: &str, rest: &str) -> App {
    let csl = format!(
        "configuration: t; m: main = zero_copy (p1 = {case}) -> f: space (type = ts) {rest};"
    );
    App::new("zero_copy", &csl)
}

/// On each driver and route. Returns the last run.
fn passes_everywhere(case: &str, rest: &str) -> Finished {
    let app = app(case, rest);
    let [.., last] = EVERYWHERE.map(|path| {
        let mut prun = app.prun(path);
        prun.args(["-n", "4"]);
        prun.envs((path.1 == Route::Shared).then_some(("IN_PLACE", "1")));
        run(&mut prun).succeeds().prints(&format!("{case} passed"))
    });
    last
}

fn passes_with(case: &str, line: &str) -> Finished {
    run(&mut shell(&app(case, "").0, line)).succeeds().prints(&format!("{case} passed"))
}

#[test]
fn every_size_mixes_with_the_classic_calls() {
    passes_everywhere("sizes", "");
}

#[test]
fn a_getter_maps_the_very_memory_that_was_filled() {
    passes_everywhere("in_place", "");
}

#[test]
fn readers_share_one_copy_and_keep_it_past_an_overwrite() {
    passes_everywhere("broadcast", "-> m: reader = zero_copy (p1 = reader type = slave)");
}

#[test]
fn many_can_be_outstanding() {
    passes_with("outstanding", "ulimit -n 64; IN_PLACE=1 \"$0\" prun app");
    passes_with("outstanding", "\"$0\" prun app --transport tcp");
}

#[test]
fn a_tuple_that_is_borrowed_twice_lasts_until_the_second_release() {
    passes_everywhere("twice", "");
}

#[test]
fn small_and_large_tuples_keep_their_order() {
    passes_everywhere("in_order", "");
}

#[test]
fn any_thread_may_put_or_release() {
    passes_everywhere("threads", "");
}

#[test]
fn a_mistake_fails_with_one_line_and_loses_nothing() {
    let finished = passes_everywhere("mistakes", "")
        .says("sng_release: this process has not borrowed or reserved 0x")
        .says("is borrowed, not reserved")
        .says("sng_put: 11 bytes is more than the 10 reserved");
    assert_eq!(finished.stderr.matches("sng: main: ").count(), 25, "{}", finished.stderr);
}

#[test]
fn a_child_cannot_put_release_or_change_what_is_its_parents() {
    passes_everywhere("children", "");
    passes_everywhere("child_outlasts_loans", "");
}

#[test]
fn a_loan_needs_no_descriptor() {
    passes_with("no_descriptors", "IN_PLACE=1 \"$0\" prun app");
}

#[test]
fn loans_count_against_the_memory_limit() {
    passes_with("little_memory", "\"$0\" prun app --memory 16M").says("it can never fit");
}
