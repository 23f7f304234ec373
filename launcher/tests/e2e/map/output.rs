//! Each command's output stays whole.

use super::{await_file, await_printed, bash, begin, numbers, with_job};
use crate::support::{Sandbox, wait_until};

#[test]
fn output_of_any_size_and_bytes_stays_whole_on_its_own_stream() {
    let sandbox = with_job("cat $1; cat $1 >&2");
    let mut random = fastrand::Rng::with_seed(1);
    for (name, size) in [("a", 3_000_000), ("b", 0), ("c", 1), ("d", 1_200_000), ("e", 70_000)] {
        sandbox.write(name, Vec::from_iter((0..size).map(|_| random.u8(..))));
    }
    let compare = "cat a b c d e >all; (map -k -j3 ./job ::: a b c d e) >out 2>err; cmp all out && cmp all err";
    bash(&sandbox, compare).succeeds();
    // In any order, interleaved members would not unpack.
    let unpacked = bash(&sandbox, "map -j3 gzip -1c ::: a d d e | gunzip | wc -c").succeeds();
    assert_eq!(unpacked.stdout, "5470000\n");
}

#[test]
fn a_command_that_ends_just_as_its_output_is_sent_on_is_not_missed() {
    let size = sng_map::limits::REPORT_BYTES;
    let text = format!("seq 40 | map -j4 sh -c 'exec head -c {size} /dev/zero' | wc -c");
    assert_eq!(bash(&Sandbox::new(), &text).succeeds().stdout, format!("{}\n", 40 * size));
}

#[test]
fn a_long_item_holds_up_no_other_of_its_chunk() {
    let sandbox = with_job("case $1 in 150|151) hold go;; esac; echo $1");
    let started = begin(&sandbox, "seq 300 | map -j3 ./job");
    await_printed(&started, 298);
    sandbox.write("go", "");
    let printed = started.finish().succeeds().stdout;
    let mut found = Vec::from_iter(printed.lines().map(|it| it.parse().unwrap()));
    found.sort_unstable();
    assert_eq!(numbers(found), numbers(1..=300));
}

#[test]
fn the_others_go_on_behind_a_slow_item_whose_order_is_kept() {
    let sandbox = with_job("[ $1 != 1 ] || hold go; yes $1 | head -c 300000");
    let started = begin(&sandbox, "seq 30 | map -k -j2 --joblog log ./job | uniq");
    await_file(&sandbox, "log");
    wait_until("the others are done", || sandbox.read("log").lines().count() == 30);
    assert_eq!(started.stdout(), "");
    sandbox.write("go", "");
    assert_eq!(started.finish().succeeds().stdout, numbers(1..=30));
}

#[test]
fn output_that_cannot_be_written_ends_the_run() {
    let sandbox = Sandbox::new();
    bash(&sandbox, "yes | map echo | head -1; exit ${PIPESTATUS[1]}").exits(141);
    bash(&sandbox, "map echo ::: y >/dev/full").exits(5).says("No space left");
}

#[test]
fn a_log_on_a_standard_stream_overwrites_nothing() {
    let text = "echo before >&2; map --joblog /dev/stderr --failed - false ::: a";
    let finished = bash(&Sandbox::new(), text).exits(3).says("before\nSeq\t").says("\tfalse a\n");
    assert_eq!(finished.stdout, "a\n");
}
