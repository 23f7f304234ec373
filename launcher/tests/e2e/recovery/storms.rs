//! Hundreds of real kills at random instants, in a farm that does nothing but call.

use std::fs;

use nix::sys::signal::{Signal, kill};

use super::{farm, printed, prun, recoveries};
use crate::routes::Route;
use crate::running::fixture::{assert_nothing_left, processes};
use crate::support::{Finished, Sandbox, Started, run, start, wait_until};

struct Storm(Sandbox);

impl Storm {
    fn new() -> Self {
        let sandbox = farm("storm");
        let stopper = "m: stopper = storm (p1 = stopper) -> f: results;";
        sandbox.write("app.csl", sandbox.read("app.csl") + stopper);
        Self(sandbox)
    }

    fn prun(&self, route: Route, words: &str) -> std::process::Command {
        println!("{route:?} {words}");
        run(self.0.command("sh").args(["-c", "rm -rf go furthest* journal"])).succeeds();
        prun(&self.0, route, &format!("-n 3 --max-crashes 99 {words}"))
    }

    /// Lets it go on until the master and the workers have died so often, between them.
    fn rage(&self, route: Route, words: &str, deaths: usize) {
        let started = start(&mut self.prun(route, words));
        while_running(&started, "enough have died", || {
            let said = started.stderr();
            said.matches("; recovered").count() >= deaths && said.contains("sng: master on")
        });
        self.0.write("go", "");
        self.check(started.finish());
    }

    fn check(&self, finished: Finished) {
        let finished = finished.succeeds();
        let waves = (0..printed(&finished).lines().count() - 1).map(|wave| format!("{wave}\n"));
        assert_eq!(printed(&finished), String::from_iter(waves) + "correct\n");
        // A replacement would cover up a death of any other cause.
        let (said, kills) = (&finished.stderr, finished.stderr.matches("by SIGKILL").count());
        assert!(recoveries(&finished) == kills && !said.contains("cut off"), "{said}");
        assert_nothing_left(&self.0);
    }

    /// Kills every process, some waves after the journal has changed.
    fn cut_short(&self, started: Started) {
        let saved = || fs::metadata(self.0.path("journal/state")).and_then(|it| it.modified()).ok();
        let waves = || started.stdout().lines().count();
        while_running(&started, "it has begun", || started.stderr().contains("; recovered"));
        let before = saved();
        while_running(&started, "there is a new checkpoint", || saved() != before);
        let goal = waves() + fastrand::usize(..4);
        while_running(&started, "it has got further", || waves() >= goal);
        wait_until("no process is left", || {
            let mut left = processes(&self.0);
            fastrand::shuffle(&mut left);
            left.iter().for_each(|it| _ = kill(it.pid, Signal::SIGKILL));
            left.is_empty()
        });
        let killed = started.finish();
        assert!(!killed.stdout.contains("WRONG"), "{killed:?}");
    }
}

fn while_running(started: &Started, what: &str, mut condition: impl FnMut() -> bool) {
    wait_until(what, || {
        let is_running = fs::read_link(format!("/proc/{}/cwd", started.pid())).is_ok();
        assert!(is_running, "the run has ended:\n{}", started.stdout());
        condition()
    });
}

/// Lives that last some milliseconds.
fn pace(route: Route) -> &'static str {
    match route {
        Route::Shared => "WAVE=2000 LIFE=1000",
        Route::Batch => "WAVE=200 LIFE=50",
        Route::Tcp | Route::Socket => "WAVE=20 LIFE=10",
    }
}

#[test]
fn modules_that_replay_their_whole_lives_may_die_at_any_instant() {
    let storm = Storm::new();
    for route in Route::ALL {
        storm.rage(route, pace(route), 50);
    }
}

#[test]
fn so_may_stateless_workers_and_a_master_that_commits() {
    let storm = Storm::new();
    for route in Route::ALL {
        let deaths = if route == Route::Shared { 300 } else { 100 };
        storm.rage(route, &format!("{} --stateless COMMITS=1", pace(route)), deaths);
    }
}

#[test]
fn large_values_arrive_whole_and_once() {
    let storm = Storm::new();
    // The limit on files that keeps a run to sockets would cut its journals short.
    for route in [Route::Shared, Route::Tcp, Route::Batch] {
        for words in ["SIZE=20000", "SIZE=200000"] {
            for mode in ["", "--stateless"] {
                storm.rage(route, &format!("WAVE=10 LIFE=4 {words} {mode}"), 20);
            }
        }
    }
}

#[test]
fn a_run_with_a_journal_may_also_lose_every_process() {
    let storm = Storm::new();
    for (route, words) in [
        (Route::Shared, "WAVE=2000 LIFE=3000"),
        (Route::Shared, "WAVE=10 LIFE=20 SIZE=200000 COMMITS=1"),
        (Route::Tcp, "WAVE=50 LIFE=100 SIZE=20000"),
        (Route::Batch, "WAVE=500 LIFE=500 COMMITS=1"),
    ] {
        let mut command = storm.prun(route, &format!("--stateless --journal journal {words}"));
        (0..2).for_each(|_| storm.cut_short(start(&mut command)));
        storm.0.write("go", "");
        storm.check(run(&mut command).says("resuming"));
    }
}
