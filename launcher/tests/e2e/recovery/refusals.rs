//! Runs that cannot be recovered stop, and say why.

use nix::sys::signal::{Signal, kill};

use super::{CSL, prun, recoveries, shapes};
use crate::routes::Route;
use crate::running::fixture::{assert_nothing_left, await_lines, named, tsh};
use crate::support::{run, start};

#[test]
fn a_poison_task_is_named_and_no_other() {
    let sandbox = shapes();
    for route in Route::ALL {
        let words = "-n 3 SHAPE=counter COUNT=1000 POISON=617 --max-crashes 3";
        let finished = run(&mut prun(&sandbox, route, words)).exits(3).says(
            r#"died of the task "t617" of tasks 3 times in a row: it was killed by SIGSEGV on "#,
        );
        assert_eq!(finished.stderr.matches("\"t617").count(), 3, "{finished:?}");
        assert_eq!(recoveries(&finished), 2, "{finished:?}");
    }
    let finished =
        run(&mut prun(&sandbox, Route::Shared, "-n 1 SHAPE=early COUNT=1000 POISON=617"));
    finished.exits(3).says(r#""t617" of tasks 5 times in a row"#);
    assert_nothing_left(&sandbox);
}

#[test]
fn a_worker_that_never_gets_going_is_given_up() {
    let finished = run(&mut prun(&shapes(), Route::Shared, "-n 1 SHAPE=plain STILLBORN=1"));
    finished.exits(3).says("died without progress 5 times in a row: it exited with status 7");
}

#[test]
fn a_replacement_that_does_something_else_stops_the_run() {
    let sandbox = shapes();
    for route in [Route::Shared, Route::Tcp] {
        run(&mut prun(&sandbox, route, "-n 1 SHAPE=fickle GAP=4"))
            .exits(3)
            .says(r#"put "other1" of results where its predecessor had put another name"#);
        run(&mut prun(&sandbox, route, "-n 1 SHAPE=quitter GAP=3"))
            .exits(3)
            .says("ended before it had repeated the calls of its predecessor");
    }
}

#[test]
fn a_sum_that_may_lack_a_predecessors_tasks_is_pointed_out() {
    let sandbox = shapes();
    let tally =
        |gap| run(&mut prun(&sandbox, Route::Shared, &format!("-n 1 SHAPE=tally GAP={gap}")));
    tally(3).succeeds().says(r#"put "running-total1" of results after its last task"#);
    assert!(!tally(2).succeeds().stderr.contains("warning"));
}

#[test]
fn a_worker_that_writes_a_file_or_outgrows_its_journal_is_not_replaced() {
    let sandbox = shapes();
    run(&mut prun(&sandbox, Route::Shared, "-n 1 SHAPE=sum COUNT=400 GAP=390 --memory 70K"))
        .exits(3)
        .says("can no longer be replaced")
        .says("and cannot be replaced: it has the largest of journals that outgrew 35840 bytes");
    run(&mut prun(&sandbox, Route::Shared, "-n 1 SHAPE=sum COUNT=400 --memory 70K")).succeeds();
    sandbox.write("app.csl", format!("configuration: app; {CSL} m: worker -> f: log;"));
    run(&mut prun(&sandbox, Route::Shared, "-n 1 SHAPE=logger GAP=3"))
        .exits(3)
        .says("and cannot be replaced: it has opened a file for writing");
}

#[test]
fn the_master_and_a_home_are_not_replaced() {
    let sandbox = shapes();
    for (is_master, status, cause) in [(true, 3, "master"), (false, 5, "the daemon tsh")] {
        let started = start(&mut prun(&sandbox, Route::Shared, "-n 2 SHAPE=plain HOLD=1"));
        await_lines(&started, "holding", 2);
        let victim =
            if is_master { named(&sandbox, "shapes master").remove(0) } else { tsh(&sandbox) };
        kill(victim.pid, Signal::SIGKILL).unwrap();
        assert_eq!(recoveries(&started.finish().exits(status).says(cause)), 0);
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let sandbox = crate::support::Sandbox::new();
    for flags in ["--max-crashes 2", "--ft --max-crashes 0", "--ft --task-timeout 0", "--ft debug"]
    {
        run(sandbox.sng(&["prun", "app"]).args(flags.split(' '))).exits(2);
    }
}
