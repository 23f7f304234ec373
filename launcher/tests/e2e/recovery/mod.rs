//! `prun --ft`, with real workers that die.

mod added_calls;
mod commits;
mod files;
pub mod journal;
mod kills;
pub mod output;
mod refusals;

use std::process::Command;

use crate::routes::Route;
use crate::support::{Finished, Sandbox};

pub const CSL: &str = "m: master = shapes (p1 = master) -> f: tasks (type = ts)
    -> m: worker = shapes (type = slave) -> f: results (type = ts) -> m: master;";

/// A sandbox with `shapes.c` as `app`.
pub fn shapes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("recovery/shapes");
    sandbox.write("app.csl", format!("configuration: app; {CSL}"));
    sandbox
}

/// `words` are flags, and settings such as `SHAPE=plain`.
fn prun(sandbox: &Sandbox, route: Route, words: &str) -> Command {
    let mut command = route.prun(sandbox);
    command.arg("--ft");
    for word in words.split(' ') {
        match word.split_once('=') {
            Some((name, value)) => command.env(name, value),
            None => command.arg(word),
        };
    }
    command
}

pub fn recoveries(finished: &Finished) -> usize {
    finished.stderr.matches("; recovered by a replacement").count()
}
