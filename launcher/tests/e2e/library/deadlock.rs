//! A run in which no module can ever proceed fails, and one that only looks so goes on.

use std::fs::{self, File};

use nix::sys::signal::{Signal, kill};

use super::app::{App, EVERYWHERE, csl};
use crate::routes::Route;
use crate::running::fixture::{assert_nothing_left, named, script};
use crate::support::{Sandbox, Started, repository, run, start, wait_until};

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
fn a_deadlock_is_found_beside_a_join_a_lock_and_a_child_that_waits_too() {
    let app = App::new("waiting", "");
    let pair = ["await_behind_a_join_and_a_lock", "await_here_and_in_a_child"];
    for started in Route::ALL.map(|route| start_pair(&app, route, pair, &[])) {
        started.finish().exits(6).says(DEADLOCK).says("master: to get \"done\"");
    }
}

#[test]
fn a_deadlock_is_found_beside_idle_openmp_threads() {
    let sandbox = Sandbox::new();
    let source = repository().join("launcher/tests/c/library/idle_pool.c");
    run(sandbox.sng(&["cc", "-fopenmp", "-o", "idle_pool"]).arg(source)).succeeds();
    sandbox.write("app.csl", "configuration: t; m: idle_pool -> f: tasks (type = ts);");
    for started in Route::ALL.map(|route| start(&mut route.prun(&sandbox))) {
        started.finish().exits(6).says(DEADLOCK).says("idle_pool: to get \"task*\"");
    }
}

/// Starts a module that is a script, which has `shell` run `line`.
fn start_wrapped(app: &App, name: &str, shell: &str, line: &str) -> Started {
    script(&app.0, name, &format!("{shell} -c '{line}'; exit"));
    let csl = format!("configuration: t; m: {name} -> f: tasks (type = ts);");
    app.0.write(&format!("{name}.csl"), csl);
    start(&mut app.0.sng(&["prun", name]))
}

#[test]
fn a_deadlock_is_found_under_wrapper_scripts() {
    let app = App::new("waiting", "");
    let lines = [
        "./waiting await_task; exit",
        "trap exit TERM; ./waiting await_task & wait",
        "./waiting await_task & ./waiting await_task; exit",
    ];
    let cases = ["sh", "bash"].into_iter().flat_map(|shell| lines.map(|line| (shell, line)));
    let runs = cases.enumerate().map(|(at, it)| start_wrapped(&app, &format!("w{at}"), it.0, it.1));
    for started in Vec::from_iter(runs) {
        started.finish().exits(6).says(DEADLOCK).says("to get \"task*\" from tasks");
    }
    assert_nothing_left(&app.0);
}

#[test]
fn a_wrapper_that_can_still_act_is_waited_for() {
    let app = App::new("waiting", "");
    let lines = [
        "./waiting await_task & sleep 1h; exit",
        "./waiting await_task & read line <gate",
        "trap exit USR1; ./waiting await_task & wait",
        "timeout 1h ./waiting await_task; exit",
    ];
    run(app.0.command("mkfifo").arg("gate")).succeeds();
    let runs = lines.iter().enumerate();
    let runs = runs.map(|(at, line)| start_wrapped(&app, &format!("w{at}"), "sh", line));
    for started in Vec::from_iter(runs) {
        await_warning(&started);
        kill(started.pid(), Signal::SIGTERM).unwrap();
        started.finish().exits(143);
    }
}

#[test]
fn a_thread_a_child_or_an_orphan_that_can_still_put_is_waited_for() {
    let app = App::new("waiting", "");
    let pairs = [
        ["saved_by_a_thread", "nothing"],
        ["saved_by_a_joined_thread", "nothing"],
        ["saved_by_a_child", "nothing"],
        ["leave_a_rescuer", "await_task"],
    ];
    let cases = pairs.into_iter().flat_map(|it| [(it, Route::Tcp), (it, Route::Shared)]);
    let runs = cases.map(|(pair, route)| (pair, route, start_pair(&app, route, pair, &[])));
    for (pair, route, started) in Vec::from_iter(runs) {
        await_warning(&started);
        open_gate(&app, pair[0], route);
        started.finish().succeeds();
    }
}

#[test]
fn a_lock_that_is_shared_with_a_process_outside_the_run_is_waited_for() {
    let app = App::new("waiting", "");
    let started = start_pair(&app, Route::Shared, ["saved_by_an_outsider", "nothing"], &[]);
    await_warning(&started);
    let mut outsider = app.0.command(app.0.path("waiting"));
    outsider.arg("be_the_outsider").current_dir(app.0.path("saved_by_an_outsider-Shared"));
    run(&mut outsider).succeeds();
    started.finish().succeeds();
}

#[test]
fn a_module_that_expects_a_signal_or_a_time_is_waited_for() {
    let app = App::new("waiting", "");
    let cases = [
        ("saved_by_an_alarm", Signal::SIGALRM),
        ("saved_by_a_timer", Signal::SIGHUP),
        ("saved_by_a_time_limit", Signal::SIGHUP),
    ];
    let runs = cases.map(|(case, _)| start_pair(&app, Route::Shared, [case, "nothing"], &[]));
    for ((case, signal), started) in cases.into_iter().zip(runs) {
        await_warning(&started);
        kill(named(&app.0, case)[0].pid, signal).unwrap();
        started.finish().succeeds();
    }
}
