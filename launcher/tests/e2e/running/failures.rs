//! What goes wrong is named, and decides the exit status.

use nix::sys::signal::{Signal, kill};

use super::fixture::*;
use crate::routes::Route;
use crate::support::{SNG, Sandbox, run, start, wait_until};

/// Enough to meet the orders in which a failure and the start of the other modules can come.
const RUNS: usize = 200;

fn on_this_host(before: &str, after: &str) -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    format!("{before} on {}{after}", host.trim())
}

#[test]
fn a_failing_master_always_gives_the_same_status_and_one_line() {
    let sandbox = actors("actor", "actor");
    for (verb, runs, cause) in [
        ("exit-3", RUNS, " exited with status 3\n"),
        ("raise-11", RUNS, " was killed by SIGSEGV\n"),
        ("raise-40", 1, " was killed by signal 40\n"),
    ] {
        cast(&sandbox, &format!("actor {verb}"), "actor get");
        for _ in 0..runs {
            let finished = run(&mut prun(&sandbox, 2)).exits(3);
            assert_eq!(errors(&finished), on_this_host("sng: master (program actor)", cause));
            assert_eq!(finished.stdout, "");
        }
    }
    assert_nothing_left(&sandbox);
}

#[test]
fn a_missing_program_is_found_out_before_any_module_starts() {
    let sandbox = actors("actor ready", "absent");
    for _ in 0..RUNS {
        let finished = run(&mut prun(&sandbox, 2)).exits(4);
        let finished = finished.says(&on_this_host("sng:", ", cannot run the program absent"));
        assert_eq!(finished.says("bin/absent does not exist").stdout, "");
    }
    sandbox.write("absent", "");
    run(&mut prun(&sandbox, 2)).exits(4).says("absent is not executable");
}

#[test]
fn a_file_that_the_kernel_would_not_run_is_named_and_never_given_to_a_shell() {
    let sandbox = actors("actor ready", "unfit");
    let changed = |at: usize, byte| {
        let mut program = std::fs::read(sandbox.path("actor")).unwrap();
        program[at] = byte;
        program
    };
    for (contents, cause) in [
        (changed(16, 1), "unfit is not a linked program"),
        (changed(18, 2), "unfit is built for sparc, and this host is"),
        (changed(0, b'M'), "unfit is neither a script nor a program for Linux"),
        (b"#!/bin/sh\r\necho ran\r\n".into(), "unfit has DOS line ends"),
    ] {
        sandbox.write("draft", contents);
        run(sandbox.command("install").args(["draft", "unfit"])).succeeds();
        assert_eq!(run(&mut prun(&sandbox, 2)).exits(4).says(cause).stdout, "");
    }
}

#[test]
fn a_missing_interpreter_is_named_without_a_line_for_every_worker() {
    let sandbox = actors("actor get", "orphan");
    sandbox.write("text", "#!/no/such/shell\n");
    run(sandbox.command("install").args(["text", "orphan"])).succeeds();
    let finished = run(&mut prun(&sandbox, 100)).exits(4).says("its interpreter is missing");
    assert!(errors(&finished).lines().count() < 10, "{}", finished.stderr);
}

#[test]
fn calls_fail_when_the_daemon_dies_and_prun_names_it() {
    let sandbox = actors("actor stubborn put ready send exit-1", "actor stubborn put ready get");
    for route in Route::ALL {
        let started = start(route.prun(&sandbox).args(["-n", "1"]));
        await_lines(&started, "ready", 2);
        kill(tsh(&sandbox).pid, Signal::SIGKILL).unwrap();
        let finished = started.finish().exits(5);
        let finished = finished.prints("put returned -106").prints("get returned -107");
        finished.says(&on_this_host("the daemon tsh", " was killed by SIGKILL"));
    }
}

#[test]
fn a_run_in_which_all_wait_says_for_what() {
    let sandbox = actors("actor put get", "actor get");
    let started = start(&mut prun(&sandbox, 2));
    wait_until("prun warns", || started.stderr().contains("every module has been waiting"));
    kill(started.pid(), Signal::SIGINT).unwrap();
    let expected = "master, worker, worker1: to get \"never*\" from tasks, which holds \"task\"\n";
    started.finish().exits(130).says(expected);
}

#[test]
fn a_stalled_run_names_the_module_that_never_joined_and_goes_on() {
    let sandbox = actors("actor put", "actor await-go");
    let started = start(&mut prun(&sandbox, 1));
    wait_until("prun warns", || started.stderr().contains("relink"));
    sandbox.write("go", "");
    started.finish().succeeds().says("and worker has not joined the run");
}

#[test]
fn bad_flags_and_settings_are_refused_by_name() {
    let sandbox = Sandbox::new();
    script(&sandbox, "program", "echo ran");
    cast(&sandbox, "program", "program");
    for (flag, value) in [
        ("-n", "0"),
        ("-n", "many"),
        ("-n", "99999999999"),
        ("--factor", "1.5"),
        ("--threshold", "4294967296"),
        ("--transport", "pigeon"),
        ("--memory", "0"),
        ("--memory", "lots"),
        ("--no-such-flag", "1"),
    ] {
        let finished = run(&mut sandbox.sng(&["prun", "app", flag, value])).exits(2).says(flag);
        assert_eq!(finished.stdout, "");
    }
    run(prun(&sandbox, 1).args(["--cwd", "nowhere"])).exits(4).says("cannot work in");
    run(prun(&sandbox, 1).args(["--cwd", "program"])).exits(4).says("Not a directory");
    let homeless = r#"mkdir gone; cd gone; rmdir ../gone; "$0" prun "$HOME/app""#;
    run(&mut shell(&sandbox, homeless)).exits(1).says("cannot find the current directory");
    run(&mut sandbox.sng(&["prun", SNG])).exits(1).says("is a program");
    run(prun(&sandbox, 1).env("SNG_IO", "select")).exits(1).says("SNG_IO");
    run(&mut sandbox.sng(&["prun", "absent"])).exits(1).says("absent.csl");
    sandbox.write("app.csl", "configuration: app;\nm: a -> m: b;");
    run(&mut prun(&sandbox, 1)).exits(1).says("app.csl:2:");
}
