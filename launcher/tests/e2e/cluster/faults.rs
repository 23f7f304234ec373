//! Runs on several hosts that are killed, interrupted, cut off or suspended.

use std::time::{Duration, Instant};

use super::lab::{IMPATIENT, Lab};
use crate::running::fixture::{actors, await_lines, errors, script};
use crate::running::output::count_lines;
use crate::support::{Started, wait_until};

/// Each worker runs under a script, ignores SIGTERM, and has a grandchild in another session.
pub fn stubborn(options: &[&str]) -> Option<Lab> {
    let lab = Lab::up(2, options, actors("actor get", "wrapper"))?;
    script(&lab.bench, "wrapper", "trap '' TERM; ./actor stubborn escape spin; exit");
    lab.deliver();
    lab.nodes().for_each(|node| lab.copy("actor", &node, "."));
    Some(lab)
}

pub fn under_way(lab: &Lab, line: &str) -> Started {
    let started = lab.start(line);
    await_lines(&started, "escaped", 2);
    started
}

#[test]
fn killing_prun_or_one_remote_process_leaves_nothing_on_any_host() {
    let Some(lab) = stubborn(&[]) else { return };
    let started = under_way(&lab, "sng prun app");
    lab.signal("console", "sng prun", "KILL");
    started.finish().exits(137);
    lab.await_nothing_left();
    for (index, cause) in [(0, "its guard process was killed"), (1, "it was killed by SIGKILL")] {
        let started = under_way(&lab, "sng prun app");
        lab.root("node2", &format!("kill -KILL {}", lab.find("node2", "sng agent")[index]));
        started.finish().exits(5).says(&format!("lost the host node2: the agent stopped: {cause}"));
        lab.await_nothing_left();
    }
}

#[test]
fn interrupts_end_a_run_on_every_host_however_many_come() {
    let Some(lab) = stubborn(&[]) else { return };
    for presses in [1, 2, 5] {
        let started = under_way(&lab, "sng prun app");
        let prun = lab.find("console", "sng prun")[0];
        lab.root("console", &format!("kill -INT {prun} || true; sleep 0.01;").repeat(presses));
        started.finish().exits(130).says("stopping on SIGINT");
        assert!(lab.nodes().all(|node| lab.find(&node, "actor stubborn").is_empty()));
        lab.await_nothing_left();
    }
}

#[test]
fn a_start_that_waits_for_a_silent_host_can_be_interrupted_or_killed() {
    let Some(lab) = Lab::up(2, &[], actors("actor ready", "actor ready")) else { return };
    lab.drop_packets("node2", "");
    for (signal, status) in [("INT", 130), ("KILL", 137)] {
        let started = lab.start("sng prun app --host-timeout 1000");
        wait_until("node1 has its agent", || !lab.find("node1", "sng agent").is_empty());
        lab.signal("console", "sng prun", signal);
        assert_eq!(started.finish().exits(status).stdout, "");
        lab.await_nothing_left();
    }
}

#[test]
fn a_host_that_goes_silent_ends_the_run_and_its_own_processes() {
    let Some(lab) = stubborn(&[]) else { return };
    // In the last, the host has the master and the space.
    let cases = [(IMPATIENT, 6), ("", 12), ("--batch", 12), ("--remote-master -n 2", 12)];
    let runs = cases.map(|(flags, _)| under_way(&lab, &format!("sng prun app {flags}")));
    lab.drop_packets("node1", "");
    lab.drop_packets("console", "ip saddr 10.77.0.1");
    lab.run("sng pcheck").succeeds();
    for (started, (_, seconds)) in runs.into_iter().zip(cases) {
        started.finish().exits(5).says(&format!("lost the host node1: no answer for {seconds} s"));
    }
    lab.await_nothing_left();
}

#[test]
fn a_frozen_host_that_comes_back_after_its_loss_ends_its_processes() {
    let Some(lab) = stubborn(&[]) else { return };
    let started = under_way(&lab, &format!("sng prun app {IMPATIENT}"));
    let frozen = Vec::from_iter(lab.processes("node2").iter().map(|it| it.0.to_string())).join(" ");
    lab.root("node2", &format!("kill -STOP {frozen}"));
    started.finish().exits(5).says("lost the host node2: no answer for 6 s");
    assert!(!lab.find("node2", "actor stubborn").is_empty());
    lab.root("node2", &format!("kill -CONT {frozen} || true"));
    lab.await_nothing_left();
}

