//! `pcheck` in scripts.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::os::unix::process::CommandExt;

use nix::sys::signal::{Signal, kill};
use serde_json::json;

use super::*;
use crate::running::fixture::*;
use crate::support::{Finished, SNG, skip};

fn pcheck(sandbox: &Sandbox, args: &[&str]) -> Finished {
    run(sandbox.sng(&["pcheck"]).args(args))
}

#[test]
fn a_run_shows_its_processes_objects_and_waiters() {
    let sandbox = actors("actor put exit-179", "actor get");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 2);
    let run = await_run(&sandbox, &name, |run| states(run) == "exited blocked blocked");
    assert_eq!(run["state"], "running");
    assert_eq!(run["pid"], started.pid().as_raw());
    assert_eq!([&run["modules"], &run["running"]], [3, 2]);
    let workers = named(&sandbox, "actor get");
    assert!(workers.iter().any(|worker| run["processes"][2]["pid"] == worker.pid.as_raw()));
    let tasks = &run["objects"][0];
    assert_eq!([&tasks["name"], &tasks["kind"]], ["tasks", "space"]);
    assert_eq!([&tasks["writers"], &tasks["readers"]], [&json!(["master"]), &json!(["worker"])]);
    assert_eq!(run["processes"][2]["module"], "worker");
    assert_eq!([&tasks["items"], &tasks["puts"], &tasks["takes"]], [1, 1, 0]);
    let wait = json!({ "process": "worker1", "for": "get", "pattern": "never*" });
    assert!(tasks["waiting"].as_array().unwrap().contains(&wait), "{tasks}");

    let id = run["id"].as_str().unwrap();
    pcheck(&sandbox, &[]).succeeds().prints(&format!("{id}  {name}"));
    let details = pcheck(&sandbox, &[id]).succeeds().prints("exited with status 179");
    details.prints("tasks       get \"never*\"  worker, worker1\n");

    kill(started.pid(), Signal::SIGKILL).unwrap();
    started.finish();
    await_nothing_left(&sandbox);
    assert!(runs(&sandbox, &name).is_empty());
    pcheck(&sandbox, &[&name]).exits(1).says("you have no run called");
}

#[test]
fn a_suspended_run_stands_still_and_then_goes_on() {
    let sandbox = farm();
    let name = name_uniquely(&sandbox);
    script(&sandbox, "farmer", "exec ./feeder");
    sandbox.compile("watching/feeder");
    let started = launch(&sandbox, &name, 2);
    let rate = |run: &Value| run["objects"][0]["per_second"]["puts"].as_f64().unwrap();
    await_run(&sandbox, &name, |run| rate(run) > 0.0 && run["running"] == 3);

    pcheck(&sandbox, &[&name, "--suspend"]).succeeds().prints(&format!("suspended {name}"));
    let stopped = || processes(&sandbox).iter().filter(|it| it.status("State") == "T").count();
    wait_until("all modules are stopped", || stopped() == 3);
    let still = await_run(&sandbox, &name, |run| rate(run) == 0.0);
    assert_eq!(still["state"], "suspended");
    assert_eq!(states(&still), "suspended suspended suspended");

    sandbox.write("enough", "");
    pcheck(&sandbox, &[&name, "--resume"]).succeeds();
    started.finish().succeeds().says("suspended on request").prints("all squares are right");
}

#[test]
fn killing_takes_one_run_unless_all_are_asked_for() {
    let sandbox = actors("actor pause", "actor stubborn ready pause");
    let name = name_uniquely(&sandbox);
    let mut started = Vec::from_iter((0..3).map(|_| launch(&sandbox, &name, 1)));
    started.iter().for_each(|it| await_lines(it, "ready", 1));
    pcheck(&sandbox, &[&name, "--kill"]).exits(1).says("several runs match");

    let last = started.pop().unwrap();
    let all = runs(&sandbox, &name);
    let id = all.iter().find(|run| run["pid"] == last.pid().as_raw()).unwrap()["id"].as_str();
    pcheck(&sandbox, &[id.unwrap(), "--kill"]).succeeds();
    assert_eq!(named(&sandbox, "ready pause").len(), 2);
    last.finish().exits(143).says("killed on request");

    pcheck(&sandbox, &[&name, "--suspend", "--all"]).succeeds();
    pcheck(&sandbox, &[&name, "--kill", "--all"]).succeeds();
    started.into_iter().for_each(|it| drop(it.finish().exits(143)));
    assert_nothing_left(&sandbox);
}

