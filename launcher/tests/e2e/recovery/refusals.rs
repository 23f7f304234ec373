//! Runs that cannot be recovered stop, and say why.

use nix::sys::signal::{Signal, kill};

use super::{prun, recoveries, shapes};
use crate::routes::Route;
use crate::running::fixture::{assert_nothing_left, await_lines, tsh};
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
    for route in Route::ALL {
        run(&mut prun(&sandbox, route, "-n 1 SHAPE=fickle GAP=4 --stateless"))
            .exits(3)
            .says(r#"put "other1" of results where its predecessor had put "r1" of results"#);
        run(&mut prun(&sandbox, route, "-n 1 SHAPE=fickle GAP=4"))
            .exits(3)
            .says(r#""t*" of tasks after putting a result under another name"#);
        run(&mut prun(&sandbox, route, "-n 1 SHAPE=quitter GAP=3"))
            .exits(3)
            .says("ended before it had repeated the calls of its predecessor");
    }
}

#[test]
fn a_worker_whose_journal_fills_the_disk_runs_on_but_is_not_replaced() {
    let sandbox = shapes();
    std::fs::create_dir(sandbox.path("spill")).unwrap();
    let words = format!("-n 1 SHAPE=bulky TMPDIR={}", sandbox.path("spill").display());
    // That route limits the size of files.
    let limited = |gap| run(&mut prun(&sandbox, Route::Socket, &format!("{words} GAP={gap}")));
    limited(-1).succeeds().prints("correct").says("can no longer be replaced: it has lost its");
    limited(3).exits(3).says("cannot be replaced: it has lost its").says("File too large");
    let unlimited = run(&mut prun(&sandbox, Route::Shared, &format!("{words} GAP=3")));
    assert_eq!(recoveries(&unlimited.succeeds().prints("correct")), 1);
    assert_eq!(sandbox.path("spill").read_dir().unwrap().count(), 0);
}

#[test]
fn a_home_is_not_replaced() {
    let sandbox = shapes();
    let started = start(&mut prun(&sandbox, Route::Shared, "-n 2 SHAPE=plain HOLD=1"));
    await_lines(&started, "holding", 2);
    kill(tsh(&sandbox).pid, Signal::SIGKILL).unwrap();
    assert_eq!(recoveries(&started.finish().exits(5).says("the daemon tsh")), 0);
    assert_nothing_left(&sandbox);
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let sandbox = crate::support::Sandbox::new();
    for flags in ["--max-crashes 2", "--ft --max-crashes 0", "--ft --task-timeout 0", "--ft debug"]
    {
        run(sandbox.sng(&["prun", "app"]).args(flags.split(' '))).exits(2);
    }
}
