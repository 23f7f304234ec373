//! `prun --journal`: runs that are killed, and the same command again.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::{Signal, kill};

use super::output::{assert_master_told_all, assert_undisturbed, build_cubes, prun, teller};
use crate::running::fixture::{await_lines, await_nothing_left, script, shell};
use crate::support::{Finished, Sandbox, Started, run, start, wait_until};

/// Starts a run, and waits until its journal has got as far as the task where it holds.
fn held(sandbox: &Sandbox, task: u64, settings: &str, flags: &str) -> Started {
    let started = start(&mut prun(sandbox, &format!("HOLD={task} {settings}"), flags));
    let line = format!("worker has {task}");
    await_lines(&started, &line, 1);
    await_checkpoint(&sandbox.path("j"), &line);
    started
}

/// Waits for a checkpoint that was sealed after a module printed this line.
pub fn await_checkpoint(journal: &std::path::Path, line: &str) {
    let holds = |name, text: &str| {
        String::from_utf8_lossy(&fs::read(journal.join(name)).unwrap_or_default()).contains(text)
    };
    wait_until("the line is in a checkpoint", || {
        let length = || fs::metadata(journal.join("output")).map_or(0, |it| it.len());
        holds("output", line) && holds("state", &format!(":{},", length()))
    });
}

fn end(sandbox: &Sandbox, started: Started, signal: Signal) -> Finished {
    kill(started.pid(), signal).unwrap();
    let finished = started.finish();
    await_nothing_left(sandbox);
    finished
}

#[test]
fn a_run_that_is_killed_twice_prints_the_whole_of_its_output_and_then_is_finished() {
    for (settings, flags) in [("", ""), ("COMMITS=7", "--stateless")] {
        let (sandbox, flags) = (teller(), format!("--journal j {flags}"));
        let first = held(&sandbox, 300, settings, &format!("{flags} -n 3"));
        let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!(mode(sandbox.path("j")), 0o700);
        assert!(sandbox.path("j").read_dir().unwrap().all(|it| mode(it.unwrap().path()) == 0o600));
        run(&mut prun(&sandbox, "", &flags)).exits(1).says("another run is using it");
        let said = end(&sandbox, first, Signal::SIGKILL).stderr;
        assert_eq!(said.contains("computes everything again"), settings.is_empty(), "{said}");

        end(&sandbox, held(&sandbox, 1400, settings, &flags), Signal::SIGTERM)
            .says("resuming from the journal")
            .says("the same command continues this run");
        let finished = run(&mut prun(&sandbox, settings, &flags)).succeeds().says("resuming");
        assert_undisturbed(&finished, 3);

        let again = run(&mut prun(&sandbox, settings, &flags)).succeeds().says("is finished");
        let sorted = |text: &str| {
            let mut lines = Vec::from_iter(text.lines().filter(|it| !it.starts_with("== ")));
            lines.sort();
            lines.join("\n")
        };
        assert!(sorted(&again.stdout) == sorted(&finished.stdout));
        assert_eq!(run(&mut shell(&sandbox, "ls j")).stdout, "lock\noutput\nrun\n");
    }
}

#[test]
fn another_run_or_a_damaged_file_is_refused_and_the_journal_stays_good() {
    let sandbox = teller();
    sandbox.write("app.csl", sandbox.read("app.csl") + "f: table -> m: master;");
    sandbox.write("table", "one");
    build_cubes(&sandbox, "cubes");
    end(&sandbox, held(&sandbox, 300, "COMMITS=7", "--journal j -n 2"), Signal::SIGKILL);
    for (file, change, flags, reason) in [
        ("teller", "cp cubes teller", "", "the program teller has changed"),
        ("table", "echo two > table", "", "table has changed"),
        ("numbers", "sed -i 's/ 7$/ 8/' numbers", "", "the standard input has changed"),
        ("numbers", "echo 9 >> numbers", "", "the standard input has changed"),
        ("app.csl", "sed -i 's/p1 = master/& p2 = x/' app.csl", "", "arguments of master"),
        ("app.csl", "true", "-n 3", "it was made with -n 2"),
        ("app.csl", "true", "--factor 3", "master had the factor 0"),
        ("app.csl", "true", "--stateless", "worker was not declared stateless"),
        ("j/output", "truncate -s 100 j/output", "", "`output` is damaged"),
        ("j/input", "sed -i 's/ 7$/ 8/' j/input", "", "`input` is damaged"),
        ("j/run", "sed -i 's/\"format\": 1/\"format\": 2/' j/run", "", "it has format 2"),
    ] {
        run(&mut shell(&sandbox, &format!("cp -p {file} kept && {change}"))).succeeds();
        run(&mut prun(&sandbox, "COMMITS=7", &format!("--journal j {flags}")))
            .exits(1)
            .says(reason);
        fs::rename(sandbox.path("kept"), sandbox.path(file)).unwrap();
    }
    run(&mut prun(&sandbox, "", "--journal .")).exits(1).says("the directory holds other files");
    let finished = run(&mut prun(&sandbox, "COMMITS=7", "--journal j")).succeeds();
    assert_master_told_all(&finished.stdout, &finished.stderr);
}

#[test]
fn a_module_that_has_ended_is_not_run_again_and_its_output_is_kept() {
    let sandbox = Sandbox::new();
    script(&sandbox, "first", "echo ran >> runs; printf 'first\\nunfinished'");
    script(&sandbox, "second", "echo second >&2; until [ -e go ]; do sleep .01; done");
    sandbox.write("app.csl", "configuration: app; m: first -> f: data -> m: second;");
    let prun = || sandbox.sng(&["prun", "app", "--journal", "j"]);
    let started = start(&mut prun());
    await_checkpoint(&sandbox.path("j"), "second");
    end(&sandbox, started, Signal::SIGKILL);
    sandbox.write("go", "");
    let finished = run(&mut prun()).succeeds().prints("first\nunfinished\n==");
    assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
    assert_eq!((finished.stderr.matches("second").count(), &*sandbox.read("runs")), (1, "ran\n"));
}

#[test]
fn a_finished_journal_prints_its_output_again_for_the_same_input_alone() {
    let sandbox = Sandbox::new();
    script(&sandbox, "counter", "echo ran >> runs; wc -l");
    sandbox.write("app.csl", "configuration: app; m: counter;");
    let given = |input: &str| {
        sandbox.write("input", input);
        let mut prun = sandbox.sng(&["prun", "app", "--journal", "j"]);
        run(prun.stdin(fs::File::open(sandbox.path("input")).unwrap()))
    };
    given("a\nb\n").succeeds().prints("2\n");
    for other in ["a\n", "a\nc\n", "a\nb\nc\n"] {
        given(other).exits(1).says("the standard input has changed");
    }
    assert_eq!(given("a\nb\n").succeeds().says("is finished").stdout, "2\n");
    assert_eq!(sandbox.read("runs"), "ran\n");
}

#[test]
fn a_run_that_could_not_start_leaves_a_journal_for_the_mended_one() {
    let sandbox = Sandbox::new();
    sandbox.write("app.csl", "configuration: app; m: misspelt;");
    run(&mut sandbox.sng(&["prun", "app", "--journal", "j"])).exits(4);
    script(&sandbox, "right", "echo done");
    sandbox.write("app.csl", "configuration: app; m: right;");
    run(&mut sandbox.sng(&["prun", "app", "--journal", "j"])).succeeds().prints("done");
}
