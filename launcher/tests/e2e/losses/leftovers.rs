//! Processes that modules leave behind, and the grace period.

use nix::sys::signal::{Signal, kill};

use super::{App, Route, everywhere};
use crate::running::fixture::*;
use crate::support::{run, start, wait_until};

/// A shell script that has a space, so that a daemon runs.
fn app(body: &str) -> App {
    let app = App::new("careless_files", "");
    script(&app.0, "job", body);
    app.wire("m: job -> f: board (type = ts)");
    app
}

#[test]
fn a_slow_child_finishes_its_output_even_in_a_session_of_its_own() {
    let app = app("echo $$ | sh -c 'exec 3<&0; (sleep 2; cat <&3 >one.$$) &'
                   echo $$ | setsid -f sh -c 'sleep 2; cat >two.$$'");
    for started in Vec::from_iter(everywhere().map(|path| start(&mut app.prun(path)))) {
        assert_eq!(errors(&started.finish().succeeds()), "");
    }
    let written = run(app.0.command("sh").args(["-c", "cat one.* two.*"])).succeeds().stdout;
    assert_eq!(written.lines().count(), 2 * everywhere().count());
}

#[test]
fn one_that_must_be_killed_is_named_and_fails_the_run_if_it_has_work_in_hand() {
    let idle = app(
        "setsid sleep 1000 >log & until grep -q ^sleep /proc/$!/comm && grep -q 1000 /proc/$!/cmdline; do :; done",
    );
    let unread = app("mkfifo p$$; sh -c 'sleep 1000; cat' <p$$ & echo text >p$$");
    for path in everywhere() {
        let finished = idle.play(path, &["--grace", "0"]).succeeds();
        finished.says("warning: killed \"sleep 1000\" on ").says("more than 0 s (--grace)");
        unread.play(path, &["--grace", "200ms"]).loses("; it had not read all of its input");
    }
    [idle, unread].iter().for_each(|app| assert_nothing_left(&app.0));
}

#[test]
fn no_reader_starts_on_a_file_that_a_child_is_still_writing() {
    let app = app("while echo line; do sleep 0.01; done >data &");
    app.play(("", Route::Shared), &["--grace", "4"]).loses("; it was still writing ");
    app.wire("m: job -> f: data -> m: reader = careless_files (p1 = count_lines)");
    let finished = app.play(("", Route::Shared), &["--grace", "4"]);
    finished.loses("behind, which was still writing ").says("/data at the end of the grace");
    assert_nothing_left(&app.0);
}

#[test]
fn no_reader_starts_on_a_file_that_a_child_has_yet_to_write() {
    let app = app("exec >data; sleep 1000 &");
    app.wire("m: job -> f: data -> m: reader = careless_files (p1 = count_lines)");
    for path in everywhere() {
        app.play(path, &["--grace", "0"]).loses("/data at the end of the grace period");
    }
}

#[test]
fn a_child_that_makes_calls_has_work_in_hand_unless_it_only_waits() {
    let app = App::new("careless_files", "");
    let play = |arguments: &str, readers: &str| {
        app.wire(&format!("m: one = careless_files ({arguments}) -> f: board (type = ts); m: one -> f: data {readers}"));
        app.play(("", Route::Tcp), &["--grace", "2"])
    };
    play("p1 = leave_a_child_waiting", "").succeeds().says("warning: killed ");
    play("p1 = leave_a_child_logging", "").exits(5).says("killed ");
    let reader = "-> m: reader = careless_files (p1 = count_lines)";
    play("p1 = leave_a_child_logging", reader).loses("at the end of the grace period");
    play("p1 = leave_a_child_logging p2 = apart", reader).loses("one (program careless_files) on ");
    assert_nothing_left(&app.0);
}

#[test]
fn a_child_whose_output_has_not_been_read_has_work_in_hand() {
    let app = app("echo $$ >group; seq 10000000 &");
    let reader = "until [ -s group ]; do sleep 0.1; done
                  while pgrep -g $(cat group) >/dev/null; do sleep 0.1; done; wc -l";
    let line = format!("\"$0\" prun app --grace 3 | ({reader})");
    run(&mut shell(&app.0, &line)).exits(5).says("it had output that was waiting to be read");
}

#[test]
fn an_interrupt_asks_what_is_left_behind_to_end() {
    let app = app("setsid -f sh -c 'echo ready; exec sleep 1000'");
    let started = start(app.prun(("", Route::Shared)).args(["--grace", "1h"]));
    await_lines(&started, "ready", 1);
    wait_until("the module has ended", || named(&app.0, "/job").is_empty());
    kill(started.pid(), Signal::SIGTERM).unwrap();
    started.finish().exits(143);
    assert_nothing_left(&app.0);
}

#[test]
fn a_stopped_module_has_the_grace_period_and_its_objects() {
    let sandbox = actors("slow", "actor");
    script(
        &sandbox,
        "slow",
        "trap 'sleep 3; ./actor put && echo saved; exit' TERM; echo ready; while :; do sleep 0.1; done",
    );
    let stop = |flags: &[&str]| {
        let started = start(prun(&sandbox, 1).args(flags));
        await_lines(&started, "ready", 1);
        kill(started.pid(), Signal::SIGTERM).unwrap();
        started.finish().exits(143)
    };
    assert!(!stop(&["--grace", "5m"]).prints("saved").stderr.contains("cnf_"));
    script(&sandbox, "slow", "trap '' TERM; echo ready; sleep 1000");
    stop(&["--grace", "0.1"]);
    assert_nothing_left(&sandbox);
    run(prun(&sandbox, 1).args(["--grace", "soon"])).exits(2).says("expected seconds");
}
