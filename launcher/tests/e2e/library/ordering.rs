//! The order of calls, puts that fail, and broadcast.

use super::app::{App, EVERYWHERE, SPACES, csl};
use crate::routes::Route;
use crate::support::run;

fn app(master: &str, worker: &str) -> App {
    App::new("ordering", &csl("ordering", master, worker))
}

#[test]
fn a_put_arrives_though_the_program_never_calls_again() {
    let app = app("put_and_fall_silent", "acknowledge");
    for path in EVERYWHERE {
        run(app.prun(path).args(["-n", "1"])).succeeds().prints("put_and_fall_silent passed");
    }
}

#[test]
fn a_put_that_fails_says_so_itself_and_fails_the_run() {
    let app = App::new("ordering", "");
    for route in Route::ALL {
        for case in ["fail_and_go_on", "fail_last", "fail_and_vanish"] {
            let finished = app.alone("ordering", case, route, &["--memory", "64K"]).exits(5);
            let finished = finished.says("lost the tuple \"too large\"").says("\"tasks\"");
            finished.says("cnf_tsput: ").says("limit is 65536");
        }
    }
}

#[test]
fn news_of_a_modules_end_does_not_overtake_its_puts() {
    let app = App::new("ordering", "");
    for (link, case) in [
        ("file (type = seq)", "find_the_last_put"),
        ("pipe (type = pipe)", "find_it_after_the_pipe_ends"),
    ] {
        let csl = format!(
            "configuration: t; m: a = ordering (p1 = put_and_vanish) -> {SPACES}, {link}
             -> m: b = ordering (p1 = {case});"
        );
        app.0.write("app.csl", csl);
        app.passes_everywhere(&[case]);
    }
}

#[test]
fn neither_a_pipes_message_nor_a_file_overtakes_earlier_puts() {
    let app = App::new("ordering", "");
    for (link, first, second) in [
        ("f: pipe (type = pipe) -> m: b", "put_and_tell_by_pipe", "find_it_after_the_message"),
        ("f: file", "put_and_tell_by_file", "find_it_after_the_file_appears"),
    ] {
        let csl = format!(
            "configuration: t; m: a = ordering (p1 = {first}) -> {SPACES}
             -> m: b = ordering (p1 = {second}); m: a -> {link};"
        );
        app.0.write("app.csl", csl);
        for route in Route::ALL {
            run(&mut route.prun(&app.0)).succeeds().prints(&format!("{second} passed"));
        }
    }
}

#[test]
fn no_long_task_waits_behind_a_busy_worker() {
    for worker in ["work", "work_with_one_far_ahead"] {
        let app = app("hand_out_long_tasks", worker);
        for (route, tiny) in Route::ALL.into_iter().flat_map(|it| [(it, "0"), (it, "10000")]) {
            let finished = run(route.prun(&app.0).args(["-n", "8"]).args(["--factor", tiny]));
            finished.succeeds().prints("hand_out_long_tasks passed");
        }
    }
}

#[test]
fn a_broadcast_value_is_never_read_stale() {
    let app = app("broadcast", "read_each_value_twice");
    for route in Route::ALL {
        run(route.prun(&app.0).args(["-n", "4"])).succeeds().prints("broadcast passed");
    }
}
