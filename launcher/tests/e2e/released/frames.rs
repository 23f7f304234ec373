//! The socket frames of the manual, spoken by a client that shares no code with the product.

use super::path;
use crate::support::{Sandbox, has, run};

/// Runs `frames.py` as every module. Each plays the scene that its argument names.
#[track_caller]
fn play(arrows: &str, flags: &[&str], scenes: usize) {
    let sandbox = Sandbox::new();
    if !has("python3") {
        return;
    }
    let files = ["frames.py", "client.py"].map(path);
    run(sandbox.command("install").args(files).arg(".")).succeeds();
    let mut prun = sandbox.sng(&["prun", "-n", "1"]);
    if !arrows.is_empty() {
        sandbox.write("app.csl", format!("configuration: app; {arrows};"));
        prun.arg("app");
    }
    let finished = run(prun.args(flags));
    let played = finished.stdout.matches("played\n").count();
    assert!(
        finished.status.success() && played == scenes,
        "Outside clients send and expect these bytes. Keep them, and give anything new a code or \
         flag of its own.\n{}",
        finished.stderr
    );
}

fn alone(scene: &str) -> String {
    format!("m: client = frames.py (p1 = {scene}) -> f: other (type = ts), tasks (type = ts)")
}

#[test]
fn the_requests_about_a_space_keep_their_bytes() {
    play(&alone("space"), &["--transport", "tcp"], 1);
    play("", &["--master", "frames.py", "--worker", "/bin/true", "--", "naming"], 1);
}

#[test]
fn pipes_and_files_keep_their_bytes() {
    let arrows = "m: writer = frames.py (p1 = writer) -> f: line (type = pipe), tasks (type = ts)
                  -> m: reader = frames.py (p1 = reader); m: filer = frames.py (p1 = file) -> f: out";
    play(arrows, &[], 3);
}
