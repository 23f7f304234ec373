//! A run in which no module can ever proceed fails, and one that only looks so goes on.

use std::fs::{self, File};

use nix::sys::signal::{Signal, kill};

use super::app::{App, EVERYWHERE};
use super::batching::csl;
use crate::routes::Route;
use crate::running::fixture::{assert_nothing_left, named};
use crate::support::{Started, run, start, wait_until};

pub const DEADLOCK: &str = "sng: deadlock: every module is waiting, and none can ever proceed:\n";

/// The warning comes two surveys later than a diagnosis would.
pub fn await_warning(started: &Started) {
    wait_until("prun speaks", || started.stderr().contains("every module"));
    assert!(started.stderr().contains("every module has been waiting"), "{}", started.stderr());
}

/// Starts two modules in a directory of their own, which has the named pipe `gate`.
fn start_pair(app: &App, route: Route, [first, second]: [&str; 2], flags: &[&str]) -> Started {
    let directory = format!("{first}-{route:?}");
    fs::create_dir(app.0.path(&directory)).unwrap();
    run(app.0.command("mkfifo").arg(format!("{directory}/gate"))).succeeds();
    app.0.write(&format!("{directory}/app.csl"), csl("waiting", first, second));
    fs::hard_link(app.0.path("waiting"), app.0.path(&directory).join("waiting")).unwrap();
    start(route.prun(&app.0).current_dir(app.0.path(&directory)).args(["-n", "1"]).args(flags))
}

fn open_gate(app: &App, first: &str, route: Route) {
    File::options().write(true).open(app.0.path(&format!("{first}-{route:?}/gate"))).unwrap();
}

#[test]
fn the_waits_and_the_names_that_spaces_hold_are_printed() {
    let app = App::new("waiting", &csl("waiting", "misspell_tasks", "await_task"));
    let held =
        r#""Task0", "Task1", "Task2", "Task3", "Task4", "Task5", "Task6", "Task7" and 2 more"#;
    let expected = format!(
        "{DEADLOCK}  master: to get \"done\" from tasks, which holds {held}\n  \
         worker, worker1: to get \"task*\" from tasks, which holds {held}\n  \
         nobody waits on results, which holds \"stray\\n\"\n"
    );
    for started in EVERYWHERE.map(|path| start(app.prun(path).args(["-n", "2"]))) {
        started.finish().exits(6).says(&expected);
    }
    assert_nothing_left(&app.0);
}

#[test]
fn a_deadlock_is_found_after_a_recovery() {
    let (app, pair) = (App::new("waiting", ""), ["misspell_tasks", "crash_once_and_await"]);
    for started in Route::ALL.map(|route| start_pair(&app, route, pair, &["--ft"])) {
        started.finish().exits(6).says("recovered").says(DEADLOCK).says("\"Task8\" and 1 more");
    }
}

#[test]
fn pipes_room_threads_and_modules_that_are_not_running_are_named() {
    let app = App::new(
        "waiting",
        "configuration: t;
         m: a = waiting (p1 = flood) -> f: out (type = pipe) -> m: b = waiting (p1 = listen_to_the_other_pipe);
         m: c = waiting (p1 = await_in_threads) -> f: back (type = pipe) -> m: b;
         m: d = waiting (p1 = nothing) -> f: tasks (type = ts) -> m: c;
         m: c -> f: notes -> m: e = waiting (p1 = nothing);",
    );
    for started in
        Route::ALL.map(|route| start(route.prun(&app.0).args(["--profile", "/dev/null"])))
    {
        let finished = started.finish().exits(6).says("  a: for room in out, which holds ");
        let finished = finished.says("  b: for a message from back, which is empty\n");
        let finished = finished.says("  c: to get \"one\" from tasks, which is empty\n");
        finished.says("  c: to get \"two\" from").says("  not running: d, e\n");
    }
}

#[test]
fn a_thread_a_child_or_an_orphan_that_can_still_put_is_waited_for() {
    let app = App::new("waiting", "");
    let pairs = [
        ["saved_by_a_thread", "nothing"],
        ["saved_by_a_child", "nothing"],
        ["leave_a_rescuer", "await_task"],
    ];
    let cases = pairs.into_iter().flat_map(|it| [(it, Route::Tcp), (it, Route::Batch)]);
    let runs = cases.map(|(pair, route)| (pair, route, start_pair(&app, route, pair, &[])));
    for (pair, route, started) in Vec::from_iter(runs) {
        await_warning(&started);
        open_gate(&app, pair[0], route);
        started.finish().succeeds();
    }
}

#[test]
fn a_module_whose_put_waits_behind_its_back_can_still_make_room() {
    let (app, pair) = (App::new("waiting", ""), ["overfill_and_go_away", "nothing"]);
    let runs = Route::BATCHED.map(|it| (it, start_pair(&app, it, pair, &["--memory", "64K"])));
    for (route, started) in runs {
        await_warning(&started);
        open_gate(&app, pair[0], route);
        started.finish().succeeds().says("master: for room, within the limit that --memory sets");
    }
}

#[test]
fn a_module_that_expects_a_signal_gets_it() {
    let app = App::new("waiting", "");
    let started = start_pair(&app, Route::Ring, ["saved_by_an_alarm", "nothing"], &[]);
    await_warning(&started);
    kill(named(&app.0, "saved_by_an_alarm")[0].pid, Signal::SIGALRM).unwrap();
    started.finish().succeeds();
}
