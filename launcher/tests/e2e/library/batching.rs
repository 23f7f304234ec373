//! What shared memory, the order of calls and the relay's cache promise.

use std::time::Duration;

use super::app::{App, EVERYWHERE};
use crate::routes::Route;
use crate::running::fixture::{SUM, actors, await_lines, farm, processes};
use crate::support::{Finished, SNG, run, skip, start};

const SPACES: &str = "f: tasks (type = ts), results (type = ts)";

/// A master and its workers, each playing one case of a program.
pub fn csl(program: &str, master: &str, worker: &str) -> String {
    format!(
        "configuration: t; m: master = {program} (p1 = {master}) -> {SPACES}
         -> m: worker = {program} (p1 = {worker} type = slave);"
    )
}

fn app(master: &str, worker: &str) -> App {
    App::new("batching", &csl("batching", master, worker))
}

fn alone(app: &App, case: &str, route: Route, flags: &[&str]) -> Finished {
    app.0.write("app.csl", format!("configuration: t; m: batching (p1 = {case}) -> {SPACES};"));
    let finished = run(route.prun(&app.0).args(flags));
    assert!(finished.stdout.contains(&format!("{case} passed")), "{route:?}: {finished:?}");
    finished
}

#[test]
fn each_route_is_what_it_is_meant_to_be() {
    let app = App::new("batching", "");
    for route in Route::ALL {
        let has_none = matches!(route, Route::Tcp | Route::Socket);
        alone(&app, if has_none { "has_no_ring" } else { "has_a_ring" }, route, &[]).succeeds();
    }
}

#[test]
fn a_put_is_on_its_way_though_the_program_never_calls_again() {
    let app = app("put_and_fall_silent", "acknowledge");
    for path in EVERYWHERE {
        run(app.prun(path).args(["-n", "1"])).succeeds().prints("put_and_fall_silent passed");
    }
}

#[test]
fn a_farm_gives_the_same_answer_with_batch() {
    let sandbox = farm();
    for route in [Route::Shared, Route::Tcp] {
        run(route.prun(&sandbox).args(["-n", "3", "--batch"])).succeeds().prints(SUM);
    }
}

#[test]
fn a_put_that_fails_says_so_itself_and_fails_the_run() {
    let app = App::new("batching", "");
    for route in Route::ALL {
        for case in ["fail_and_go_on", "fail_last", "fail_and_vanish"] {
            let finished = alone(&app, case, route, &["--memory", "64K"]).exits(5);
            let finished = finished.says("lost the tuple \"too large\"").says("\"tasks\"");
            finished.says("cnf_tsput: ").says("limit is 65536");
        }
    }
}

#[test]
fn news_of_a_modules_end_does_not_overtake_its_puts() {
    let app = App::new("batching", "");
    for (link, case) in [
        ("file (type = seq)", "find_the_last_put"),
        ("pipe (type = pipe)", "find_it_after_the_pipe_ends"),
    ] {
        let csl = format!(
            "configuration: t; m: a = batching (p1 = put_and_vanish) -> {SPACES}, {link}
             -> m: b = batching (p1 = {case});"
        );
        app.0.write("app.csl", csl);
        app.passes_everywhere(&[case]);
    }
}

#[test]
fn neither_a_pipes_message_nor_a_file_overtakes_earlier_puts() {
    let app = App::new("batching", "");
    for (link, first, second) in [
        ("f: pipe (type = pipe) -> m: b", "put_and_tell_by_pipe", "find_it_after_the_message"),
        ("f: file", "put_and_tell_by_file", "find_it_after_the_file_appears"),
    ] {
        let csl = format!(
            "configuration: t; m: a = batching (p1 = {first}) -> {SPACES}
             -> m: b = batching (p1 = {second}); m: a -> {link};"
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

#[test]
fn a_client_that_scribbles_or_dies_halfway_through_a_frame_harms_nobody_else() {
    let app = App::new("batching", "");
    alone(&app, "outlive_scribblers", Route::Shared, &[]).succeeds();
    alone(&app, "outlive_half_frames", Route::Shared, &[]).succeeds();
}

#[test]
fn an_idle_run_uses_no_processor() {
    let sandbox = actors("actor put ready pause", "actor put ready get");
    let runs = Route::ALL.map(|route| start(route.prun(&sandbox).args(["-n", "2"])));
    runs.iter().for_each(|run| await_lines(run, "ready", 3));
    let processes = processes(&sandbox);
    // Nanoseconds on a processor, and times put on one. A busy machine only lowers both.
    let usage = || {
        let of = |pid| std::fs::read_to_string(format!("/proc/{pid}/schedstat")).unwrap();
        let numbers =
            |line: String| line.split_whitespace().map(|it| it.parse().unwrap()).collect();
        processes.iter().map(|it| numbers(of(it.pid))).collect::<Vec<Vec<u64>>>()
    };
    let before = usage();
    std::thread::sleep(Duration::from_secs(1));
    for ((process, before), after) in processes.iter().zip(before).zip(usage()) {
        let (time, turns) = (after[0] - before[0], after[2] - before[2]);
        assert!(time < 50_000_000 && turns < 200, "{process:?} ran {turns} times, for {time} ns");
    }
}

#[test]
fn a_run_needs_no_shared_memory() {
    let sandbox = farm();
    for transport in ["auto", "tcp"] {
        run(Route::Socket.prun(&sandbox).args(["-n", "64"]).args(["--transport", transport]))
            .succeeds()
            .prints(SUM);
    }
    let mount = "mount -t tmpfs -o ro,size=4k none /dev/shm";
    let confined = |line: &str| {
        run(sandbox.command("unshare").args(["--map-root-user", "--mount", "sh", "-ec", line, SNG]))
    };
    if !confined(mount).status.success() {
        return skip("it needs a mount namespace");
    }
    confined(&format!("{mount}; exec \"$0\" prun app -n 64")).succeeds().prints(SUM);
}
