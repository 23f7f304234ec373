use std::io::Write;

use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use super::{json, sleeper, sng};
use crate::running::fixture::{assert_nothing_left, await_nothing_left};
use crate::support::{run, start, wait_until};

/// So that no run on a loaded machine counts as hung.
const TUNE: &str = "tune sleeper --timeout 100";

#[test]
fn crashes_and_failed_checks_are_bad_and_the_search_goes_on() {
    let sandbox = sleeper();
    let mut tune = sng(&sandbox, &format!("{TUNE} -n 2 --factor 1..40 --runs 7 --profile best.p"));
    let check = "if grep 'factor [1-3]$'; then echo '<wrong>'; false; fi";
    let tuning = json(tune.args(["--check", check]).env("CRASH_FROM", "12"));
    for setting in tuning["settings"].as_array().unwrap() {
        let (factor, failure) = (setting["factor"].as_u64().unwrap(), setting["failure"].as_str());
        match factor {
            ..4 => assert!(failure.unwrap().ends_with("(exit status: 1) <wrong>")),
            12.. => assert!(failure.unwrap().contains("SIGABRT"), "{failure:?}"),
            _ => assert_eq!((failure, &setting["tasks"]), (None, &40u64.div_ceil(factor).into())),
        }
    }
    let best = tuning["best"]["factor"].as_u64().unwrap();
    assert!((4..12).contains(&best) && tuning["runs"].as_u64().unwrap() <= 7);
    assert_eq!(tuning["csl"], Value::from([format!("factor = {best}   /* in master */")]));
    let page = sandbox.read("sleeper-tuning.html");
    assert!(page.contains("Task time") && page.contains("&lt;wrong&gt;"));
    let kept = json(&mut sng(&sandbox, "model best.p"));
    assert_eq!(kept["predictions"][0]["factor"], best);
}

#[test]
fn a_poison_task_is_the_reason_and_not_the_count_of_recoveries() {
    let sandbox = sleeper();
    // The worker aborts when it is asked to sleep for a negative time.
    run(sng(&sandbox, &format!("{TUNE} -n 1 --factor 5..5 --ft")).env("SLOWDOWN", "-1"))
        .exits(3)
        .prints("5 times in a row: it was killed by SIGABRT");
}

#[test]
fn a_silent_host_ends_the_search_and_no_setting_is_blamed() {
    let sandbox = sleeper();
    sandbox.write("hosts", "127.0.0.2 silent tcp unix nobody none\n");
    let mut tune = sng(&sandbox, "tune sleeper --factor 1..40 --hosts hosts --timeout 0.2 --json");
    let tuning = run(tune.env("SNG_SSH", "sh -c 'exec sleep 600'")).exits(5).says("ends early");
    let tuning: Value = serde_json::from_str(&tuning.stdout).unwrap();
    assert_eq!(tuning["settings"], Value::Array(Vec::new()));
    assert_nothing_left(&sandbox);
}

#[test]
fn only_runs_that_had_the_same_hosts_are_compared() {
    let sandbox = sleeper();
    sandbox.write("hosts", "localhost\n127.0.0.2\n127.0.0.3\n");
    // The first is always down, and the second once a run has counted.
    let login = "echo $1 >>calls; [ $1 = 127.0.0.3 -a ! -e counted ] && exec sh; exit 255";
    let mut tune = sng(&sandbox, &format!("{TUNE} --factor 1..40 --hosts hosts --json"));
    tune.args(["--check", "touch counted"]).env("SNG_SSH", format!("sh -c '{login}' login"));
    let tuning = run(&mut tune).exits(5).says("goes on without it").says("does not count");
    let tuning: Value = serde_json::from_str(&tuning.stdout).unwrap();
    assert_eq!(tuning["runs"], 1);
    assert_eq!(sandbox.read("calls").matches("127.0.0.2").count(), 1);
    assert_nothing_left(&sandbox);
}

#[test]
fn a_hang_is_stopped_and_leaves_nothing() {
    let sandbox = sleeper();
    run(sng(&sandbox, "tune sleeper --factor 5..5").env("HANG_FROM", "5"))
        .exits(3)
        .prints("factor 5: stopped after")
        .prints("No setting in the range completed");
    assert_nothing_left(&sandbox);
}

#[test]
fn every_run_gets_the_same_input_from_a_pipe_that_stays_open() {
    let sandbox = sleeper();
    std::fs::remove_file(sandbox.path("costs")).unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"100 200 300 end\n").unwrap();
    let mut tune = sng(&sandbox, &format!("{TUNE} --factor 1..3 --runs 3"));
    let tuning = json(tune.args(["--check", "grep -q '3 items'"]).stdin(reader));
    let settings = tuning["settings"].as_array().unwrap();
    assert!(settings.len() > 1 && settings.iter().all(|it| it["failure"].is_null()), "{tuning}");
}

#[test]
fn the_lines_to_paste_give_each_module_what_it_had_in_the_run() {
    let sandbox = sleeper();
    let flags = "--factor master=8..8 --threshold worker=3..3 -n 3..3 --runs 2";
    run(&mut sng(&sandbox, &format!("{TUNE} {flags}")))
        .succeeds()
        .prints("factor = 8   /* in master */\n    factor = 1 threshold = 3   /* in worker */\n")
        .prints("--factor master=8 --threshold worker=3 -n 3\n");
}

#[test]
fn an_interrupted_search_reports_what_it_has_and_ends_its_check() {
    let sandbox = sleeper();
    let check = "if [ -e once ]; then touch twice; sleep 600 | cat; fi; touch once";
    let tune = start(sng(&sandbox, &format!("{TUNE} --factor 1..40")).args(["--check", check]));
    wait_until("the second check hangs", || sandbox.path("twice").exists());
    kill(tune.pid(), Signal::SIGINT).unwrap();
    tune.finish().exits(130).prints("Best: factor 1,");
    await_nothing_left(&sandbox);
}

#[test]
fn what_cannot_be_tuned_is_refused_before_a_search() {
    let sandbox = sleeper();
    for (flags, status, message) in [
        ("--factor 5", 2, "give a range"),
        ("-n 2", 2, "Usage: sng tune"),
        ("--factor 9..2", 2, "did you mean 2..9"),
        ("--factor 1-100", 2, "[MODULE=]LOW..HIGH"),
        ("-n 0..4", 2, "1..=65536"),
        ("--factor 1..9 --budget 0", 2, "above zero"),
        ("--factor 1..9 debug", 2, "debug run"),
        ("--factor boss=1..9", 1, "no module is named `boss`"),
        ("--factor 1..9 --factor 2..3", 1, "two ranges"),
        ("--factor 1..9 --html no/such.html", 1, "cannot write no/such.html"),
    ] {
        run(&mut sng(&sandbox, &format!("tune sleeper {flags}"))).exits(status).says(message);
    }
    std::fs::remove_file(sandbox.path("sleeper")).unwrap();
    run(&mut sng(&sandbox, "tune sleeper --factor 1..9")).exits(4).says("not started");
}