#[test]
fn neither_a_suspended_run_nor_a_busy_one_is_taken_for_lost() {
    let Some(lab) = Lab::up(1, &[], actors("actor", "actor ready compute-end")) else { return };
    let runs = [(); 2].map(|()| {
        let started = lab.start(&format!("sng prun app {IMPATIENT}"));
        await_lines(&started, "ready", 1);
        started
    });
    let stopped = || lab.root("node1", "pgrep --count --runstates T actor || true");
    lab.signal("console", "sng prun", "TSTP");
    wait_until("one worker is stopped", || stopped() == "1\n");
    let since = Instant::now();
    wait_until("the timeout has passed", || since.elapsed() > Duration::from_secs(9));
    lab.signal("console", "sng prun", "CONT");
    lab.write("node1", "end", "");
    runs.into_iter().for_each(|started| drop(started.finish().succeeds()));
}

#[test]
fn pcheck_sees_suspends_and_kills_on_every_host() {
    let Some(lab) = Lab::up(2, &[], actors("actor get", "actor get")) else { return };
    let pcheck = |flags: &str| lab.run(&format!("sng pcheck app {flags}"));
    let all_wait = || {
        let started = lab.start("sng prun app");
        wait_until("all wait", || pcheck("").stdout.contains("master, worker, worker1"));
        started
    };
    let started = all_wait();
    for (flag, stopped) in [("--suspend", "3\n"), ("--resume", "0\n"), ("--suspend", "3\n")] {
        pcheck(flag).succeeds();
        let count = || lab.root("console", "pgrep --count --runstates T actor || true");
        wait_until("all hosts have obeyed", || count() == stopped);
    }
    pcheck("--kill").succeeds();
    started.finish().exits(143);
    let started = all_wait();
    pcheck("--kill-process worker1").succeeds();
    started.finish().exits(3).says("on node2 was killed by SIGKILL");
    lab.await_nothing_left();
}

/// `prun` starts 16 workers, on node1 and node2.
pub fn check_output(lab: &Lab, prun: &str) {
    lab.cast("actor half", "actor chatter");
    let finished = lab.run(&format!("{prun} --factor 10000 | dd bs=256 status=none")).succeeds();
    let numbered = finished.stdout.lines().filter(|line| line.starts_with("out"));
    assert_eq!(count_lines(numbered, "out"), [10_000; 16]);
    assert_eq!(count_lines(errors(&finished).lines(), "err"), [10_000; 16]);

    lab.cast("actor chatter half raise-6", "actor get");
    let finished = lab.run(&format!("{prun} --factor 10000 --remote-master")).exits(3);
    let stdout = finished.says("on node1 was killed by SIGABRT").stdout;
    assert_eq!(count_lines(stdout.strip_suffix("half a line").unwrap().lines(), "out"), [10_000]);

    lab.cast("actor get", "actor flood");
    assert_eq!(lab.run(&format!("{prun} | head -1")).exits(141).stdout.trim(), "1");
    lab.await_nothing_left();
}

#[test]
fn every_line_from_every_host_arrives_whatever_the_reader_does() {
    let Some(lab) = Lab::up(2, &[], actors("actor", "actor")) else { return };
    check_output(&lab, "sng prun app -n 16");
}

/// Slurm drops what is on its way when a step ends, if any input is unread. This login always does.
#[test]
fn the_last_output_arrives_through_a_login_that_drops_what_it_holds_at_its_end() {
    let Some(lab) = Lab::up(1, &[], actors("actor", "actor chatter")) else { return };
    let login = "mkfifo held; while sleep 0.1; do dd bs=64k count=1 status=none; done <held &
                 ssh \"$@\" >held; kill $!";
    script(&lab.bench, "login", login);
    lab.deliver();
    let finished = lab.run("SNG_SSH=./login sng prun app --factor 1000").succeeds();
    assert_eq!(count_lines(errors(&finished).lines(), "err"), [1000]);
    lab.await_nothing_left();
}
