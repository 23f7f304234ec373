//! Each example builds with its Makefile, gets the right answer, and notices a wrong one.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::{fetch, installed, shell};
use crate::recovery::recoveries;
use crate::routes::Route;
use crate::running::fixture::named;
use crate::support::{Finished, Sandbox, start};

struct Example {
    sandbox: Sandbox,
    name: &'static str,
}

impl Example {
    fn build(name: &'static str) -> Self {
        let example = Self { sandbox: installed(), name };
        assert_eq!(example.shell("make").succeeds().stderr, "");
        example
    }

    fn shell(&self, line: &str) -> Finished {
        shell(&self.sandbox, &format!("cd kit/apps/{}; {line}", self.name))
    }

    fn run(&self, flags: &str) -> Finished {
        self.shell(&format!("sng prun {} {flags}", self.name))
    }

    fn always_prints(&self, flags: &str, answer: &str) {
        for (route, workers) in Route::ALL.into_iter().zip([7, 2, 1]) {
            let line = format!("{} {} -n {workers} {flags}", route.line(), self.name);
            self.shell(&line).succeeds().prints(answer);
        }
    }

    /// Builds a program again, with its calls of one function going through a C file of ours.
    fn wrap(&self, program: &str, function: &str, file: &str) {
        fetch(&self.sandbox, file);
        let cc = format!("sng cc -Wl,--wrap={function} ../../../{file}");
        self.shell(&format!("make -W {program}.c {program} CC='{cc}'")).succeeds();
    }

    /// One worker dies with a task in hand, however short the run is. Others are killed wherever
    /// they happen to be, every 100 ms. That ends after twenty, or on a busy machine the last
    /// worker could never finish its task.
    fn survives_kills(&self, worker: &str, flags: &str, answer: &str) {
        self.wrap(worker, "cnf_tsput", "dies_once.c");
        let mut command = self.sandbox.sng(&["prun", self.name, "--ft", "-n", "4"]);
        command.current_dir(self.sandbox.path("kit/apps").join(self.name));
        let started = start(command.args(["--max-crashes", "999"]).args(flags.split(' ')));
        let (ended, is_over) = mpsc::channel::<()>();
        let finished = thread::scope(|scope| {
            scope.spawn(move || {
                let (mut pause, mut kills) = (Duration::ZERO, 0);
                while kills < 20 && is_over.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let victim = fastrand::choice(named(&self.sandbox, &format!("/{worker}")));
                    let is_hit = victim.is_some_and(|it| kill(it.pid, Signal::SIGKILL).is_ok());
                    kills += usize::from(is_hit);
                    pause = Duration::from_millis(if is_hit { 100 } else { 10 });
                }
            });
            let _ended = ended;
            started.finish()
        });
        assert!(recoveries(&finished.succeeds().prints(answer)) > 0);
    }

    /// Plants a fault in one source.
    fn fails_after_replacing(&self, file: &str, right: &str, wrong: &str) {
        let path = format!("kit/apps/{}/{file}", self.name);
        let source = self.sandbox.read(&path);
        assert!(source.contains(right));
        self.sandbox.write(&path, source.replace(right, wrong));
        self.shell(&format!("make -W {file}")).succeeds();
        assert!(!self.run("").prints("WRONG").status.success());
    }
}

#[test]
fn queens() {
    let example = Example::build("queens");
    example.always_prints("--threshold 8", "8 queens: 92 solutions, correct");
    example.run("").succeeds().prints("12 queens: 14200 solutions, correct");
    example.survives_kills("worker", "--threshold 13 --batch", "73712 solutions, correct");
    example.fails_after_replacing("worker.c", "(right | queen) >> 1", "(right | queen) >> 2");
}

#[test]
fn matrix() {
    let example = Example::build("matrix");
    example.always_prints("--threshold 200 --factor 7", "200 x 200 in 29 tasks: correct");
    example.run("--threshold 3").succeeds().prints("3 x 3 in 1 tasks: correct");
    example.survives_kills("worker", "--threshold 700 --factor 10", "70 tasks: correct");
    example.fails_after_replacing("worker.c", "int k = 0", "int k = 1");
}

