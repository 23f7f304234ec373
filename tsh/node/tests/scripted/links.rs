//! A link's handshake, its seal and its signs of life.

use std::time::Duration;

use sng_wire::control::{Links, Report};
use sng_wire::frame::Outcome;
use sng_wire::handshake::MAGIC;
use sng_wire::limits::HANDSHAKE_TIME;
use sng_wire::seal::{ANSWER_BYTES, Call, Terms};
use tsh_node::connection::{Idle, Origin, Service};

use crate::pair::{HANG_UP_TIME, Pair, REPORT_TIME, answer_call};
use crate::support::{AMPLE_MEMORY, SECRET, address};
use crate::world::{World, get, put};

const TIMEOUT: Duration = Duration::from_secs(6);
const TICK: Duration = Duration::from_millis(10);

fn pair_with(change: impl Fn(&mut Links)) -> Pair {
    Pair::with([AMPLE_MEMORY; 2], change)
}

fn unlinked_pair() -> Pair {
    Pair::dial(address(0), [AMPLE_MEMORY; 2], |_| {})
}

#[track_caller]
fn assert_reports_loss(world: &mut World, after: Duration, words: &str) {
    world.pass(after);
    let reports = world.node.take_reports();
    assert!(matches!(&reports[..], [Report::Unlinked(_, it)] if it.contains(words)), "{reports:?}");
}

#[track_caller]
fn assert_works(pair: &mut Pair) {
    let door = pair.join(1);
    assert_eq!(pair.call(door, &[put("t", b"v"), get("t")].concat())[1].body, b"v");
    assert!(pair.home.node.take_reports().is_empty() && pair.host.node.take_reports().is_empty());
}

#[test]
fn only_a_plain_link_shows_what_it_carries() {
    for is_plain in [false, true] {
        let mut pair = pair_with(|links| links.is_plain = is_plain);
        let door = pair.join(1);
        pair.host.feed(door, &put("its name", b"its value"));
        let record = pair.intercept();
        for text in [&b"its name"[..], b"its value"] {
            assert_eq!(record.windows(text.len()).any(|it| it == text), is_plain);
        }
        pair.home.feed(pair.called, &record);
        assert_eq!(pair.home.empty_space(), ["its name"]);
    }
}

#[test]
fn a_request_or_a_whole_record_is_worth_polling_after_and_a_part_of_one_is_not() {
    let mut pair = Pair::new();
    let door = pair.join(1);
    assert!(pair.home.node.has_heard() && pair.host.node.has_heard());
    pair.host.feed(door, &put("t", b"v"));
    assert!(pair.host.node.has_heard());
    let record = pair.intercept();
    let (start, end) = record.split_at(10);
    pair.home.feed(pair.called, start);
    assert!(!pair.home.node.has_heard());
    pair.home.feed(pair.called, end);
    assert!(pair.home.node.has_heard());
}

#[test]
fn a_record_that_is_altered_repeated_or_dropped_ends_the_link() {
    type Tamper = fn([Vec<u8>; 3]) -> [Vec<u8>; 3];
    let ways: [Tamper; 4] = [
        |[first, mut second, third]| (second[30] ^= 1, [first, second, third]).1,
        |[first, mut second, third]| (second[3] ^= 1, [first, second, third]).1,
        |[first, second, _]| [first.clone(), first, second],
        |[first, _, third]| [first, Vec::new(), third],
    ];
    for (tamper, is_plain) in ways.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut pair = pair_with(|links| links.is_plain = is_plain);
        let door = pair.join(1);
        let records = ["first", "second", "third"].map(|name| {
            pair.host.feed(door, &put(name, b""));
            pair.intercept()
        });
        pair.home.feed(pair.called, &tamper(records).concat());
        assert!(pair.home.has_aborted(pair.called));
        pair.home.close(pair.called);
        assert_reports_loss(&mut pair.home, REPORT_TIME, "altered or repeated");
        assert_eq!(pair.home.empty_space(), ["first"]);
    }
}

#[test]
fn a_client_leaves_its_home_time_to_report_a_broken_link_before_its_modules_find_out() {
    let mut pair = Pair::new();
    let door = pair.join(1);
    pair.host.close(pair.calling);
    pair.host.pass(REPORT_TIME);
    assert!(pair.host.node.take_reports().is_empty() && !pair.host.has_aborted(door));
    assert_reports_loss(&mut pair.host, HANG_UP_TIME, "broke");
    let late = pair.host.open(Origin::Door(0));
    assert!(pair.host.has_aborted(door) && pair.host.has_aborted(late));
}

