//! No process outlives its run.

use std::fs;

use nix::sys::signal::{Signal, kill};

use super::fixture::*;
use crate::support::{Sandbox, Started, run, start, wait_until};

/// Two workers, each under a wrapper script and with a grandchild that has left its session.
fn start_sprawling_run() -> (Sandbox, Started) {
    let sandbox = actors("actor put ready pause", "wrapper");
    script(&sandbox, "wrapper", "./actor escape ready spin; echo unreachable");
    let started = start(&mut prun(&sandbox, 2));
    await_lines(&started, "ready", 3);
    await_lines(&started, "escaped", 2);
    (sandbox, started)
}

#[test]
fn killing_prun_ends_everything() {
    let (sandbox, started) = start_sprawling_run();
    kill(started.pid(), Signal::SIGKILL).unwrap();
    await_nothing_left(&sandbox);
}

#[test]
fn killing_either_process_of_the_agent_ends_everything() {
    for (guard, cause) in [(true, "its guard process was killed"), (false, "killed by SIGKILL")] {
        let (sandbox, started) = start_sprawling_run();
        let is_guard = |agent: &Process| agent.status("PPid") == started.pid().to_string();
        let victim = named(&sandbox, "sng agent").into_iter().find(|it| is_guard(it) == guard);
        kill(victim.unwrap().pid, Signal::SIGKILL).unwrap();
        started.finish().exits(5).says("lost the host").says(cause);
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn killing_the_daemon_ends_everything() {
    let (sandbox, started) = start_sprawling_run();
    kill(tsh(&sandbox).pid, Signal::SIGKILL).unwrap();
    started.finish().exits(5).says("the daemon tsh on").says("was killed by SIGKILL");
    assert_nothing_left(&sandbox);
}

#[test]
fn what_a_successful_module_leaves_behind_is_ended_too() {
    let sandbox = actors("actor escape", "actor");
    run(&mut prun(&sandbox, 1)).succeeds().prints("completed");
    assert_nothing_left(&sandbox);
}

#[test]
fn interrupts_give_a_grace_period_and_never_skip_the_clean_up() {
    let sandbox = actors("wrapper", "actor stubborn escape ready pause");
    script(&sandbox, "wrapper", "./actor tidy ready pause; echo unreachable");
    for presses in [1, 2, 5] {
        let started = start(&mut prun(&sandbox, 2));
        await_lines(&started, "ready", 3);
        for _ in 0..presses {
            kill(started.pid(), Signal::SIGINT).unwrap();
            await_lines(&started, "tidied up", 1);
        }
        let finished = started.finish().exits(130);
        assert_eq!(errors(&finished), "sng: stopping on SIGINT\n");
        assert!(!finished.stdout.contains("completed"));
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn an_interrupt_during_start_up_leaves_nothing() {
    let sandbox = actors("actor pause", "actor pause");
    for processes_seen in [2, 3, 4, 20] {
        let started = start(&mut prun(&sandbox, 200));
        wait_until("the run is starting", || processes(&sandbox).len() >= processes_seen);
        kill(started.pid(), Signal::SIGINT).unwrap();
        started.finish().exits(130);
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn an_interrupt_ends_a_run_whose_agent_is_stuck() {
    let (sandbox, started) = start_sprawling_run();
    for agent in named(&sandbox, "sng agent") {
        kill(agent.pid, Signal::SIGSTOP).unwrap();
    }
    kill(started.pid(), Signal::SIGTERM).unwrap();
    started.finish().exits(143);
    assert_nothing_left(&sandbox);
}

#[test]
fn a_hang_up_stops_a_run_unless_it_is_under_nohup() {
    let sandbox = actors("actor ready await-go", "actor");
    let started = start(&mut shell(&sandbox, "exec env --default-signal=HUP \"$0\" prun app"));
    await_lines(&started, "ready", 1);
    kill(started.pid(), Signal::SIGHUP).unwrap();
    started.finish().exits(129);

    let started = start(&mut shell(&sandbox, "exec nohup \"$0\" prun app"));
    await_lines(&started, "ready", 1);
    kill(started.pid(), Signal::SIGHUP).unwrap();
    sandbox.write("go", "");
    started.finish().succeeds();
}

#[test]
fn runs_that_were_killed_outright_leave_nothing_for_the_next() {
    let sandbox = farm();
    sandbox.compile("running/actor");
    fs::rename(sandbox.path("app.csl"), sandbox.path("farm.csl")).unwrap();
    cast(&sandbox, "actor put ready pause", "actor get");
    let temporary = sandbox.path(&"t".repeat(200));
    fs::create_dir(&temporary).unwrap();
    let files = fs::read_dir(sandbox.dir()).unwrap().count();
    for _ in 0..50 {
        let started = start(prun(&sandbox, 2).env("TMPDIR", &temporary));
        await_lines(&started, "ready", 1);
        for process in processes(&sandbox) {
            let _ = kill(process.pid, Signal::SIGKILL);
        }
        await_nothing_left(&sandbox);
        // The farmer fails if it finds a tuple in either space.
        run(sandbox.sng(&["prun", "farm"]).env("TMPDIR", &temporary)).succeeds().prints(SUM);
    }
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    assert_eq!(fs::read_dir(sandbox.dir()).unwrap().count(), files);
}
