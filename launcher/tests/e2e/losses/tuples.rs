//! Puts that fail.

use super::{App, Route, everywhere, paths};
use crate::support::start;

const LIMIT: &[&str] = &["--memory", "16M", "-n", "2"];

/// Another module waits for this one's end.
fn app(case: &str) -> App {
    let app = App::new("careless_tuples", "");
    app.wire(&format!(
        "m: one = careless_tuples (p1 = {case}) -> f: tasks (type = ts), results;
         m: one -> f: data -> m: reader = careless_tuples (p1 = announce)"
    ));
    app
}

#[test]
fn a_farm_that_ignores_its_puts_past_the_memory_limit_fails() {
    let app = App::new("careless_tuples", "");
    app.wire(
        "m: master = careless_tuples (p1 = collect_what_comes) -> f: tasks (type = ts), results
         -> m: worker = careless_tuples (type = slave p1 = work)",
    );
    for started in Vec::from_iter(everywhere().map(|path| start(app.prun(path).args(LIMIT)))) {
        started.finish().loses("no room for 1048576 bytes in \"");
    }
}

#[test]
fn a_tuple_that_is_never_stored_is_named_and_holds_back_the_next_module() {
    for case in ["put_too_much", "put_too_many"] {
        let app = app(case);
        for path in everywhere() {
            let finished = app.play(path, LIMIT).loses("bytes in \"tasks\": it can never fit");
            finished.says("lost the tuple \"big\": ");
        }
    }
}

#[test]
fn waiting_for_a_lost_tuple_is_put_down_to_the_loss() {
    let app = app("wait_for_it");
    for started in Vec::from_iter(everywhere().map(|path| start(app.prun(path).args(LIMIT)))) {
        started.finish().loses("it can never fit");
    }
}

#[test]
fn a_tuple_that_is_stored_after_all_is_no_loss() {
    let app = app("put_less_instead");
    for path in everywhere() {
        app.play(path, LIMIT).succeeds().prints(super::STARTED);
    }
}

#[test]
fn a_put_that_reaches_no_daemon_fails_the_run_too() {
    for (case, cause) in [
        ("put_a_long_name", "lost what it wrote to \"tasks\": the name is longer than"),
        ("put_many_with_a_long_name", "the name is longer than"),
        ("reserve_for_a_long_name", "the name is longer than"),
        ("put_in_a_file", "lost what it wrote to \"data\": \"data\" is a file, not a tuple space"),
        ("write_to_a_space", "lost what it wrote to \"tasks\": "),
        ("put_in_no_space", "after cnf_open had failed: no object named \"nothing\""),
    ] {
        let app = app(case);
        everywhere().for_each(|path| drop(app.play(path, &[]).loses(cause)));
    }
    let app = app("put_when_cut_off");
    for path in paths(&[Route::Tcp, Route::Socket]) {
        app.play(path, &[]).loses("lost what it wrote to \"tasks\": lost the connection");
    }
}
