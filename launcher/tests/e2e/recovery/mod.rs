//! `prun --ft`, with real modules that die.

mod added_calls;
mod commits;
mod files;
pub mod journal;
mod kills;
mod masters;
pub mod output;
mod pipelines;
mod refusals;
mod state;
mod storms;

use std::process::Command;

use crate::routes::Route;
use crate::support::{Finished, Sandbox, run};

pub const CSL: &str = "m: master = shapes (p1 = master) -> f: tasks (type = ts)
    -> m: worker = shapes (type = slave) -> f: results (type = ts) -> m: master;";

/// A sandbox with `shapes.c` as `app`.
pub fn shapes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("recovery/shapes");
    sandbox.write("app.csl", format!("configuration: app; {CSL}"));
    sandbox
}

/// The same for a program whose first argument is its part.
fn farm(program: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("recovery/{program}"));
    let csl = CSL.replace("shapes", program).replace("type = slave", "type = slave p1 = worker");
    sandbox.write("app.csl", format!("configuration: app; {csl}"));
    sandbox
}

/// `words` are flags, and settings such as `SHAPE=plain`.
fn prun(sandbox: &Sandbox, route: Route, words: &str) -> Command {
    let mut command = route.prun(sandbox);
    command.arg("--ft");
    for word in words.split_whitespace() {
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

/// Has a module die in each of its gaps, and checks what the run prints. Returns the number of gaps.
#[track_caller]
fn survives_every_gap(sandbox: &Sandbox, words: &str, output: &str) -> usize {
    let dies_in = |&gap: &usize| {
        // The routes take turns, out of step with the loops of the programs.
        let route = Route::ALL[(gap + gap / 4 + words.len()) % Route::ALL.len()];
        let words = format!("{words} GAP={gap}");
        println!("{route:?} {words}");
        let finished = run(&mut prun(sandbox, route, &words)).succeeds();
        assert_eq!(printed(&finished), output, "{}", finished.stderr);
        assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
        recoveries(&finished) == 1
    };
    (0..).take_while(dies_in).count()
}

/// Standard output, less the closing line.
fn printed(finished: &Finished) -> &str {
    finished.stdout.split("== ").next().unwrap()
}
