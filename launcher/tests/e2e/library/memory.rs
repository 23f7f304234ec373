//! Producers wait at a daemon's memory limit, and fail where nobody can make room.

use super::app::{App, csl};
use crate::routes::Route;
use crate::running::fixture::script;
use crate::support::{Started, start};

fn through_a_pipe(writer: &str) -> String {
    format!(
        "configuration: t; m: a = memory (p1 = {writer})
         -> f: pipe (type = pipe), tasks (type = ts), results (type = ts)
         -> m: b = memory (p1 = read_all);"
    )
}

/// Each run counts in a directory of its own.
fn start_on(app: &App, route: Route) -> Started {
    let directory = format!("{route:?}");
    std::fs::create_dir(app.0.path(&directory)).unwrap();
    app.0.write(&format!("{directory}/received"), [0; 4]);
    start(route.prun(&app.0).args(["-n", "2"]).args(["--memory", "4MiB", "--cwd", &directory]))
}

#[test]
fn a_fast_producer_waits_for_slow_consumers() {
    for (csl, case) in [
        (csl("memory", "put_all_then_collect", "answer_briefly"), "put_all_then_collect"),
        (through_a_pipe("write_all"), "read_all"),
    ] {
        let app = App::new("memory", &csl);
        for started in Route::ALL.map(|route| start_on(&app, route)) {
            started.finish().succeeds().prints(&format!("{case} passed"));
        }
    }
}

#[test]
fn where_nobody_can_make_room_the_object_and_the_limit_are_named() {
    let farm = App::new("memory", &csl("memory", "put_all_then_collect", "answer_at_length"));
    let pipe = App::new("memory", &through_a_pipe("write_what_does_not_fit_beside_a_tuple"));
    let wrapped = App::new("memory", &csl("wrapper", "put_all_then_collect", "answer_at_length"));
    script(&wrapped.0, "wrapper", "../memory \"$1\"; exit");
    let (farms, pipe) = (Route::ALL.map(|it| start_on(&farm, it)), start_on(&pipe, Route::Shared));
    for started in farms.into_iter().chain([start_on(&wrapped, Route::Shared)]) {
        let finished = started.finish().says("nobody can make room").says("limit is 4194304");
        let names = |object| finished.stderr.contains(&format!("bytes in \"{object}\""));
        assert!(!finished.status.success() && (names("tasks") || names("results")), "{finished:?}");
    }
    pipe.finish().exits(3).says("bytes in \"pipe\"").says("limit is 4194304");
}
