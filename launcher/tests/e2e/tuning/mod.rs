//! `sng model` and `sng tune`. How good their answers are is for a benchmark to say.

mod model;
mod tune;

use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, repository, run};

/// `sleeper.csl`, with 40 items of a millisecond each.
pub fn sleeper() -> Sandbox {
    let sandbox = Sandbox::new();
    let source = repository().join("bench/c/sleeper.c");
    run(sandbox.sng(&["cc", "-O1", "-o", "sleeper"]).arg(source)).succeeds();
    let csl = repository().join("launcher/tests/c/tuning/sleeper.csl");
    std::fs::copy(csl, sandbox.path("sleeper.csl")).unwrap();
    sandbox.write("costs", "1000\n".repeat(40));
    sandbox
}

/// A command whose arguments are split at blanks.
pub fn sng(sandbox: &Sandbox, args: &str) -> Command {
    sandbox.sng(&args.split(' ').collect::<Vec<_>>())
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&run(command.arg("--json")).succeeds().stdout).unwrap()
}
