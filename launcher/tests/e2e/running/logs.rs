//! `--quiet`, `--tag` and `--output`.

use std::fs;

use super::fixture::{await_lines, cast, errors, prun, script, shell};
use crate::support::{Sandbox, run, start};

fn speakers(master: &str, worker: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    script(&sandbox, "m", master);
    script(&sandbox, "w", worker);
    cast(&sandbox, "m", "w");
    sandbox
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(text.lines());
    lines.sort_unstable();
    lines
}

fn names(sandbox: &Sandbox) -> String {
    let entries = fs::read_dir(sandbox.path("logs")).unwrap();
    let names = entries.map(|it| it.unwrap().file_name().into_string().unwrap() + "\n");
    sorted(&names.collect::<String>()).join(" ")
}

#[test]
fn each_line_has_one_tag_and_logs_have_none() {
    let sandbox = speakers("printf 'a\\n\\nb'; printf oops >&2", "printf %s $SNG_RANK");
    let finished = run(prun(&sandbox, 2).args(["--tag", "--quiet", "--output", "logs"])).succeeds();
    assert_eq!(
        sorted(&finished.stdout),
        ["master: ", "master: a", "master: b", "worker1: 1", "worker: 0"]
    );
    assert_eq!(errors(&finished), "master: oops");
    assert_eq!(sorted(&sandbox.read("logs/master.log")), ["", "a", "b", "oops"]);
    assert_eq!(sandbox.read("logs/worker1.log"), "1");

    // It comes in pieces, being longer than a line that is held back.
    let length = 3 << 20;
    script(&sandbox, "m", &format!("head -c {length} /dev/zero | tr '\\0' x"));
    script(&sandbox, "w", "true");
    let stdout = run(prun(&sandbox, 1).arg("--tag")).succeeds().stdout;
    assert!(stdout.starts_with(&format!("master: {}\n== (app) completed", "x".repeat(length))));
}

#[test]
fn earlier_logs_are_renamed_and_other_files_kept() {
    let sandbox = speakers("echo up; until [ -e go ]; do sleep .02; done", "echo $SNG_RANK");
    fs::create_dir(sandbox.path("logs")).unwrap();
    let old = ["master.log", "worker7.log", "master1.log", "worker07.log", "worker.txt"];
    old.iter().for_each(|name| sandbox.write(&format!("logs/{name}"), "old\n"));
    let logged = || {
        let mut command = prun(&sandbox, 1);
        command.args(["--output", "logs"]);
        command
    };
    let first = start(&mut logged());
    await_lines(&first, "up", 1);
    run(&mut logged()).exits(1).says("cannot keep logs in logs: another run is writing");
    sandbox.write("go", "");
    first.finish().succeeds();
    assert_eq!(sandbox.read("logs/master.log"), "up\n");
    assert!(!sandbox.path("logs/worker7.log").exists());
    for name in ["master.log.old", "worker7.log.old"].iter().chain(&old[2..]) {
        assert_eq!(sandbox.read(&format!("logs/{name}")), "old\n");
    }
    let refused = run(prun(&sandbox, 1).args(["--output", "go"])).exits(1);
    refused.says("cannot keep logs in go: not a directory");
}

#[test]
fn any_name_gives_a_file_of_its_own_in_the_directory() {
    let sandbox = speakers("echo once", "echo $SNG_RANK");
    let long = "é".repeat(127);
    let modules =
        ["../up", "a/b", "a%2Fb", "-r", "..", "tsh"].map(|name| format!("m: {name} = m;")).concat();
    sandbox
        .write("app.csl", format!("configuration: app; {modules} m: {long} = w (type = slave);"));
    for _ in 0..2 {
        run(prun(&sandbox, 2).args(["--output", "logs"])).succeeds();
    }
    run(&mut shell(&sandbox, "ls logs/*.old | wc -l; rm logs/*.old")).succeeds().prints("8\n");
    let names = names(&sandbox);
    assert!(
        names.starts_with("%2Dr.log %2E.%2Fup.log %2E..log a%252Fb.log a%2Fb.log tsh.log é"),
        "{names}"
    );
    let contents =
        String::from_iter(names.split(' ').map(|it| sandbox.read(&format!("logs/{it}"))));
    assert_eq!(sorted(&contents).join(" "), "0 1 once once once once once once");
}

#[test]
fn a_thousand_workers_have_logs_under_a_low_limit_on_open_files() {
    let sandbox = speakers("true", "echo $SNG_RANK");
    run(&mut shell(&sandbox, "ulimit -Sn 64; \"$0\" prun app -n 1024 --output logs")).succeeds();
    for rank in 1..1024 {
        assert_eq!(sandbox.read(&format!("logs/worker{rank}.log")), format!("{rank}\n"));
    }
}

#[test]
fn a_log_that_cannot_be_written_fails_the_run() {
    let sandbox = speakers("printf last", "true");
    fs::create_dir(sandbox.path("logs")).unwrap();
    std::os::unix::fs::symlink("/dev/full", sandbox.path("logs/master.log")).unwrap();
    let finished = run(prun(&sandbox, 1).args(["--output", "logs"]));
    assert_eq!(finished.exits(5).says("logs/master.log: No space left on device").stdout, "last");

    script(&sandbox, "m", "yes | head -c 3000000");
    let line = "ulimit -f 2000; \"$0\" prun app --output limited | wc -c";
    run(&mut shell(&sandbox, line)).exits(5).says("limited/master.log: File too large");
}

#[test]
fn a_log_is_whole_after_a_replacement_and_after_a_journal_is_resumed() {
    let worker = "echo one; printf tw; mkdir died 2>/dev/null && kill -9 $$; echo o; \
        until [ -e go ]; do sleep .02; done; echo three";
    let sandbox = speakers("true", worker);
    let journaled = || {
        let mut command = prun(&sandbox, 1);
        command.args(["--journal", "kept", "--output", "logs", "--tag", "--quiet"]);
        command
    };
    let first = start(&mut journaled());
    await_lines(&first, "worker: two", 1);
    nix::sys::signal::kill(first.pid(), nix::sys::signal::SIGTERM).unwrap();
    first.finish();
    assert_eq!(sandbox.read("logs/worker.log"), "one\ntwo\n");
    sandbox.write("go", "");
    // The second time, the journal is finished.
    for _ in 0..2 {
        let stdout = run(&mut journaled()).succeeds().stdout;
        assert_eq!(stdout, "worker: one\nworker: two\nworker: three\n");
        assert_eq!(sandbox.read("logs/worker.log"), "one\ntwo\nthree\n");
    }
}
