//! `sng map` on one machine.

mod failures;
mod items;
mod output;
mod recovery;
mod stopping;

use crate::running::fixture::{script, shell};
use crate::support::{Finished, Sandbox, Started, run, start, wait_until};

/// A line of bash in which `map` is `sng map`, which takes the shell's place.
fn line(text: &str) -> String {
    format!("map() {{ exec \"$0\" map \"$@\"; }}; export SNG_IO=epoll; {text}")
}

fn begin(sandbox: &Sandbox, text: &str) -> Started {
    start(&mut shell(sandbox, &line(text)))
}

fn bash(sandbox: &Sandbox, text: &str) -> Finished {
    run(&mut shell(sandbox, &line(text)))
}

/// A sandbox with the script `./job`, in which `hold FILE` waits for that file.
pub fn with_job(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    script(&sandbox, "job", &format!("hold() {{ until [ -e $1 ]; do sleep 0.02; done; }}\n{body}"));
    sandbox
}

pub fn numbers(range: impl IntoIterator<Item = u32>) -> String {
    range.into_iter().map(|number| format!("{number}\n")).collect()
}

fn await_file(sandbox: &Sandbox, name: &str) {
    wait_until(&format!("{name} exists"), || sandbox.path(name).exists());
}

fn await_printed(started: &Started, count: usize) {
    wait_until(&format!("{count} lines are printed"), || started.stdout().lines().count() >= count);
}
