//! Runs under limits and restrictions, and what a run exposes.

use std::fs;

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{Signal, kill};

use super::fixture::*;
use crate::routes::Route;
use crate::support::{SNG, run, skip, start, wait_until};

#[test]
fn a_low_soft_limit_on_open_files_is_raised_but_not_for_the_modules() {
    let sandbox = farm();
    let line = "ulimit -Sn 128; exec \"$0\" prun app -n 300";
    run(&mut shell(&sandbox, line)).succeeds().prints("P=300").prints(SUM);
    sandbox.compile("running/surroundings");
    cast(&sandbox, "surroundings", "surroundings");
    let finished = run(&mut shell(&sandbox, line)).succeeds();
    let alone = run(&mut shell(&sandbox, "ulimit -Sn 128; ./surroundings | tail -1")).stdout;
    assert!(alone.ends_with("of [128]\n"), "{alone}");
    assert_eq!(finished.stdout.matches(&alone).count(), 301);
}

#[test]
fn a_daemon_short_of_descriptors_rests_and_keeps_serving() {
    let sandbox = actors(
        "actor put ready await-more put ready await-end",
        "actor await-go ready put await-end",
    );
    for io in ["auto", "epoll"] {
        let started = start(prun(&sandbox, 4).env("SNG_IO", io));
        await_lines(&started, "ready", 1);
        let daemon = tsh(&sandbox);
        let limit = |soft: u64| {
            let flags = [format!("--pid={}", daemon.pid), format!("--nofile={soft}:")];
            run(sandbox.command("prlimit").args(flags)).succeeds();
        };
        limit(3);
        sandbox.write("go", "");
        await_lines(&started, "ready", 5);
        sandbox.write("more", "");
        await_lines(&started, "ready", 6);
        wait_until("the daemon rests", || daemon.status("State") == "S");
        limit(100);
        sandbox.write("end", "");
        started.finish().succeeds();
        for gate in ["go", "more", "end"] {
            fs::remove_file(sandbox.path(gate)).unwrap();
        }
    }
}

#[test]
fn a_low_hard_limit_is_refused_with_a_number_that_is_enough() {
    let sandbox = farm();
    let under = |limit: &str| {
        run(&mut shell(&sandbox, &format!("ulimit -n {limit}; exec \"$0\" prun app -n 300")))
    };
    let refused = under("128").exits(4).says("the hard limit is 128");
    let needed = refused.stderr.split_once("needs ").unwrap().1.split(' ').next().unwrap();
    under(needed).succeeds().prints(SUM);
}

#[test]
fn a_thousand_workers_get_the_right_answer() {
    if getrlimit(Resource::RLIMIT_NOFILE).unwrap().1 < 4096 {
        return skip("the hard limit on open files is below 4096");
    }
    let sandbox = farm();
    let finished = run(prun(&sandbox, 1024).args(["--factor", "3000"])).succeeds();
    finished.prints("P=1024 threshold=1 sum=9004500500\n");
    assert_nothing_left(&sandbox);
}

#[test]
fn a_refused_io_uring_gives_the_same_answer_and_one_line() {
    let sandbox = farm();
    sandbox.compile("running/refuse_uring");
    for errno in [Errno::EPERM, Errno::ENOSYS, Errno::ENOMEM] {
        let refusing = || {
            let mut command = sandbox.command(sandbox.path("refuse_uring"));
            command.args([&(errno as i32).to_string(), SNG, "prun", "app"]);
            command
        };
        let cause = &std::io::Error::from(errno).to_string();
        let finished = run(&mut refusing()).succeeds().prints(SUM).says("using epoll").says(cause);
        assert_eq!(finished.stderr.lines().count(), 1, "{}", finished.stderr);
        assert_eq!(run(refusing().env("SNG_IO", "epoll")).succeeds().prints(SUM).stderr, "");
        run(refusing().env("SNG_IO", "uring")).exits(4).says("could not start").says(cause);
    }
}

/// Whether rings count against the limit depends on the kernel, so either driver may serve.
#[test]
fn a_low_limit_on_locked_memory_gives_the_same_answer() {
    let sandbox = farm();
    // Root is exempt from the limit for as long as it holds this capability.
    let is_root = nix::unistd::geteuid().is_root();
    let unprivileged = if is_root { "setpriv --bounding-set=-ipc_lock" } else { "" };
    for kib in [64, 0] {
        let line = format!("ulimit -l {kib}; exec {unprivileged} \"$0\" prun app");
        let said = run(&mut shell(&sandbox, &line)).succeeds().prints(SUM).stderr;
        assert!(said.is_empty() || said.lines().count() == 1 && said.contains("epoll"), "{said}");
    }
}

#[test]
fn the_memory_limit_reaches_the_daemon() {
    let sandbox = actors("actor send", "actor");
    run(prun(&sandbox, 1).args(["--memory", "512K"])).prints("put returned -106");
}

#[test]
fn a_module_with_another_secret_is_turned_away() {
    let sandbox = actors("actor", "stranger");
    let forge = format!("s/\"secret\":\"[0-9a-f]*/\"secret\":\"{}/", "0".repeat(64));
    let body = format!("SNG_TICKET=$(echo \"$SNG_TICKET\" | sed '{forge}') exec ./actor put get");
    script(&sandbox, "stranger", &body);
    for route in Route::ALL {
        run(route.prun(&sandbox).args(["-n", "1"])).prints("get returned -107");
    }
}

/// The local addresses of a process's Internet sockets, as the kernel prints them.
fn internet_addresses(process: &Process) -> Vec<String> {
    let descriptors = process.descriptors();
    let tables = ["tcp", "tcp6", "udp", "udp6"].map(|name| format!("/proc/net/{name}"));
    let tables = tables.map(|path| fs::read_to_string(path).unwrap_or_default()).concat();
    let rows = tables.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let own = rows.filter(|row| descriptors.contains(&format!("socket:[{}]", row[9])));
    own.map(|row| row[1].split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn a_run_shows_neither_an_outside_address_nor_its_secret() {
    let sandbox = actors("teller", "actor put ready pause");
    script(&sandbox, "teller", "printf %s \"$SNG_TICKET\" >ticket; exec ./actor put ready pause");
    let loopback = format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1]));
    for route in Route::ALL {
        let started = start(route.prun(&sandbox).args(["-n", "1"]));
        await_lines(&started, "ready", 2);
        let ticket: serde_json::Value = serde_json::from_str(&sandbox.read("ticket")).unwrap();
        let secret = ticket["secret"].as_str().unwrap();
        let processes = processes(&sandbox);
        assert!(processes.iter().all(|process| !process.command.contains(secret)));
        let addresses: Vec<_> = processes.iter().flat_map(internet_addresses).collect();
        assert!(addresses.iter().all(|address| *address == loopback), "{addresses:?}");
        assert_eq!(addresses.is_empty(), matches!(route, Route::Shared | Route::Socket));
        assert!(named(&sandbox, "fah --managed").is_empty(), "the run has no file");
        kill(tsh(&sandbox).pid, Signal::SIGKILL).unwrap();
        let finished = started.finish().exits(5);
        assert!(!(finished.stdout + &finished.stderr).contains(secret));
    }
}