#[test]
fn a_killed_process_fails_its_run() {
    let sandbox = actors("actor exit-0", "actor get");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 2);
    await_run(&sandbox, &name, |run| states(run) == "exited blocked blocked");
    pcheck(&sandbox, &[&name, "--kill-process", "nobody"]).exits(1).says("no process \"nobody\"");
    pcheck(&sandbox, &[&name, "--kill-process", "master"]).exits(1).says("master is not running");
    pcheck(&sandbox, &[&name, "--kill-process", "worker1"]).succeeds();
    started.finish().exits(3).says("sng: worker1 (program actor) on").says("killed by SIGKILL");
    assert_nothing_left(&sandbox);
}

#[test]
fn a_stopped_launcher_is_listed_and_can_be_killed() {
    let sandbox = actors("actor pause", "actor pause");
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 1);
    let run = await_run(&sandbox, &name, |run| run["running"] == 2);
    let id = run["id"].as_str().unwrap();
    kill(started.pid(), Signal::SIGSTOP).unwrap();
    await_run(&sandbox, id, |run| run["state"] == "stopped");
    pcheck(&sandbox, &[&name, "--kill"]).exits(1).says("goes by its id alone").says(id);
    pcheck(&sandbox, &[id, "--suspend"]).exits(1).says("resume it first");
    pcheck(&sandbox, &[id, "--kill"]).succeeds();
    started.finish().exits(143);
}

#[test]
fn users_neither_obey_nor_believe_each_other() {
    if !nix::unistd::geteuid().is_root() {
        return skip("a second user takes root");
    }
    let sandbox = actors("actor ready await-go", "actor");
    fs::set_permissions(sandbox.dir(), Permissions::from_mode(0o755)).unwrap();
    run(sandbox.command("cp").args([SNG, "sng"])).succeeds();
    let (name, user) = (name_uniquely(&sandbox), fastrand::u32(50_000..60_000));
    let as_user = |args: &[&str]| {
        let mut command = sandbox.command(sandbox.path("sng"));
        command.args(args).uid(user).gid(user);
        command
    };
    let started = start(&mut as_user(&["prun", &name, "-n", "1"]));
    await_lines(&started, "ready", 1);
    assert!(runs(&sandbox, &name).is_empty());

    let address = |id| SocketAddr::from_abstract_name(format!("sng-run-{user}-{id}")).unwrap();
    let _impostor = UnixListener::bind_addr(&address("00000000")).unwrap();
    let listed = run(&mut as_user(&["pcheck", "--json"])).succeeds().stdout;
    let listed: Value = serde_json::from_str(&listed).unwrap();
    let [only] = &listed["runs"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert_eq!(only["application"], name);

    let mut stranger = UnixStream::connect_addr(&address(only["id"].as_str().unwrap())).unwrap();
    let mut answer = Vec::new();
    let _ = stranger.write_all(b"{\"control\":\"kill\"}\n");
    let _ = stranger.read_to_end(&mut answer);
    assert!(answer.is_empty());
    sandbox.write("go", "");
    started.finish().succeeds();
}

#[test]
fn the_reader_of_a_file_is_pending_until_all_its_writers_have_ended() {
    let sandbox = Sandbox::new();
    let one_lingers = "mkdir last 2>&- && until [ -e go ]; do sleep 0.02; done";
    script(&sandbox, "writer", &format!("{one_lingers}; echo line >>log"));
    script(&sandbox, "reader", "echo \"found $(wc -l <log)\"");
    sandbox.write(
        "app.csl",
        "configuration: a; m: reader; m: writer (type = slave) -> f: log -> m: reader;",
    );
    let name = name_uniquely(&sandbox);
    let started = launch(&sandbox, &name, 3);
    let seen = await_run(&sandbox, &name, |run| states(run).matches("exited").count() >= 2);
    assert!(states(&seen).starts_with("pending"), "{seen}");
    sandbox.write("go", "");
    started.finish().succeeds().prints("found 3\n");
    script(&sandbox, "writer", "exit 1");
    assert_eq!(run(&mut prun(&sandbox, 3)).exits(3).stdout, "");
}
