//! What a run prints and reads, and which programs it runs, when its modules are replaced.

use std::fs;
use std::process::Command;

use crate::running::fixture::{await_lines, script, shell};
use crate::support::{Finished, Sandbox, repository, run, start};

/// More lines than are compared.
pub const COUNT: u64 = 1500;

/// A sandbox with `teller.c` as `app`, and its input as `numbers`.
pub fn teller() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("recovery/teller");
    sandbox.write(
        "app.csl",
        "configuration: app; m: master = teller (p1 = master) -> f: tasks (type = ts)
         -> m: worker = teller (type = slave) -> f: results (type = ts) -> m: master;",
    );
    // Padded, so that it takes several reads.
    sandbox.write("numbers", (1..=COUNT).map(|n| format!("{n:100}\n")).collect::<String>());
    sandbox
}

pub fn prun(sandbox: &Sandbox, settings: &str, flags: &str) -> Command {
    shell(sandbox, &format!("{settings} exec \"$0\" prun app {flags} < numbers"))
}

/// Builds a `teller` that cubes, under this name.
pub fn build_cubes(sandbox: &Sandbox, name: &str) {
    let source = repository().join("launcher/tests/c/recovery/teller.c");
    run(sandbox.sng(&["cc", "-DPOWER=3", "-o", name]).arg(source)).succeeds();
}

fn lines<'a>(text: &'a str, start: &str) -> Vec<&'a str> {
    text.lines().filter(|line| line.starts_with(start)).collect()
}

/// The master's lines are those of an undisturbed run.
#[track_caller]
pub fn assert_master_told_all(stdout: &str, stderr: &str) {
    let sum = |n| n * (n + 1) * (2 * n + 1) / 6;
    let got = (1..=COUNT).map(|n| format!("master got {}, sum {}", n * n, sum(n)));
    let expected = [format!("master has {COUNT} numbers")].into_iter().chain(got);
    assert_eq!(lines(stdout, "master"), Vec::from_iter(expected));
    assert_eq!(lines(stderr, "step"), Vec::from_iter((1..=COUNT).map(|n| format!("step {n}"))));
}

/// So are the workers', and there are no others.
#[track_caller]
pub fn assert_undisturbed(Finished { stdout, stderr, .. }: &Finished, workers: usize) {
    assert_master_told_all(stdout, stderr);
    let mut told = lines(stdout, "worker");
    let tasks = (1..=COUNT).map(|n| format!("worker has {n}"));
    let mut expected = Vec::from_iter(tasks.chain(vec!["worker starts".into(); workers]));
    told.sort_unstable();
    expected.sort_unstable();
    assert_eq!(told, expected);
    assert_eq!(stdout.lines().count(), told.len() + lines(stdout, "master").len() + 1);
}

#[test]
fn replacements_get_the_input_again_and_repeat_no_line() {
    let sandbox = teller();
    for (settings, flags) in [("", "--ft"), ("COMMITS=7", "--stateless"), ("COMMITS=1", "--ft")] {
        let mut command =
            prun(&sandbox, &format!("CRASH=1400 {settings}"), &format!("-n 2 {flags}"));
        let finished = run(&mut command).succeeds().says("2 recoveries");
        assert_undisturbed(&finished, 2);
        let last_words = ["last words of the master", "last words of the worker"];
        assert_eq!(lines(&finished.stderr, "last"), last_words);
        ["master", "worker"].iter().for_each(|it| fs::remove_dir(sandbox.path(it)).unwrap());
    }
}

#[test]
fn a_declaration_in_the_csl_file_is_enough_to_recover() {
    let sandbox = teller();
    sandbox.write("app.csl", sandbox.read("app.csl").replace("slave", "slave stateless = 1"));
    assert_undisturbed(&run(&mut prun(&sandbox, "CRASH=9", "-n 1")).succeeds(), 1);
}

#[test]
fn a_replacement_runs_the_program_as_it_was_at_the_start() {
    let sandbox = teller();
    build_cubes(&sandbox, "cubes");
    let started = start(&mut prun(&sandbox, "HOLD=3 CRASH=9", "-n 1 --ft"));
    await_lines(&started, "worker has 3", 1);
    fs::rename(sandbox.path("cubes"), sandbox.path("teller")).unwrap();
    sandbox.write("go", "");
    assert_undisturbed(&started.finish().succeeds().says("2 recoveries"), 1);
    run(&mut shell(&sandbox, "! ls -A | grep sng-")).succeeds();
}

#[test]
fn a_script_that_starts_late_is_the_old_one_and_finds_what_lies_beside_it() {
    let sandbox = Sandbox::new();
    script(&sandbox, "bin/first", "echo 'echo new' > bin/second");
    script(&sandbox, "bin/second", "cat \"$(dirname \"$0\")/beside\"");
    sandbox.write("bin/beside", "old\n");
    sandbox.write("app.csl", "configuration: app; m: first -> f: data -> m: second;");
    run(&mut sandbox.sng(&["prun", "app"])).succeeds().prints("old\n");
}
