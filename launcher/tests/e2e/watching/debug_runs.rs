//! `prun APP debug`, with modules under real gdb and valgrind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::{Signal, kill};

use super::*;
use crate::running::fixture::*;
use crate::support::has;

fn debug_run(sandbox: &Sandbox, args: &[&str]) -> Started {
    let started = start(sandbox.sng(&["prun"]).args(args));
    wait_until("the objects are ready", || started.stderr().contains("ends the run"));
    started
}

fn by_hand(sandbox: &Sandbox, module: &str, words: &[&str]) -> Command {
    let mut command = sandbox.command("env");
    command.arg(format!("CNF_MODULE={module}")).args(words);
    command
}

fn gdb(sandbox: &Sandbox, script: &str, commands: &[&str]) -> Command {
    let mut gdb = sandbox.command("gdb");
    gdb.args(["-batch", "-nx", "-x", script]).env_remove("DEBUGINFOD_URLS");
    gdb.args(commands.iter().flat_map(|command| ["-ex", command]));
    gdb
}

fn files(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.dir()).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    // gdb makes this one.
    names.retain(|name| name != ".cache");
    names.sort();
    names
}

#[test]
fn a_master_under_gdb_and_a_worker_under_valgrind_do_the_work() {
    let sandbox = farm();
    if !has("gdb") || !has("valgrind") {
        return;
    }
    let (name, before) = (name_uniquely(&sandbox), files(&sandbox));
    let started = debug_run(&sandbox, &[&name, "debug"]);
    let mode = fs::metadata(sandbox.path("squarer.ini")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(states(&runs(&sandbox, &name)[0]), "pending pending");

    let checked = ["valgrind", "-q", "--error-exitcode=9", "./squarer"];
    let worker = start(&mut by_hand(&sandbox, "squarer", &checked));
    let seen = await_run(&sandbox, &name, |run| states(run) == "pending blocked");
    assert_eq!(seen["state"], "debugging");
    assert_eq!(seen["processes"][1]["pid"], worker.pid().as_raw());
    run(&mut sandbox.sng(&["pcheck", &name, "--suspend"])).exits(1).says("started by hand");

    let steps = ["break cnf_tsget", "run", "backtrace", "delete", "continue"];
    let master = run(&mut gdb(&sandbox, "farmer.gdb", &steps)).succeeds();
    master.prints("in main").prints("P=1 ").prints(SUM);
    worker.finish().succeeds();
    await_run(&sandbox, &name, |run| states(run) == "exited exited");

    run(&mut sandbox.command(sandbox.path(&format!("{name}.end")))).succeeds();
    assert_eq!(files(&sandbox), before);
    started.finish().succeeds().says("squarer has joined").says("farmer has ended");
    assert_nothing_left(&sandbox);
}

#[test]
fn a_pipe_ends_with_its_writers_process_and_no_sooner() {
    let sandbox = Sandbox::new();
    if !has("gdb") {
        return;
    }
    sandbox.compile("watching/talker");
    sandbox.compile("watching/listener");
    let odd = "it's \"$odd\\ ;é";
    fs::create_dir(sandbox.path(odd)).unwrap();
    fs::rename(sandbox.path("talker"), sandbox.path(odd).join("talker")).unwrap();
    let csl = r#"configuration: app; m: talker (p1 = first p2 = "it's $HOME; *" p3 = "" p4 = crash)
        -> f: line (type = pipe) -> m: listener;"#;
    sandbox.write(&format!("{odd}/app.csl"), csl);
    let started = debug_run(&sandbox, &[&format!("{odd}/app"), "debug"]);
    let reader = start(&mut by_hand(&sandbox, "listener", &["./listener"]));
    let writer = start(&mut gdb(&sandbox, "talker.gdb", &["run", "kill"]));
    wait_until("the first word arrives", || reader.stdout().contains("<first>"));
    sandbox.write("go", "");
    writer.finish().prints("SIGSEGV");
    reader.finish().succeeds().prints("<first><it's $HOME; *><> ended with 0\n");
    kill(started.pid(), Signal::SIGINT).unwrap();
    started.finish().exits(130);
    assert_eq!(files(&sandbox), ["go", odd, "listener"]);
}

#[test]
fn only_the_leftovers_of_a_killed_debug_run_are_replaced() {
    let sandbox = Sandbox::new();
    cast(&sandbox, "unbuilt", "unbuilt");
    let again = || run(&mut sandbox.sng(&["prun", "app", "debug", "-n", "2"]));
    sandbox.write("worker1.ini", "my settings");
    again().exits(4).says("worker1.ini: no debug run wrote it");
    assert_eq!(files(&sandbox), ["app.csl", "worker1.ini"]);
    assert_eq!(sandbox.read("worker1.ini"), "my settings");
    fs::remove_file(sandbox.path("worker1.ini")).unwrap();

    let first = debug_run(&sandbox, &["app", "debug", "-n", "2"]);
    let ticket = sandbox.read("worker1.ini");
    again().exits(4).says("another one is using");
    assert_eq!(sandbox.read("worker1.ini"), ticket);
    drop(first);
    await_nothing_left(&sandbox);
    let second = debug_run(&sandbox, &["app", "debug", "-n", "2"]);
    assert_ne!(sandbox.read("worker1.ini"), ticket);
    kill(second.pid(), Signal::SIGTERM).unwrap();
    second.finish().exits(143);
    assert_eq!(files(&sandbox), ["app.csl"]);
    run(&mut sandbox.sng(&["prun", "app", "debug", "-n", "256"])).exits(4).says("limit is 256");
}
