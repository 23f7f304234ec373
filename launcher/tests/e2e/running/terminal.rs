//! `prun` typed at a shell, on a real terminal: a private tmux.

use std::collections::HashSet;

use super::fixture::*;
use crate::support::{SNG, Sandbox, has, run, wait_until};

pub struct Screen(pub Sandbox);

impl Screen {
    pub fn open(master: &str, workers: &str) -> Option<Self> {
        let screen = Self(actors(master, workers));
        if !has("tmux") {
            return None;
        }
        std::os::unix::fs::symlink(SNG, screen.0.path("sng")).unwrap();
        let shell = ["env", "PS1=shell:", "SNG_IO=epoll", "bash", "--norc", "--noprofile"];
        screen.tmux(&[&["new-session", "-d", "-x", "70", "-y", "10"], &shell[..]].concat());
        screen.shows("shell:");
        Some(screen)
    }

    pub fn tmux(&self, args: &[&str]) -> String {
        let mut command = self.0.command("tmux");
        run(command.args(["-S", "tmux.socket", "-f", "/dev/null"]).args(args)).succeeds().stdout
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    pub fn enter(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    /// Waits for some text, and returns the screen with all that has scrolled off it.
    pub fn shows(&self, text: &str) -> String {
        let mut screen = String::new();
        wait_until(&format!("the screen shows {text:?}"), || {
            screen = self.tmux(&["capture-pane", "-p", "-S", "-"]);
            screen.contains(text)
        });
        screen
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.0.command("tmux").args(["-S", "tmux.socket", "kill-server"]).output();
    }
}

#[test]
fn progress_is_shown_and_leaves_no_trace_in_the_output() {
    let Some(screen) = Screen::open("counter", "actor put await-go") else { return };
    script(&screen.0, "counter", "seq 12; ./actor await-more; seq 13 24; ./actor await-go");
    screen.enter("./sng prun app -n 2");
    screen.shows("tuples: 2 put, 0 taken  workers: 2 of 2 busy");
    screen.0.write("more", "");
    screen.shows("24\n\n0:");
    screen.0.write("go", "");
    let numbers: String = (1..=24).map(|number| format!("{number}\n")).collect();
    let text = screen.shows("Seconds.\nshell:");
    assert!(text.contains(&format!("-n 2\n{numbers}== (app) completed.")), "{text}");
    assert!(!text.contains("busy"), "{text}");
}

#[test]
fn a_prompt_is_shown_and_answered() {
    let Some(screen) = Screen::open("actor ask ask", "actor") else { return };
    screen.enter("./sng prun app");
    screen.shows("Number?");
    screen.enter("41");
    screen.shows("got 41\nNumber?");
    screen.enter("42");
    screen.shows("Number? 41\ngot 41\nNumber? 42\ngot 42\n== (app) completed.");
}

#[test]
fn a_module_that_never_reads_takes_at_most_one_typed_line() {
    let Some(screen) = Screen::open("actor ready await-go", "actor") else { return };
    screen.enter("./sng prun app");
    screen.shows("ready");
    screen.enter("true");
    screen.enter("echo kept$((1 + 1))");
    screen.shows("kept$((1 + 1))");
    // Each tick of its clock shows that prun has had a turn in which to read.
    let mut ticks = HashSet::new();
    wait_until("the clock has moved twice", || {
        let text = screen.shows("busy");
        ticks.extend(text.split_whitespace().rfind(|it| it.starts_with("0:")).map(String::from));
        ticks.len() > 2
    });
    screen.0.write("go", "");
    screen.shows("kept2");
}

#[test]
fn a_background_run_leaves_input_to_the_shell_until_it_is_brought_back() {
    let Some(screen) = Screen::open("actor ready ask", "actor await-go ready") else { return };
    screen.enter("./sng prun app -n 1 &");
    screen.shows("Number?");
    // This line waits in the terminal for as long as `actor` runs.
    screen.enter("./actor await-go");
    screen.enter("echo shell$((1 + 1))");
    screen.shows("shell$((1 + 1))");
    screen.0.write("go", "");
    screen.shows("shell2");
    screen.enter("jobs; fg");
    screen.shows("Running");
    screen.enter("7");
    screen.shows("got 7\n== (app) completed.");
}

#[test]
fn the_keyboard_suspends_resumes_and_interrupts_the_whole_run() {
    let Some(screen) = Screen::open("actor ready pause", "actor") else { return };
    let is_stopped = || named(&screen.0, "ready pause")[0].status("State") == "T";
    screen.enter("./sng prun app");
    screen.shows("ready");
    screen.press("C-z");
    screen.shows("Stopped");
    wait_until("the module is stopped", is_stopped);
    screen.enter("fg; echo status $?");
    wait_until("the module goes on", || !is_stopped());
    screen.press("C-c");
    screen.shows("status 130");
    assert!(named(&screen.0, "ready pause").is_empty());
}
