//! Runs that give the right answer however their workers die.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use nix::sys::signal::{Signal, kill};

use super::{farm, prun, recoveries, shapes, survives_every_gap};
use crate::routes::Route;
use crate::running::fixture::{Process, assert_nothing_left, await_lines, errors, tsh};
use crate::support::{run, start, wait_until};

const SHAPES: [&str; 8] =
    ["plain", "early", "probe", "several", "sum", "tree", "counter", "polling"];

const MODES: [&str; 2] = ["", "--stateless"];

#[test]
fn a_worker_of_each_shape_may_die_in_any_gap_between_its_calls() {
    let sandbox = shapes();
    for shape in SHAPES.into_iter().filter(|&shape| shape != "polling") {
        for mode in MODES {
            let words = format!("-n 1 SHAPE={shape} {mode}");
            assert!(survives_every_gap(&sandbox, &words, "correct\n") >= 8, "{words}");
        }
    }
}

#[test]
fn workers_of_each_shape_may_die_again_and_again_on_every_route() {
    let sandbox = shapes();
    for (route, mode) in Route::ALL.into_iter().flat_map(|route| MODES.map(|it| (route, it))) {
        let mut deaths = 0;
        for shape in SHAPES.into_iter().chain(["threads"]) {
            let words = format!("-n 3 SHAPE={shape} COUNT=60 ODDS=50 LIVES=3 {mode}");
            println!("{route:?} {words}");
            deaths +=
                recoveries(&run(&mut prun(&sandbox, route, &words)).succeeds().prints("correct"));
        }
        assert!(deaths > 10, "{deaths}");
    }
}

#[test]
fn a_stateless_worker_may_die_after_tasks_that_had_children_or_threads() {
    let sandbox = farm("offspring");
    for words in ["HELPER=child FIRST=0", "HELPER=child FIRST=2", "HELPER=thread FIRST=2"] {
        let words = format!("-n 1 --stateless VICTIM=worker {words}");
        assert_eq!(survives_every_gap(&sandbox, &words, "correct\n"), 32);
    }
    assert_nothing_left(&sandbox);
}

#[test]
fn a_long_replay_is_announced_with_its_remedy() {
    let sandbox = shapes();
    let words = MODES.map(|mode| format!("-n 1 SHAPE=early NAP=0 FOR=7 GAP=5 {mode}"));
    let started = words.map(|words| start(&mut prun(&sandbox, Route::Shared, &words)));
    let [whole, skipping] = started.map(|it| it.finish().succeeds().says("1 recovery"));
    whole.says("sng: worker first repeats about ").says(" s of work; --stateless, if workers");
    assert!(!skipping.stderr.contains("first repeats"), "{}", skipping.stderr);
}

/// Otherwise the tests of that route would pass on sockets, a thousand times slower.
#[test]
fn a_worker_on_the_home_journals_its_calls_while_the_daemon_is_stopped() {
    let sandbox = shapes();
    let started = start(&mut prun(&sandbox, Route::Shared, "-n 1 SHAPE=early HOLD=1 GAP=6"));
    await_lines(&started, "holding", 1);
    let daemon = tsh(&sandbox);
    kill(daemon.pid, Signal::SIGSTOP).unwrap();
    wait_until("the daemon has stopped", || daemon.status("State") == "T");
    sandbox.write("go", "");
    await_lines(&started, "holding", 3);
    kill(daemon.pid, Signal::SIGCONT).unwrap();
    assert_eq!(recoveries(&started.finish().succeeds().prints("correct")), 1);
}

#[test]
fn a_recovery_takes_one_line_and_is_counted_and_profiled() {
    let sandbox = shapes();
    let mut command = sandbox.sng(&["prun", "app", "-ft", "-n", "1", "--profile", "run.sngp"]);
    let finished = run(command.env("SHAPE", "early").env("GAP", "3")).succeeds();
    let errors = errors(&finished);
    let line = errors.lines().next().unwrap();
    assert!(line.starts_with("sng: worker on "), "{line}");
    let end = r#"was killed by SIGKILL with "t1" of tasks in hand; recovered by a replacement"#;
    assert!(line.ends_with(end), "{line}");
    finished.says("sng: 1 recovery in this run\n").prints("completed");
    let report = run(&mut sandbox.sng(&["report", "run.sngp"])).succeeds();
    report.prints("X recovery").prints(", --ft, ");
    run(&mut sandbox.sng(&["report", "run.sngp", "--html", "run.html"])).succeeds();
    assert!(sandbox.read("run.html").contains("recovery"));
    let profile =
        sng_record::Profile::read(std::fs::File::open(sandbox.path("run.sngp")).unwrap()).unwrap();
    let [recovery] = &profile.modules[1].recoveries[..] else { panic!("{profile:?}") };
    assert_eq!(recovery.cause, "was killed by SIGKILL");
    assert!((profile.run.launch_ns..profile.run.wall_ns).contains(&recovery.at_ns));
}

