//! What has been released, and so may never change. `docs/stability.md` has the promises.
//!
//! The lists and samples are in `tests/released`. Other tests already hold these to literal values:
//! exit statuses, environment variables, `-ft`, and the frames of the classic protocol.

mod c;
mod commands;
mod formats;
mod fortran;
mod frames;
mod json;
mod outputs;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::support::{Sandbox, repository};

fn path(name: &str) -> PathBuf {
    repository().join("launcher/tests/released").join(name)
}

/// A sandbox that holds every sample.
fn samples() -> Sandbox {
    let sandbox = Sandbox::new();
    for sample in path("samples").read_dir().unwrap().flatten() {
        fs::copy(sample.path(), sandbox.dir().join(sample.file_name())).unwrap();
    }
    sandbox
}

/// The entries of a list: a line each, in any order. `//` starts a comment line.
fn released(list: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(path(list)).unwrap();
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with("//"))
        .map(Into::into)
        .collect()
}

/// The product offers all that the list has, and nothing that it lacks.
#[track_caller]
fn assert_released(list: &str, offered: impl IntoIterator<Item = String>) {
    let (released, offered) = (released(list), BTreeSet::from_iter(offered));
    let mut advice = String::new();
    let mut tell = |what: &str, entries: Vec<&String>| {
        if !entries.is_empty() {
            advice.extend(["\n", what, "\n"]);
            advice.extend(entries.iter().flat_map(|entry| [entry, "\n"]));
        }
    };
    tell(
        "These were released, and have changed or gone. Bring them back, and offer anything new \
         beside them. Edit an entry only if every use of the old one still works:",
        released.difference(&offered).collect(),
    );
    tell(
        "These are new. Hide them or, to keep them in every later release, add them to the list:",
        offered.difference(&released).collect(),
    );
    assert!(advice.is_empty(), "launcher/tests/released/{list}:{advice}");
}
