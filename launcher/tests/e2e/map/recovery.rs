//! Processes that die, and runs that are continued.

use nix::sys::signal::{Signal, kill};

use super::{await_file, await_printed, bash, begin, numbers, with_job};
use crate::recovery::journal::await_checkpoint;
use crate::running::fixture::{assert_nothing_left, await_nothing_left, processes};
use crate::support::wait_until;

#[test]
fn a_dead_worker_takes_its_command_along_and_repeats_only_that() {
    let sandbox = with_job(
        "echo $1 >>begun; if [ $1 = 60 ] && mkdir once 2>/dev/null; then
         head -c 1500000 /dev/zero; echo $PPID >pid; mv pid worker; sleep 600; fi; echo $1",
    );
    let started = begin(&sandbox, "seq 100 | map -j1 ./job");
    await_file(&sandbox, "worker");
    bash(&sandbox, "kill -9 $(cat worker)").succeeds();
    assert_eq!(started.finish().succeeds().says("1 recovery").stdout, numbers(1..=100));
    assert_eq!(sandbox.read("begun"), numbers((1..=60).chain(60..=100)));
    assert_nothing_left(&sandbox);
}

#[test]
fn an_item_that_keeps_killing_its_worker_fails_alone() {
    let sandbox = with_job(
        "case $1 in 60) kill -9 0;; 70) head -c 1500000 /dev/zero; kill -9 0;; esac; echo $1",
    );
    let finished = bash(&sandbox, "seq 100 | map -k -j2 ./job").exits(3).says("2 of 100 items");
    let printed = finished.says("item 60: 60 lost its worker 5 times").stdout;
    assert_eq!(printed, numbers((1..=100).filter(|it| ![60, 70].contains(it))));
}

#[test]
fn each_output_comes_once_whichever_module_dies_and_whenever() {
    let sandbox =
        with_job("case $1 in *50) sleep 0.3;; *00) yes $1 | head -200000;; esac; echo $1");
    let items = "seq 900; until [ -e go ]; do sleep 0.02; done";
    let started =
        begin(&sandbox, &format!("({items}) | map -j3 --joblog log ./job | uniq | sort -n"));
    await_file(&sandbox, "log");
    let logged = || sandbox.read("log").lines().count();
    for (round, name) in (1..=15).zip(["worker", "feeder", "worker", "collector"].iter().cycle()) {
        wait_until("more items are done", || logged() > 50 * round || !started.is_running());
        let mut modules = processes(&sandbox);
        modules.retain(|it| it.command.contains(&format!("map-module {name}")));
        // A command looks like its worker until it has started.
        let pids = Vec::from_iter(modules.iter().map(|it| it.pid.to_string()));
        modules.retain(|it| !pids.contains(&it.status("PPid")) && !it.status("PPid").is_empty());
        fastrand::choice(modules).inspect(|it| _ = kill(it.pid, Signal::SIGKILL));
    }
    sandbox.write("go", "");
    assert_eq!(started.finish().succeeds().says("recoveries").stdout, numbers(1..=900));
    assert_eq!(logged(), 901);
}

#[test]
fn a_journal_continues_after_any_kill_with_the_whole_output_log_and_status() {
    let sandbox = with_job(
        "echo $1 >>begun; case $1 in 20|40) hold go$1;; 5) exit 1;; esac; echo printed$1.",
    );
    sandbox.write("items", numbers(1..=50));
    let command = "map -j1 --journal journal --joblog log --failed failed ./job <items";
    for (held, signal) in [(20, Signal::SIGKILL), (40, Signal::SIGINT)] {
        let started = begin(&sandbox, command);
        await_printed(&started, held - 2);
        await_checkpoint(&sandbox.path("journal"), &format!("printed{}.", held - 1));
        kill(started.pid(), signal).unwrap();
        assert!(!started.finish().status.success());
        await_nothing_left(&sandbox);
        let records = || bash(&sandbox, "cat log failed*").stdout;
        let before = records();
        bash(&sandbox, &command.replace("<items", "<job")).exits(1).says("the items have changed");
        assert_eq!(records(), before);
        sandbox.write(&format!("go{held}"), "");
    }
    let output =
        String::from_iter((1..=50).filter(|&it| it != 5).map(|it| format!("printed{it}.\n")));
    for notice in ["resuming from", "is finished"] {
        let finished = bash(&sandbox, command).exits(3).says(notice).says("1 of 50 items failed");
        assert_eq!(finished.stdout, output);
        assert_eq!((sandbox.read("log").lines().count(), &*sandbox.read("failed")), (51, "5\n"));
    }
    assert_eq!(sandbox.read("begun"), numbers((1..=20).chain(20..=40).chain(40..=50)));
    bash(&sandbox, "map --journal journal echo <items").exits(1).says("have changed");
    sandbox.write("items", numbers(2..=50));
    bash(&sandbox, command).exits(1).says("the items have changed");
    assert_eq!((sandbox.read("log").lines().count(), &*sandbox.read("failed")), (51, "5\n"));
}
