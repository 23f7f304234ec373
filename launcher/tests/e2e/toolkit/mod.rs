//! Headers, the built library, `sng cc`, `sng make`, `sng install`, `sng demo` and the examples.

mod cc;
mod cmake;
mod demo;
mod examples;
mod headers;
mod install;
mod linking;
mod make;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::{Finished, SNG, Sandbox, repository, run};

/// Pre-standard C that uses the library and needs no application.
const OLD_PROGRAM: &str = r#"
double wall_clock();
twice(n) { return 2 * n; }
nothing() { return; }
main() {
    if (wall_clock() > 1e15) printf("twice is %d\n", twice(21));
    cnf_term();
}
"#;

/// A sandbox with an `SNG_PATH` tree in `kit`.
pub fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    run(&mut sandbox.sng(&["install", "kit"])).succeeds();
    sandbox
}

/// Runs a command line in which `sng` is the one under test.
fn shell(sandbox: &Sandbox, line: &str) -> Finished {
    let mut path = OsString::from(Path::new(SNG).parent().unwrap());
    path.extend([":".into(), env::var_os("PATH").unwrap()]);
    run(sandbox.command("sh").env("PATH", path).args(["-ec", line]))
}

/// Copies one of this module's C files into the sandbox.
fn fetch(sandbox: &Sandbox, name: &str) {
    let source = repository().join("launcher/tests/c/toolkit").join(name);
    fs::copy(source, sandbox.path(name)).unwrap();
}

pub fn names_in(dir: PathBuf) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(dir).unwrap().flatten().map(name).collect();
    names.sort();
    names
}