#[test]
fn albm() {
    let example = Example::build("albm");
    example.always_prints("--threshold master=150", "tasks: correct");
    // Waves of one row, so that the workers' speeds have no say in the number of tasks.
    example
        .run("-n 5 --threshold master=3 --factor 1")
        .succeeds()
        .prints("3 x 3 in 3 tasks: correct");
    example.survives_kills("worker", "--threshold master=400", "tasks: correct");
    example.fails_after_replacing("worker.c", "int k = 0", "int k = 2");
}

#[test]
fn mandelbrot() {
    let example = Example::build("mandelbrot");
    // The original's sum. Fused multiplication, as on Arm, rounds to another.
    let answer = if cfg!(target_arch = "x86_64") { "35771500 iterations" } else { "correct" };
    // One route limits the size of files.
    example.shell("ln -s /dev/null mandelbrot.ppm").succeeds();
    example.always_prints("", answer);
    example.shell("rm mandelbrot.ppm").succeeds();
    example.run("-n 4 --factor 100").succeeds().prints("in 4 tasks: correct");
    let scheduled = |name: &str| {
        example
            .shell(&format!("SCHEDULE={name} sng prun mandelbrot -n 2 --factor 50 --threshold 80"))
    };
    for (name, tasks) in [("fixed", 12), ("guided", 4), ("factoring", 6), ("trapezoid", 5)] {
        scheduled(name).succeeds().prints(&format!("in {tasks} tasks: correct"));
    }
    scheduled("auto").succeeds().prints("tasks: correct");
    scheduled("best").exits(3).says("\"best\" is not one of the schedules");
    example.survives_kills("frwrk", "--transport tcp --batch", answer);
    example.fails_after_replacing("frwrk.c", "column, row)", "row, column)");
}

#[test]
fn knapsack() {
    let example = Example::build("knapsack");
    example.always_prints("", "50 items: best value 18500, correct");
    example.survives_kills("worker", "--transport tcp", "best value 18500, correct");
    example.fails_after_replacing("worker.c", "offer(node.value)", "offer(2 * node.value)");
}

#[test]
fn mergesort() {
    let example = Example::build("mergesort");
    example.run("").succeeds().prints("50 numbers sorted: correct");
    example.shell("seq 20000 | shuf >numbers.txt").succeeds();
    for route in Route::ALL {
        example.shell(&format!("{} mergesort", route.line())).succeeds();
        example.shell("seq 20000 | cmp - sorted.out; rm sorted.out").succeeds();
    }
    example.fails_after_replacing("sort.c", "size_t i = 0", "size_t i = 1");
}

#[test]
fn jacobi() {
    let example = Example::build("jacobi");
    example.always_prints("--threshold 16 --factor 20", "16 x 16 in 42 rounds: correct");
    example.run("-n 3 --threshold 1").succeeds().prints("1 x 1 in 1 rounds: correct");
    example.survives_kills("worker", "--threshold 40", "rounds: correct");
    example.fails_after_replacing("worker.c", "]) / 4", "]) / 5");
}

#[test]
fn frames() {
    let example = Example::build("frames");
    example.always_prints("--threshold 1024", "1024 KiB: correct");
    example.survives_kills("worker", "--threshold 4096", "4096 KiB: correct");
    example.shell("sed -i s/16384/1/ frames.csl").succeeds();
    example.fails_after_replacing("worker.c", "int i = 0", "int i = 1");
}

#[test]
fn sharing() {
    let example = Example::build("sharing");
    example.always_prints("--threshold 11 --factor 50", "11 queens: 2680 solutions, correct");
    example.run("-n 3 --factor 0 --threshold 10").succeeds().prints(" 0 splits").prints("correct");
    // One of these workers has no part of its own, and the others go on only once one is idle.
    example.wrap("worker", "sng_waiters", "awaits_idle.c");
    let shared = example.run("-n 14 --factor 500").succeeds().prints("73712 solutions, correct");
    assert!(!shared.prints(" splits").stdout.contains(" 0 splits"));
    example.survives_kills("worker", "--threshold 13 --factor 2000", "73712 solutions, correct");
    example.fails_after_replacing("worker.c", "(right | queen) >> 1", "(right | queen) >> 2");
}
