//! Signals, and the terminal.

use nix::sys::signal::{Signal, kill};

use super::{await_file, bash, begin, with_job};
use crate::running::fixture::assert_nothing_left;
use crate::running::terminal::Screen;

#[test]
fn ctrl_c_lets_commands_clean_up_and_leaves_nothing() {
    let sandbox = with_job(
        "trap 'sleep 0.1; echo bye; touch clean$1; exit 1' TERM; sleep 600 & touch begun$1; wait",
    );
    let started = begin(&sandbox, "map -j2 --retries 2 --failed failed ./job ::: 1 2 3");
    ["begun1", "begun2"].into_iter().for_each(|name| await_file(&sandbox, name));
    kill(started.pid(), Signal::SIGINT).unwrap();
    started.finish().exits(130);
    assert_nothing_left(&sandbox);
    let exist = ["clean1", "clean2", "begun3"].map(|name| sandbox.path(name).exists());
    assert_eq!((exist, &*sandbox.read("failed")), ([true, true, false], ""));
}

#[test]
fn what_finishes_before_a_stop_or_within_its_grace_is_printed_and_logged() {
    let sandbox = with_job(
        "case $1 in 200) trap 'sleep 1; yes | head -400000; echo 200; exit 0' TERM
         sleep 600 & touch begun; wait;; *) echo $1;; esac",
    );
    let started = begin(&sandbox, "map -j1 --joblog log ./job ::: $(seq 300)");
    await_file(&sandbox, "begun");
    kill(started.pid(), Signal::SIGINT).unwrap();
    let printed = started.finish().exits(130).stdout;
    assert_eq!((printed.lines().count(), sandbox.read("log").lines().count()), (400_200, 201));
    assert_nothing_left(&sandbox);
}

#[test]
fn a_command_ignores_the_warnings_that_it_does_not_trap() {
    let body = "trap \"echo caught\" USR1; kill -USR1 $$; kill -12 $$; echo alive";
    let sandbox = with_job(body);
    for command in ["./job".into(), format!("sh -c '{body}'")] {
        let finished = bash(&sandbox, &format!("map {command} ::: a")).succeeds();
        assert_eq!(finished.stdout, "caught\nalive\n");
    }
}

#[test]
fn the_bar_shows_the_time_left_of_a_piped_input() {
    let Some(screen) = Screen::open("actor", "actor") else { return };
    screen.enter("printf '0\\n0\\n0\\n600\\n' | ./sng map --bar sleep | cat");
    screen.shows("[###############-----]  75%  3 of 4 done, 0:00:0");
    screen.press("C-c");
    screen.shows("stopping on SIGINT");
}
