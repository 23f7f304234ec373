//! `pcheck` on a real terminal.

use super::*;
use crate::running::terminal::Screen;

#[test]
fn keys_inspect_suspend_resume_and_kill() {
    let Some(screen) = Screen::open("actor await-go put pause", "actor get") else { return };
    let (sandbox, name) = (&screen.0, name_uniquely(&screen.0));
    screen.tmux(&["resize-window", "-x", "110", "-y", "16"]);
    let started = launch(sandbox, &name, 12);
    let id = await_run(sandbox, &name, |run| run["running"] == 13)["id"].clone();
    screen.enter(&format!("./sng pcheck {name}; echo status $?"));
    screen.shows("worker5, and 6 more");
    screen.shows("0      0 B");
    sandbox.write("go", "");
    screen.shows("1      0 B");

    screen.press("s");
    screen.shows("master    suspended");
    screen.press("r");
    screen.shows("master    running");
    screen.press("Left");
    assert!(!screen.shows("Enter inspect").contains("PROCESS"));
    screen.press("k");
    screen.shows(&format!("Kill {name} {}? (y/n)", id.as_str().unwrap()));
    screen.press("n");
    screen.press("Enter");
    screen.press("NPage");
    screen.shows("worker11  blocked");
    screen.press("p");
    screen.shows("Kill worker11 of");
    screen.press("y");
    started.finish().exits(3).says("worker11 (program actor) on");
    screen.shows("You have no runs");

    screen.press("q");
    assert!(!screen.shows("status 0").contains("q quit"));
    screen.enter("echo typing is $((6 * 7))");
    screen.shows("typing is 42");
}
