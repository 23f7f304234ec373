//! Tuple spaces, through the C calls.

use super::app::{App, EVERYWHERE};
use crate::support::run;

fn app(program: &str, case: &str, attributes: &str) -> App {
    let csl = format!(
        "configuration: t; m: main = {program} (p1 = {case} {attributes}) -> f: first (type = ts), second;"
    );
    App::new(program, &csl)
}

fn passes_everywhere(program: &str, case: &str) -> String {
    app(program, case, "factor = 70000").passes_everywhere(&[case])
}

#[test]
fn calls_give_the_classic_results() {
    passes_everywhere("tuples", "results");
}

#[test]
fn a_mistake_fails_with_one_line_and_loses_no_tuple() {
    let errors = app("tuples", "mistakes", "").passes_with_status(5, &["mistakes"]);
    for line in [
        "sng: main: cnf_open: no object named \"nowhere\" is connected to this module; it has: first, second",
        "sng: main: cnf_tsput: -102 is not a handle from cnf_open",
        "sng: main: cnf_write: \"first\" is a tuple space, not the writing end of a pipe",
        "sng: main: cnf_tsget: the name is longer than the limit of 127 bytes; use a shorter one",
        "sng: main: cnf_tsput: the length -1 is negative; the limit is 2147483647 bytes",
        "sng: main: cnf_xdr_tsput: 10 is not one of the SNG_XDR_ types",
    ] {
        assert!(errors.lines().any(|it| it == line), "no {line:?} in:\n{errors}");
    }
    assert_eq!(errors.matches("sng: main: ").count(), 40, "one line for each failed call");
    assert_eq!(errors.lines().count(), 41, "and one for the run's failure");
}

#[test]
fn a_failure_that_the_program_ignores_does_not_bury_its_cause() {
    let finished = run(&mut app("tuples", "heedless", "").prun(EVERYWHERE[2])).exits(5);
    let lines = Vec::from_iter(finished.stderr.lines());
    assert_eq!(lines.len(), 23, "{lines:#?}");
    assert!(lines[22].contains("after cnf_open had failed: no object named"));
    assert!(lines[0].contains("no object named") && lines[21].contains("cnf_rmall"));
    assert!(lines[19..21].iter().all(|line| line.ends_with("cnf_open (not shown again)")));
}

#[test]
fn xdr_calls_hold_big_endian_data() {
    assert_eq!(passes_everywhere("tuples", "xdr"), "");
}

#[test]
fn a_tuple_beyond_the_memory_limit_is_refused() {
    let app = app("tuples", "too_large_for_the_daemon", "");
    run(app.prun(EVERYWHERE[0]).args(["--memory", "4MiB"]))
        .exits(5)
        .prints("too_large_for_the_daemon passed")
        .says("\"first\"")
        .says("4194304");
}

#[test]
fn the_largest_tuple_arrives_while_small_calls_go_on() {
    let app = app("tuples", "largest", "");
    for path in [EVERYWHERE[1], EVERYWHERE[2]] {
        run(&mut app.prun(path)).succeeds().prints("largest passed");
    }
}

#[test]
fn outside_a_run_every_call_fails_at_once() {
    let App(sandbox) = app("tuples", "outside_a_run", "");
    run(sandbox.command("./tuples").arg("outside_a_run"))
        .succeeds()
        .says("start it with `sng prun`");
}

#[test]
fn the_debug_attribute_traces_on_standard_error() {
    let finished = run(&mut app("tuples", "xdr", "debug = 3").prun(EVERYWHERE[0])).succeeds();
    assert!(!finished.stdout.contains("sng:"));
    finished
        .says("cnf_open(\"first\") = 1")
        .says("put \"i\", 8 bytes")
        .says("get \"i\" from first...");
}

#[test]
fn threads_share_a_handle_and_wait_for_each_other() {
    passes_everywhere("guests", "threads");
}

#[test]
fn forked_children_have_connections_of_their_own() {
    passes_everywhere("guests", "children");
}

#[test]
fn a_killed_waiter_takes_no_tuple_with_it() {
    passes_everywhere("guests", "killed_waiter");
}

#[test]
fn a_living_child_does_not_hide_its_parents_death() {
    let finished = run(&mut app("guests", "dies_before_its_child", "").prun(EVERYWHERE[0]));
    assert!(!finished.says("SIGKILL").status.success());
}

#[test]
fn signals_do_not_break_a_transfer() {
    passes_everywhere("guests", "signals");
}

#[test]
fn an_exit_handler_can_still_call() {
    passes_everywhere("guests", "exit_handler");
}
