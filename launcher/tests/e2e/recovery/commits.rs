//! `sng_restore` and `sng_commit`. Python's test is in `.ci/check-packages`.

use std::process::Command;

use super::files::{cells, kill_and_resume};
use super::{prun, recoveries};
use crate::routes::Route;
use crate::support::{Finished, Sandbox, has, repository, run};

const CSL: &str = "configuration: app;
    m: master = rounds (p1 = master) -> f: tasks (type = ts)
    -> m: worker = rounds (p1 = worker) -> f: results (type = ts), news (type = pipe) -> m: master;
    f: input -> m: worker -> f: report, latest;";

/// Less the closing line.
fn printed(finished: &Finished) -> &str {
    finished.stdout.split("== (app) completed").next().unwrap()
}

struct Rounds {
    sandbox: Sandbox,
    count: usize,
}

impl Rounds {
    fn new(count: usize) -> Self {
        let sandbox = Sandbox::new();
        sandbox.compile("recovery/rounds");
        sandbox.write("app.csl", CSL);
        sandbox.write("input", cells(0..=count));
        Self { sandbox, count }
    }

    fn prun(&self, route: Route, words: &str) -> Command {
        println!("{route:?} {words}");
        self.sandbox.write("trace", "");
        prun(&self.sandbox, route, &format!("COUNT={} {words}", self.count))
    }

    fn check_files(&self) {
        let sums = (1..=self.count).map(|round| format!("{}\n", round * (round + 1) / 2));
        assert_eq!(self.sandbox.read("report"), format!("from 0\n{}", String::from_iter(sums)));
        assert_eq!(self.sandbox.read("latest"), format!("{}\n", self.count - 1));
    }

    fn totals(&self) -> impl Iterator<Item = String> {
        (1..=self.count).map(|round| format!("{} ", round * (round + 1) * (round + 2) / 6))
    }

    /// Returns the number of deaths, none of which has cost more than a round.
    #[track_caller]
    fn check(&self, finished: Finished) -> usize {
        let finished = finished.succeeds();
        assert_eq!(printed(&finished), String::from_iter(self.totals()) + "done\n");
        self.check_files();
        let (rounds, deaths) = (self.sandbox.read("trace").len(), recoveries(&finished));
        assert!(rounds <= 2 * self.count + deaths, "{rounds} rounds after {deaths} deaths");
        deaths
    }
}

#[test]
fn a_module_that_commits_may_die_in_any_gap_and_repeats_one_round() {
    let (rounds, mut routes) = (Rounds::new(3), Route::ALL.into_iter().cycle());
    for victim in ["master", "worker"] {
        let dies_in = |gap: &usize| {
            let words = format!("VICTIM={victim} GAP={gap}");
            rounds.check(run(&mut rounds.prun(routes.next().unwrap(), &words))) == 1
        };
        assert!((0..).take_while(dies_in).count() >= 9, "{victim}");
    }
}

#[test]
fn modules_that_commit_may_die_at_any_instant() {
    let rounds = Rounds::new(80);
    for route in Route::ALL {
        assert!(rounds.check(run(&mut rounds.prun(route, "--max-crashes 99 FUSE=2"))) >= 4);
    }
}

#[test]
fn a_run_that_is_killed_goes_on_from_its_commits() {
    let rounds = Rounds::new(40);
    let command = rounds.prun(Route::Shared, "--journal journal");
    let finished = kill_and_resume(&rounds.sandbox, command, ("report", 12, 120)).succeeds();
    assert_eq!(printed(&finished), String::from_iter(rounds.totals()) + "done\n");
    rounds.check_files();
    // Starting afresh each time would take some 500.
    assert!(rounds.sandbox.read("trace").len() < 250);
}

#[test]
fn a_run_that_does_not_recover_makes_the_same_checks() {
    let rounds = Rounds::new(3);
    assert_eq!(rounds.check(run(&mut Route::Shared.prun(&rounds.sandbox))), 0);
    for flags in [&[][..], &["--ft"]] {
        let mut command = Route::Shared.prun(&rounds.sandbox);
        run(command.args(flags).env("MISTAKES", "1")).succeeds().prints("refused");
    }
}

#[test]
fn a_restore_that_fails_fails_the_run_whatever_the_program_does() {
    let rounds = Rounds::new(3);
    let finished = run(&mut rounds.prun(Route::Shared, "VICTIM=worker GAP=17 SHRINK=1"));
    let finished = finished.says("sng_restore: its last commit has 32 bytes, and the buffer 31");
    assert!(!finished.status.success());
}

#[test]
fn fortran_commits_an_array_and_its_output() {
    let sandbox = Sandbox::new();
    if !has("gfortran") {
        return;
    }
    let mut compile = sandbox.sng(&["cc", "-Wall", "-Werror", "-o", "rounds"]);
    compile.arg(repository().join("launcher/tests/fortran/rounds.f90"));
    run(compile.env("SNG_CC", "gfortran")).succeeds();
    sandbox.write("app.csl", "configuration: app; m: rounds -> f: report, unused (type = ts);");
    let finished = run(&mut prun(&sandbox, Route::Shared, "-n 1")).succeeds();
    let lines = "round 1 after 0\nround 2 after 0\nround 3 after 24\nround 4 after 24\n";
    assert_eq!((printed(&finished), recoveries(&finished)), (lines, 1));
    assert_eq!(sandbox.read("report"), cells([1, 3, 7, 14].into_iter()));
}
