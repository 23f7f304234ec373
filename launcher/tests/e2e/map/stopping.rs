//! Signals, and the terminal.

use nix::sys::signal::{Signal, kill};

use super::{await_file, begin, with_job};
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
fn the_bar_shows_the_time_left_of_a_piped_input() {
    let Some(screen) = Screen::open("actor", "actor") else { return };
    screen.enter("printf '0\\n0\\n0\\n600\\n' | ./sng map --bar sleep | cat");
    screen.shows("[###############-----]  75%  3 of 4 done, 0:00:0");
    screen.press("C-c");
    screen.shows("stopping on SIGINT");
}
