//! `prun --profile` and `sng report`.

mod recording;
mod report;

use std::fs::File;
use std::process::Command;

use sng_record::Profile;

use crate::support::Sandbox;

/// A sandbox with `known.c` as the master and workers of `app.csl`.
pub fn known() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("profiles/known");
    sandbox.write(
        "app.csl",
        "configuration: app; m: master = known (p1 = master factor = 7) -> f: tasks (type = ts)
         -> m: worker = known (type = slave p1 = worker) -> f: results (type = ts) -> m: master;",
    );
    sandbox
}

/// Records to `run.profile`. A word with `=` shapes `known.c`, and any other is for `prun`.
fn record(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.sng(&["prun", "app", "--profile", "run.profile"]);
    for word in words.split_whitespace() {
        match word.split_once('=') {
            Some((name, value)) => command.env(name, value),
            None => command.arg(word),
        };
    }
    command
}

fn profile(sandbox: &Sandbox) -> Profile {
    Profile::read(File::open(sandbox.path("run.profile")).unwrap()).unwrap()
}
