//! Items that fail.

use super::{bash, numbers, with_job};
use crate::running::fixture::assert_nothing_left;
use crate::support::Sandbox;

#[test]
fn failed_items_are_tried_again_and_then_set_aside_listed_and_logged() {
    let sandbox = with_job(
        "echo >>tries.$1; case $1 in
         flaky) [ $(wc -l <tries.$1) = 3 ] || { head -c 900000 /dev/zero; exit 1; };;
         bad) echo why >&2; exit 7;;
         crash) kill -SEGV $$;;
         group) kill 0;;
         esac; echo $1",
    );
    let flags = "-k --retries 3 --joblog log --failed failed";
    let finished = bash(&sandbox, &format!("map {flags} ./job ::: good flaky bad crash group"))
        .exits(3)
        .says("why\nsng: 3 of 5 items failed:\n  item 3: bad exited with status 7 on ")
        .says("item 4: crash was killed by SIGSEGV");
    assert_eq!((&*finished.stdout, finished.stderr.lines().count()), ("good\nflaky\n", 5));
    let look = |text| bash(&sandbox, text).succeeds().stdout;
    assert_eq!(look("sort failed; cat tries.* | wc -l"), "bad\ncrash\ngroup\n13\n");
    let log = "Seq Receive Exitval Signal Command\n1 5 0 0 ./job good\n2 6 0 0 ./job flaky\n\
               3 0 7 0 ./job bad\n4 0 0 11 ./job crash\n5 0 0 15 ./job group\n";
    assert_eq!(look(r"sort -n log | cut -f 1,6- | tr '\t' ' '"), log);
    bash(&sandbox, "seq 25 | map false").exits(3).says("item 20: 20 exited").says("and 5 more");
    bash(&sandbox, "map {} ::: true ./absent").exits(3).says("./absent exited with status 127");
}

#[test]
fn a_timeout_ends_all_that_its_command_has_started_and_nothing_else() {
    let sandbox = with_job(
        "case $1 in
         server) sleep 600 >/dev/null 2>&1 & echo $! >server;;
         slow) echo partial; (setsid sleep 600 & echo $! >strays); trap '' TERM
               sleep 600 & echo $! >>strays; wait;;
         look) for pid in $(cat strays); do [ ! -e /proc/$pid ] || exit; done
               kill $(cat server) && echo spared;;
         esac",
    );
    let finished = bash(&sandbox, "map -j1 --timeout 3 ./job ::: server slow look").exits(3);
    assert_eq!(finished.says("item 2: slow ran past the timeout").stdout, "partial\nspared\n");
    assert_nothing_left(&sandbox);
}

#[test]
fn a_timeout_ends_a_command_that_floods() {
    let finished = bash(&Sandbox::new(), "map --timeout 0.1 yes ::: 1 >/dev/null");
    finished.exits(3).says("ran past the timeout");
}

#[test]
fn only_a_run_through_all_items_replaces_the_list_of_failures() {
    let sandbox = Sandbox::new();
    sandbox.write("again", numbers(1..=3));
    sandbox.write("log", "earlier\n");
    let map = |rest: &str| bash(&sandbox, &format!("cat again | map -j1 --failed again {rest}"));
    map("--joblog ./again false").exits(1).says("both name");
    map("--joblog log mistyped").exits(4);
    assert_eq!(sandbox.read("log"), "earlier\n");
    let halted =
        map("--journal journal --halt soon,fail=1 false").exits(3).says("again is left as it was");
    assert!(!halted.stderr.contains("continues"), "{}", halted.stderr);
    assert_eq!(bash(&sandbox, "cat again again.partial-*; rm again.*").stdout, "1\n2\n3\n1\n");
    map("test 2 =").exits(3);
    assert_eq!(bash(&sandbox, "cat again*").stdout, "1\n3\n");
    map("--joblog log true").succeeds();
    assert_eq!((&*sandbox.read("again"), sandbox.read("log").lines().count()), ("", 3));
}

#[test]
fn a_halt_starts_no_more_items_and_only_now_ends_the_running_ones() {
    let first =
        bash(&Sandbox::new(), "seq 999 | map -j1 --halt soon,fail=1 sh -c 'echo $0; [ $0 != 99 ]'");
    assert_eq!(first.exits(3).says("halting").stdout, numbers(1..=99));

    let sandbox = with_job(
        "case $1 in 1) touch begun; hold go; echo late;; 2) hold begun; exit 1;; *) echo more;; esac",
    );
    let now = bash(&sandbox, "seq 2 | map -j2 --halt now,fail=1 ./job").exits(3);
    assert_eq!(now.says("1 of 1 item failed").stdout, "");
    assert_nothing_left(&sandbox);
    let soon = "rm begun; (until grep -qs 2 failed.partial-*; do sleep 0.02; done; touch go) & \
                seq 9 | map -j2 --halt soon,fail=1 --failed failed ./job";
    assert_eq!(bash(&sandbox, soon).exits(3).stdout, "late\n");
    bash(&sandbox, "seq 1e9 | map --halt now,success=1 test 5 = ; exit ${PIPESTATUS[1]}")
        .succeeds();
}
