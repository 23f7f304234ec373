//! File objects end up as in an undisturbed run, whoever dies and whenever.

use std::fs;
use std::process::Command;

use nix::sys::signal::{Signal, kill};

use super::{prun, recoveries};
use crate::routes::Route;
use crate::running::fixture::{processes, shell};
use crate::support::{Finished, Sandbox, run, start, wait_until};

const CSL: &str = "configuration: app;
    m: master = scribes (p1 = master) -> f: tasks (type = ts)
    -> m: worker = scribes (type = slave) -> f: results (type = ts) -> m: master;
    f: input -> m: worker -> f: log, table;
    m: master -> f: report, stamp, latest;";

/// A line for each, in a cell of eight bytes.
pub fn cells(numbers: impl Iterator<Item = usize>) -> String {
    numbers.map(|number| format!("{number:7}\n")).collect()
}

/// Starts the command, and kills all its processes once it is due. False if it has ended before.
fn kill_when(sandbox: &Sandbox, command: &mut Command, is_due: impl Fn() -> bool) -> bool {
    let started = start(command);
    wait_until("the run has got that far", || is_due() || processes(sandbox).is_empty());
    wait_until("no process is left", || {
        let left = processes(sandbox);
        left.iter().for_each(|it| _ = kill(it.pid, Signal::SIGKILL));
        left.is_empty()
    });
    let finished = started.finish();
    // It may have seen one of the others die first.
    assert!(is_due() || finished.status.code().is_none_or(|it| it == 0), "{finished:?}");
    !finished.status.success()
}

/// Kills the run each time that `progress` has grown by about `step`, up to `end` bytes, and then
/// lets it finish.
pub fn kill_and_resume(
    sandbox: &Sandbox,
    mut command: Command,
    (progress, step, end): (&str, u64, u64),
) -> Finished {
    let (size, mut goal) = (|| fs::metadata(sandbox.path(progress)).map_or(0, |it| it.len()), 0);
    while goal < end && kill_when(sandbox, &mut command, || size() >= goal) {
        goal += 1 + fastrand::u64(..2 * step);
    }
    run(&mut command)
}

struct Scribes {
    sandbox: Sandbox,
    count: usize,
}

impl Scribes {
    fn new(count: usize) -> Self {
        let sandbox = Sandbox::new();
        sandbox.compile("recovery/scribes");
        sandbox.write("app.csl", CSL);
        sandbox.write("input", cells((0..count).map(|task| 3 * task + 1)));
        Self { sandbox, count }
    }

    /// Puts the files as they are before a run.
    fn prun(&self, route: Route, words: &str) -> Command {
        println!("{route:?} {words}");
        let _ = fs::remove_file(self.sandbox.path("stamp"));
        let _ = fs::remove_dir_all(self.sandbox.path("journal"));
        self.sandbox.write("log", "old\n");
        self.sandbox.write("report", "old\n".repeat(9999));
        self.sandbox.write("table", cells(0..self.count));
        prun(&self.sandbox, route, &format!("COUNT={} {words}", self.count))
    }

    #[track_caller]
    fn check(&self, finished: Finished) -> usize {
        let (finished, count) = (finished.succeeds(), self.count);
        let expect = |name, text: String| {
            assert_eq!(self.sandbox.read(name), text, "{name}\n{}", finished.stderr);
        };
        let sums = (1..=count).map(|tasks| format!("{}\n", tasks * (3 * tasks - 1) / 2));
        expect("report", format!("{count:7}\n{}end\n", String::from_iter(sums)));
        expect("table", cells((0..count).map(|task| 4 * task + 1)));
        expect("stamp", format!("{count} tasks\n"));
        match (count - 2) / 16 * 16 + 1 {
            1 => expect("latest", "the first of them is 1\n".into()),
            task => expect("latest", format!("{task}\n")),
        }
        let log = self.sandbox.read("log");
        let mut lines = Vec::from_iter(log.strip_prefix("old\n").unwrap().lines());
        lines.sort_by_key(|line| (line.len(), *line));
        assert_eq!(lines, Vec::from_iter((0..count).map(|task| format!("task {task}"))));
        recoveries(&finished)
    }

    fn survives(&self, route: Route, words: &str) -> usize {
        self.check(run(&mut self.prun(route, words)))
    }
}

#[test]
fn a_module_that_uses_files_may_die_in_any_gap_between_its_calls() {
    let (scribes, mut routes) = (Scribes::new(3), Route::ALL.into_iter().cycle());
    for words in ["VICTIM=worker", "VICTIM=worker REOPEN=1 --stateless", "VICTIM=master"] {
        let dies_in = |gap: &usize| {
            scribes.survives(routes.next().unwrap(), &format!("-n 1 GAP={gap} {words}")) == 1
        };
        assert!((0..).take_while(dies_in).count() >= 20, "{words}");
    }
}

#[test]
fn modules_that_share_files_may_die_at_any_instant() {
    let scribes = Scribes::new(90);
    let ways = ["REOPEN=1", "SNG_IO=epoll", "REOPEN=1 --stateless", "--stateless"];
    for (route, words) in Route::ALL.into_iter().cycle().zip(ways.iter().chain(ways.iter().rev())) {
        let words = format!("-n 3 --max-crashes 99 FUSE=5 {words}");
        assert!(scribes.survives(route, &words) >= 4);
    }
}

