//! Modules' output, and readers that are slow or gone.

use std::collections::HashMap;
use std::io::Read;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::fixture::*;
use crate::support::{run, wait_until};

/// Checks that each process's lines count up from 0, and returns how many each wrote.
pub fn count_lines<'a>(lines: impl Iterator<Item = &'a str>, stream: &str) -> Vec<usize> {
    let mut counts = HashMap::new();
    for line in lines {
        let pid = line.split(' ').nth(1).unwrap_or_default();
        let count = counts.entry(pid).or_insert(0);
        assert_eq!(line, format!("{stream} {pid} {count}"));
        *count += 1;
    }
    counts.into_values().collect()
}

#[test]
fn every_line_arrives_whole_once_and_in_order() {
    let sandbox = actors("actor half", "actor chatter");
    let slow_reader = "| dd bs=64 status=none";
    for reader in ["", slow_reader] {
        let line = format!("\"$0\" prun app -n 16 --factor 10000 {reader}");
        let finished = run(&mut shell(&sandbox, &line)).succeeds();
        let (numbered, others): (Vec<_>, Vec<_>) =
            finished.stdout.lines().partition(|line| line.starts_with("out"));
        assert_eq!(count_lines(numbered.into_iter(), "out"), [10_000; 16]);
        assert_eq!(count_lines(errors(&finished).lines(), "err"), [10_000; 16]);
        assert_eq!((others.len(), others[0]), (2, "half a line"));
    }
}

#[test]
fn a_crash_loses_no_output_not_even_half_a_line() {
    let sandbox = actors("actor chatter half raise-6", "actor get");
    let finished = run(prun(&sandbox, 2).args(["--factor", "10000"])).exits(3).says("SIGABRT");
    let numbered = finished.stdout.strip_suffix("half a line").unwrap();
    assert_eq!(count_lines(numbered.lines(), "out"), [10_000]);
}

#[test]
fn bytes_pass_from_input_to_output_unchanged() {
    let sandbox = actors("actor cat", "actor cat");
    let mut random = fastrand::Rng::with_seed(1);
    let mut bytes: Vec<u8> = (0..500_000).map(|_| random.u8(..)).collect();
    bytes.extend(vec![b'x'; 3 << 20]);
    sandbox.write("in", &bytes);
    run(&mut shell(&sandbox, "\"$0\" prun app <in >out")).succeeds();
    let out = std::fs::read(sandbox.path("out")).unwrap();
    assert!(out.strip_prefix(&bytes[..]).unwrap().starts_with(b"\n== (app) completed."));
}

#[test]
fn a_closed_reader_ends_the_run_quietly() {
    let sandbox = actors("actor get", "actor flood");
    let finished = run(&mut shell(&sandbox, "\"$0\" prun app -n 4 | head -1")).exits(141);
    assert_eq!((finished.stdout.trim(), &errors(&finished)[..]), ("1", ""));
    assert_nothing_left(&sandbox);
}

#[test]
fn output_that_cannot_be_written_fails_the_run() {
    let sandbox = actors("actor ready", "actor");
    let finished = run(&mut shell(&sandbox, "\"$0\" prun app >/dev/full")).exits(5);
    finished.says("cannot write the output: No space left");
}

#[test]
fn a_stuck_reader_costs_no_memory_and_does_not_block_an_interrupt() {
    let sandbox = actors("actor get", "actor flood");
    let mut command = prun(&sandbox, 4);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    std::io::copy(&mut (&mut stdout).take(200 << 20), &mut std::io::sink()).unwrap();
    let all_wait = || processes(&sandbox).iter().all(|process| process.status("State") == "S");
    wait_until("the workers wait for the reader", all_wait);
    for process in processes(&sandbox) {
        let peak_kib: usize = process.status("VmHWM").parse().unwrap();
        assert!(peak_kib < 48 << 10, "{process:?} has used {peak_kib} KiB");
    }
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    await_nothing_left(&sandbox);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