#[test]
fn a_call_that_is_played_again_gets_nowhere() {
    let mut earlier = unlinked_pair();
    let offer = earlier.intercept();
    earlier.home.feed(earlier.called, &offer);
    earlier.host.feed(earlier.calling, &earlier.home.drain(earlier.called, usize::MAX));
    let proof = earlier.intercept();

    let mut pair = unlinked_pair();
    let copycat = answer_call(&mut pair.home);
    pair.home.feed(copycat, &offer);
    assert_eq!(pair.home.drain(copycat, usize::MAX).len(), ANSWER_BYTES);
    pair.home.feed(copycat, &proof);
    assert!(pair.home.has_aborted(copycat) && pair.home.drain(copycat, usize::MAX).is_empty());
    pair.home.close(copycat);
    pair.carry();
    assert_works(&mut pair);
}

#[test]
fn a_call_that_is_passed_on_from_another_address_fails_unless_that_is_an_alias() {
    let dialled = ([192, 0, 2, 9], address(0).port()).into();
    let mut pair = Pair::dial(dialled, [AMPLE_MEMORY; 2], |_| {});
    pair.carry();
    assert!(pair.host.has_aborted(pair.calling));
    assert_reports_loss(&mut pair.host, HANG_UP_TIME, "passes connections on");

    let mut pair = Pair::dial(dialled, [AMPLE_MEMORY; 2], |it| it.alias = Some(dialled.ip()));
    pair.carry();
    assert_works(&mut pair);
}

#[test]
fn a_stranger_is_dropped_without_a_word() {
    let offer = |secret: [u8; 32], callee| {
        let terms = Terms { secret: &secret.into(), callee, is_plain: false };
        Call::new(terms, 1, address(0)).unwrap().1.to_vec()
    };
    let mut pair = unlinked_pair();
    for bytes in [b"GET /".to_vec(), MAGIC.into(), offer([8; 32], 0), offer(SECRET, 5)] {
        let stranger = answer_call(&mut pair.home);
        pair.home.feed(stranger, &bytes);
        assert!(
            pair.home.has_aborted(stranger) && pair.home.drain(stranger, usize::MAX).is_empty()
        );
    }
    pair.carry();
    let silent = answer_call(&mut pair.home);
    pair.pass(Duration::ZERO);
    pair.pass(HANDSHAKE_TIME);
    assert!(pair.home.has_aborted(silent));
    assert_works(&mut pair);
}

#[test]
fn a_second_call_in_a_neighbours_name_does_not_replace_its_link() {
    let (mut pair, mut other) = (Pair::new(), unlinked_pair());
    std::mem::swap(&mut pair.home, &mut other.home);
    other.called = answer_call(&mut other.home);
    other.carry();
    assert!(other.home.has_aborted(other.called));
    std::mem::swap(&mut pair.home, &mut other.home);
    assert_works(&mut pair);
}

/// How long it runs, with nothing coming, before it reports that.
fn time_to_report(world: &mut World) -> Duration {
    let start = world.now;
    loop {
        let Idle::WaitUntil(deadline) = world.node.idle(world.now, &mut world.peers) else {
            panic!("it sleeps for good")
        };
        world.pass(deadline - world.now);
        if let [report] = &world.node.take_reports()[..] {
            assert!(matches!(report, Report::Unlinked(_, it) if it.contains("no answer")));
            return world.now - start;
        }
        assert!(world.now < start + 100 * TIMEOUT, "silence is never reported");
    }
}

#[test]
fn silence_is_reported_within_the_timeout_and_by_the_home_first() {
    for timeout in [1, 6, 30].map(Duration::from_secs) {
        // The cut comes at different times between two beats.
        for ticks in [0, 7, 45, 99] {
            let mut pair = pair_with(|links| links.timeout = Some(timeout));
            (0..ticks).for_each(|_| pair.pass(TICK));
            let [home, host] = [&mut pair.home, &mut pair.host].map(time_to_report);
            assert!(timeout / 2 <= home && home <= timeout && timeout < host, "{home:?}, {host:?}");
        }
    }
}

#[test]
fn a_link_with_nothing_to_carry_is_not_silent() {
    let mut pair = pair_with(|links| links.timeout = Some(TIMEOUT));
    (0..100).for_each(|_| pair.pass(TIMEOUT / 20));
    assert_works(&mut pair);
}

#[test]
fn silence_does_not_count_while_the_run_is_suspended() {
    let mut pair = pair_with(|links| links.timeout = Some(TIMEOUT));
    pair.home.node.set_suspended(true);
    (0..100).for_each(|_| pair.home.pass(TIMEOUT / 10));
    assert!(pair.home.node.take_reports().is_empty());
    pair.home.node.set_suspended(false);
    assert!(time_to_report(&mut pair.home) >= TIMEOUT / 2);
}

#[test]
fn daemons_that_were_suspended_blame_nobody() {
    let mut pair = pair_with(|links| links.timeout = Some(TIMEOUT));
    let door = pair.join(1);
    for world in [&mut pair.home, &mut pair.host] {
        // Each runs for a while before the other does.
        world.pass(100 * TIMEOUT);
        (0..100).for_each(|_| world.pass(TICK));
    }
    assert_eq!(pair.call(door, &put("u", b""))[0].outcome, Outcome::Done);
    assert_works(&mut pair);
}
