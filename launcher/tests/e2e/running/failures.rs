//! What goes wrong is named, and decides the exit status.

use nix::sys::signal::{Signal, kill};

use super::fixture::*;
use crate::support::{Sandbox, run, start, wait_until};

fn on_this_host(before: &str, after: &str) -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    format!("{before} on {}{after}", host.trim())
}

#[test]
fn a_failing_master_always_gives_the_same_status_and_one_line() {
    let sandbox = actors("actor", "actor");
    for (verb, cause) in [
        ("exit-3", " exited with status 3\n"),
        ("raise-11", " was killed by SIGSEGV\n"),
        ("raise-40", " was killed by signal 40\n"),
    ] {
        cast(&sandbox, &format!("actor {verb}"), "actor get");
        for _ in 0..50 {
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
    for _ in 0..50 {
        let finished = run(&mut prun(&sandbox, 2)).exits(4);
        let finished = finished.says(&on_this_host("sng:", ", cannot run the program absent"));
        assert_eq!(finished.says("bin/absent does not exist").stdout, "");
    }
    sandbox.write("absent", "");
    run(&mut prun(&sandbox, 2)).exits(4).says("absent is not executable");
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
    for transport in ["auto", "tcp"] {
        let started = start(prun(&sandbox, 1).args(["--transport", transport]));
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
    let expected = "master, worker, worker1: to get \"never*\" from tasks, which holds 1\n";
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
    run(prun(&sandbox, 1).env("SNG_IO", "select")).exits(1).says("SNG_IO");
    run(&mut sandbox.sng(&["prun", "absent"])).exits(1).says("absent.csl");
    sandbox.write("app.csl", "configuration: app;\nm: a -> m: b;");
    run(&mut prun(&sandbox, 1)).exits(1).says("app.csl:2:");
}