#[test]
fn half_a_result_is_no_result() {
    let sandbox = shapes();
    for route in [Route::Shared, Route::Tcp, Route::Batch] {
        let finished = run(&mut prun(&sandbox, route, "-n 2 SHAPE=large")).succeeds();
        assert!(recoveries(&finished.prints("correct")) > 0);
    }
}

#[test]
fn children_disturb_no_task_and_their_calls_count_once() {
    let sandbox = shapes();
    for route in [Route::Shared, Route::Tcp, Route::Batch] {
        let finished = run(&mut prun(&sandbox, route, "-n 2 SHAPE=forks")).succeeds();
        assert_eq!(recoveries(&finished.prints("correct")), 1);
        assert_nothing_left(&sandbox);
    }
}

#[test]
fn the_task_of_every_thread_runs_again() {
    let sandbox = shapes();
    for route in Route::ALL {
        let words = "-n 1 SHAPE=threads COUNT=20 ALL_HOLD=1";
        run(&mut prun(&sandbox, route, words))
            .succeeds()
            .prints("correct")
            .says("and 7 more in hand");
    }
}

#[test]
fn an_overlong_task_is_tried_again_only_if_there_is_a_timeout() {
    let sandbox = shapes();
    let started = [
        "-n 2 SHAPE=early SLOW=1 FOR=3",
        "-n 2 SHAPE=probe ENDLESS=1 UNTIL=1 --task-timeout 1",
        "-n 2 SHAPE=early ENDLESS=1 --task-timeout 0.5 --max-crashes 2",
    ]
    .map(|words| start(&mut prun(&sandbox, Route::Shared, words)));
    let [unlimited, once, always] = started.map(|it| it.finish());
    assert_eq!((recoveries(&unlimited), unlimited.stdout.matches("slow").count()), (0, 1));
    unlimited.succeeds();
    let once = once.succeeds().says(r#"ran past the task timeout of 1 s with "t1" of tasks"#);
    assert!(recoveries(&once) >= 1);
    always
        .exits(3)
        .says(r#"the task "t1" of tasks 2 times in a row: it ran past the task timeout"#);
}

fn listening_port(daemon: &Process) -> u16 {
    let listed = run(Command::new("ss").arg("-Hltnp")).succeeds().stdout;
    let line = listed.lines().find(|it| it.contains(&format!("pid={},", daemon.pid))).unwrap();
    line.split_whitespace().nth(3).unwrap().rsplit(':').next().unwrap().parse().unwrap()
}

#[test]
fn strangers_at_the_daemon_change_nothing() {
    let sandbox = shapes();
    let started = start(&mut prun(&sandbox, Route::Tcp, "-n 2 SHAPE=counter HOLD=1 GAP=2"));
    await_lines(&started, "holding", 2);
    let port = listening_port(&tsh(&sandbox));
    let connect = || TcpStream::connect(("127.0.0.1", port)).unwrap();
    let silent: Vec<_> = (0..300).map(|_| connect()).collect();
    let noise: Vec<_> =
        (0..4096_u32).map(|it| it.wrapping_mul(2_654_435_761).to_le_bytes()[2]).collect();
    let huge = [&[1, 0, 1, 0][..], &[0; 8], &[0xff, 0xff, 0xff, 0x7f]].concat();
    let said = [&b"GET / HTTP/1.1\r\n\r\n"[..], &noise, &huge].map(|bytes| {
        let mut stranger = connect();
        stranger.write_all(bytes).unwrap();
        stranger
    });
    for stranger in said.into_iter().chain(silent) {
        assert_eq!(std::io::BufReader::new(stranger).bytes().map_while(Result::ok).count(), 0);
    }
    sandbox.write("go", "");
    let finished = started.finish().succeeds().prints("correct");
    assert!(errors(&finished).lines().count() <= 4, "{}", finished.stderr);
}
