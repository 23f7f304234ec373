//! Signals that go to `prun`, or to every process of a run.

use nix::sys::signal::{Signal, kill};

use super::fixture::*;
use crate::support::{Finished, Sandbox, start};

pub fn count(finished: &Finished, line: &str) -> usize {
    finished.stdout.lines().filter(|&it| it == line).count()
}

/// The youngest first, as Slurm does it.
fn signal_all(sandbox: &Sandbox, signal: Signal) {
    let is_ours = |it: &Process| it.command.contains("sng") || it.command.contains("actor");
    let mut all = Vec::from_iter(processes(sandbox).into_iter().filter(is_ours));
    all.sort_by_key(|it| std::cmp::Reverse(it.pid));
    all.into_iter().for_each(|it| _ = kill(it.pid, signal));
}

#[test]
fn a_warning_reaches_each_handler_once_and_ends_nothing() {
    let sandbox = actors("actor ready await-go put", "wrapper");
    script(&sandbox, "wrapper", "./actor heed ready await-go put && echo done");
    let started = start(&mut prun(&sandbox, 2));
    await_lines(&started, "ready", 3);
    signal_all(&sandbox, Signal::SIGUSR1);
    signal_all(&sandbox, Signal::SIGXCPU);
    // Whatever the launcher made of those comes before this.
    for (times, signal) in [(2, Signal::SIGUSR2), (4, Signal::SIGUSR2)] {
        kill(started.pid(), signal).unwrap();
        await_lines(&started, "USR2", times);
    }
    sandbox.write("go", "");
    let finished = started.finish().succeeds();
    assert_eq!(["USR1", "XCPU", "USR2", "done"].map(|it| count(&finished, it)), [2, 2, 4, 2]);
    assert_eq!(errors(&finished), "");
}

#[test]
fn a_script_can_trap_a_warning_and_its_commands_are_spared() {
    let sandbox = actors("trapper", "actor");
    script(&sandbox, "trapper", "trap 'echo trapped' USR1; ./actor ready await-go & wait; wait $!");
    let started = start(&mut prun(&sandbox, 1));
    await_lines(&started, "ready", 1);
    kill(started.pid(), Signal::SIGUSR1).unwrap();
    await_lines(&started, "trapped", 1);
    sandbox.write("go", "");
    assert_eq!(count(&started.finish().succeeds(), "trapped"), 1);
}

#[test]
fn sigterm_to_every_process_leaves_the_modules_their_grace_period() {
    let sandbox = actors("actor ready pause", "actor save");
    let started = start(&mut prun(&sandbox, 2));
    await_lines(&started, "ready", 3);
    signal_all(&sandbox, Signal::SIGTERM);
    let finished = started.finish().exits(143);
    assert_eq!(finished.stdout.matches("saved").count(), 2, "{finished:?}");
    assert_eq!(errors(&finished), "sng: stopping on SIGTERM\n");
    assert_nothing_left(&sandbox);
}

#[test]
fn sigterm_to_an_agent_alone_fails_the_run_after_the_grace_period() {
    let sandbox = actors("actor ready pause", "actor save");
    let started = start(&mut prun(&sandbox, 1));
    await_lines(&started, "ready", 2);
    named(&sandbox, "sng agent").iter().for_each(|it| kill(it.pid, Signal::SIGTERM).unwrap());
    started.finish().exits(5).says("it received SIGTERM").prints("saved after 1 SIGTERM");
    assert_nothing_left(&sandbox);
}