#[test]
fn a_module_may_die_in_transfers_that_are_larger_than_its_buffers() {
    let sandbox = Sandbox::new();
    sandbox.compile("recovery/copier");
    sandbox.write("app.csl", "configuration: app; f: input -> m: copier -> f: copy, end;");
    let input = cells(0..800_000);
    sandbox.write("input", &input);
    let finished = run(&mut prun(&sandbox, Route::Tcp, "--max-crashes 99 FUSE=2")).succeeds();
    assert!(recoveries(&finished) >= 4);
    assert!(sandbox.read("copy") == input && sandbox.read("end") == input);
}

#[test]
fn a_run_that_is_killed_in_any_gap_is_resumed_to_the_same_files() {
    let scribes = Scribes::new(2);
    for victim in ["master", "worker"] {
        let stops_in = |gap: &usize| {
            let words =
                format!("-n 1 --journal journal REOPEN=1 STALL=1 VICTIM={victim} GAP={gap}");
            let mut command = scribes.prun(Route::Shared, &words);
            let stalled = scribes.sandbox.path("stalled");
            let has_stopped = kill_when(&scribes.sandbox, &mut command, || stalled.exists());
            let _ = fs::remove_file(stalled);
            scribes.check(run(command.env_remove("GAP")));
            has_stopped
        };
        assert!((0..).take_while(stops_in).count() >= 15, "{victim}");
    }
}

#[test]
fn a_run_that_is_killed_again_and_again_leaves_the_same_files() {
    let scribes = Scribes::new(60);
    for (route, words) in [(Route::Shared, "REOPEN=1 --stateless"), (Route::Tcp, "REOPEN=0")] {
        let command = scribes.prun(route, &format!("-n 3 --journal journal {words}"));
        scribes.check(kill_and_resume(&scribes.sandbox, command, ("log", 30, 400)));
    }
}

#[test]
fn modules_may_die_at_any_instant_while_others_wait_for_the_journals_disk() {
    let scribes = Scribes::new(40);
    let words = "-n 3 --journal journal --max-crashes 99 FUSE=3 REOPEN=1";
    assert!(scribes.survives(Route::Shared, words) >= 4);
}

#[test]
fn a_run_is_not_resumed_if_its_output_has_been_cut_or_removed() {
    let scribes = Scribes::new(9);
    let words = "-n 1 --journal journal --max-crashes 1 REOPEN=1 EXIT_AT=5";
    let mut command = scribes.prun(Route::Shared, words);
    run(&mut command).exits(3);
    let log = scribes.sandbox.read("log");
    command.env_remove("EXIT_AT");
    scribes.sandbox.write("log", "old\n");
    assert!(!run(&mut command).says("/log: it has 4 bytes, and the journal").status.success());
    fs::remove_file(scribes.sandbox.path("log")).unwrap();
    assert!(!run(&mut command).says("/log: it is missing").status.success());
    scribes.sandbox.write("log", log + "task 99\n");
    scribes.check(run(&mut command));
}

#[test]
fn a_worker_that_exits_with_a_failure_leaves_its_output_to_its_replacement() {
    assert_eq!(Scribes::new(5).survives(Route::Shared, "-n 1 EXIT_AT=3"), 1);
}

#[test]
fn a_replacement_that_ends_without_flushing_has_still_lost_output() {
    let scribes = Scribes::new(3);
    for words in ["-n 1 VANISH=1 EXIT_AT=2", "-n 1 VANISH=1 --journal journal"] {
        let mut command = scribes.prun(Route::Shared, words);
        for _ in 0..1 + usize::from(words.contains("journal")) {
            run(&mut command).exits(5).says("ended without flushing its output to");
        }
    }
}

#[test]
fn a_write_that_fails_leaves_a_journal_that_resumes() {
    let scribes = Scribes::new(9);
    let mut command = scribes.prun(Route::Shared, "-n 2 --journal journal REOPEN=1");
    // The limit comes in the middle of a line.
    let (filler, limit) = ("x".repeat((1 << 20) - 31), "prlimit --fsize=1048576");
    scribes.sandbox.write("log", &filler);
    let line = format!("COUNT=9 REOPEN=1 {limit} \"$0\" prun app --ft -n 2 --journal journal");
    let full = run(&mut shell(&scribes.sandbox, &line)).says("/log: File too large");
    assert!(!full.status.success());
    let finished = run(&mut command);
    scribes.sandbox.write("log", scribes.sandbox.read("log").replace(&filler, "old\n"));
    scribes.check(finished);
}

#[test]
fn what_cannot_be_repeated_fails_the_run_when_its_module_dies() {
    let scribes = Scribes::new(3);
    run(&mut scribes.prun(Route::Shared, "-n 1 THREAD_AT=0"))
        .exits(3)
        .says("has written to a file from two threads with no flush in between");

    let mut command = scribes.prun(Route::Shared, "-n 1 VICTIM=worker GAP=1");
    let log = scribes.sandbox.path("log");
    fs::remove_file(&log).unwrap();
    run(scribes.sandbox.command("mkfifo").arg(&log)).succeeds();
    let _reader = fs::File::options().read(true).write(true).open(log).unwrap();
    run(&mut command).exits(3).says("/log, which is a FIFO or a terminal");
}
