//! What sharing a store's memory costs, and doing without it.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::app::{App, EVERYWHERE, csl};
use crate::routes::Route;
use crate::running::fixture::*;
use crate::support::{SNG, has, run, skip, start, wait_until};
use crate::watching::{await_run, launch, name_uniquely};

fn app(master: &str, worker: &str) -> App {
    App::new("store", &csl("store", master, worker))
}

#[test]
fn each_route_is_what_it_is_meant_to_be() {
    let app = App::new("store", "");
    for route in Route::ALL {
        // With `--batch`, the store holds the branch.
        let has_one = matches!(route, Route::Shared | Route::Batch);
        let case = if has_one { "has_a_store" } else { "has_no_store" };
        app.alone("store", case, route, &[]).succeeds();
    }
}

/// Its search for leaks would fill the store, which is larger than the host's memory.
#[test]
fn valgrind_is_kept_off_the_store() {
    if has("valgrind") {
        let app = App::new("store", "");
        script(&app.0, "checked", "exec valgrind -q ./store \"$1\"");
        app.alone("checked", "has_no_store", Route::Shared, &["--memory", "4M"]).succeeds();
    }
}

#[test]
fn a_program_that_locks_its_memory_does_not_fill_the_store() {
    let app = App::new("store", "");
    app.alone("store", "lock_memory_and_join", Route::Shared, &["--memory", "4M"]).succeeds();
}

#[test]
fn a_process_that_dies_halfway_through_a_copy_changes_nothing() {
    let app = App::new("store", "");
    app.alone("store", "outlive_half_copies", Route::Shared, &["--memory", "4M"]).succeeds();
}

#[test]
fn a_module_that_stops_under_a_lock_is_named_and_only_delays_others() {
    let App(sandbox) = app("stop_under_the_lock", "put_behind_the_stopped");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 1);
    let stopped = || processes(&sandbox).into_iter().find(|it| it.status("State") == "T");
    wait_until("the master stops", || stopped().is_some());
    sandbox.write("stopped", "");
    await_lines(&started, "another space is free", 1);
    let warning = "has stopped in a call that locks \"tasks\"";
    wait_until("the master is named", || started.stderr().contains(warning));
    await_run(&sandbox, &name, |run| run["running"] == 2);
    kill(stopped().unwrap().pid, Signal::SIGCONT).unwrap();
    let finished = started.finish().succeeds().prints("put_behind_the_stopped passed");
    let finished = finished.says("master (program store)");
    assert_eq!(errors(&finished).lines().count(), 1, "{}", finished.stderr);
}

#[test]
fn a_handler_that_interrupts_the_holder_of_a_lock_can_only_put() {
    let app = App::new("store", "");
    let alone = |case| app.alone("store", case, Route::Shared, &[]);
    alone("put_from_a_handler").succeeds().says("cnf_tsget: a signal handler cannot make this");
    alone("put_too_much_from_a_handler").exits(5).says("lost what it wrote to \"tasks\"");
    app.alone("store", "call_behind_the_log", Route::Batch, &[]).succeeds();
}

#[test]
fn handlers_of_many_threads_put_at_once() {
    let app = App::new("store", "");
    for length in ["64", "16000"] {
        let flags = ["--factor", length];
        app.alone("store", "put_from_many_handlers", Route::Shared, &flags).succeeds();
    }
}

#[test]
fn a_program_that_closes_its_descriptors_joins_again() {
    let app = App::new("store", "");
    let finished = app.alone("store", "close_every_descriptor", Route::Shared, &[]);
    finished.exits(5).says("this program has closed its socket");
}

#[test]
fn a_fast_timers_puts_arrive_in_order_during_a_farm() {
    let app = app("farm_under_a_timer", "echo");
    for path in [EVERYWHERE[0], EVERYWHERE[2]] {
        run(app.prun(path).args(["-n", "2"])).succeeds().prints("farm_under_a_timer passed");
    }
}

#[test]
fn a_module_that_overwrites_the_store_fails_the_run_and_leaves_nothing() {
    let App(sandbox) = App::new("store", "");
    for master in ["scribble", "scribble_and_call"] {
        sandbox.write("app.csl", csl("store", master, "echo"));
        for byte in ["0", "1", "255", "256"] {
            let finished = run(prun(&sandbox, 2).args(["--memory", "4M", "--factor", byte]));
            let finished = finished.exits(5).says("has been overwritten");
            assert!(!finished.stderr.contains("panicked"), "{}", finished.stderr);
            assert_nothing_left(&sandbox);
        }
    }
}

#[test]
fn every_kind_of_wait_ends_when_the_daemon_is_killed() {
    let app = app("nothing", "outlive_the_daemon");
    let flags = ["-n", "6", "--memory", "4M", "--grace", "600"];
    let started = start(app.prun(EVERYWHERE[0]).args(flags));
    await_lines(&started, "ready", 6);
    let workers = named(&app.0, "outlive_the_daemon");
    let sleepers = || workers.iter().filter(|it| it.status("State") == "S").count();
    wait_until("those that wait are asleep", || sleepers() >= 4);
    kill(tsh(&app.0).pid, Signal::SIGKILL).unwrap();
    let finished = started.finish().exits(5).says("SIGKILL");
    assert_eq!(finished.stdout.matches("outlive_the_daemon passed").count(), 6, "{finished:?}");
    assert_nothing_left(&app.0);
}

#[test]
fn a_run_fits_under_limits_on_address_space_and_file_size() {
    let sandbox = farm();
    for limit in ["-v 1000000", "-v 8000000", "-f 1", "-f 1000000"] {
        for flags in ["", "--memory 16M", "--transport tcp"] {
            let line = format!("(ulimit {limit}; \"$0\" prun app -n 3 {flags}) | cat");
            run(&mut shell(&sandbox, &line)).succeeds().prints(SUM);
        }
    }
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
