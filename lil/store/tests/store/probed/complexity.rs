//! No use of patterns makes a job quadratic. Work is counted in shared accesses.

use sng_store::{Ask, Port};

use super::probing::work_of;
use crate::rig::{AMPLE, Rig, SPACE, get, put};

/// `job` is given a space with one old tuple, and a number of tuples to work on.
fn assert_nearly_linear(job: impl Fn(&mut Port, u32)) {
    // The factor is a power of two, so that the ring is as full at the end of both.
    let [small, large] = [600, 4800].map(|tuples| {
        let mut rig = Rig::new(AMPLE);
        let mut port = rig.port();
        put(&mut port, "old", b"");
        work_of(|| job(&mut port, tuples))
    });
    assert!(large <= 12 * small, "{small} accesses, and {large} for eight times the tuples");
}

fn put_result(port: &mut Port, number: u32) {
    put(port, &format!("res{number}_of_{number}"), b"");
}

fn count(port: &Port, pattern: &str) -> u64 {
    port.locked(SPACE, |it| it.count(pattern.as_bytes())).unwrap()
}

/// Each has a `#` for the number of its only match.
const FRESH: [&str; 4] = ["res#_*", "*_#", "res*_#", "res#_?f*"];

fn fresh(shape: &str, number: u32) -> String {
    shape.replace('#', &number.to_string())
}

#[test]
fn a_fresh_pattern_for_each_count_miss_and_get() {
    for shape in FRESH {
        assert_nearly_linear(|port, tuples| {
            (0..tuples).for_each(|number| put_result(port, number));
            for number in (0..tuples).rev() {
                assert_eq!(count(port, &fresh(shape, number)), 1);
                assert!(get(port, &fresh(shape, tuples + number)).is_none());
                assert!(get(port, &fresh(shape, number)).is_some());
            }
        });
    }
}

#[test]
fn a_fresh_pattern_that_is_polled_until_its_match_comes() {
    assert_nearly_linear(|port, tuples| {
        for number in 0..tuples {
            let pattern = fresh("*_#", number);
            (0..10).for_each(|_| assert!(get(port, &pattern).is_none()));
            put(port, &format!("stays{number}."), b"");
            put_result(port, number);
            assert!(get(port, &pattern).is_some());
        }
    });
}

#[test]
fn a_count_of_many_matches_after_each_put() {
    assert_nearly_linear(|port, tuples| {
        for number in 0..tuples {
            put_result(port, number);
            assert_eq!(count(port, "res*"), u64::from(number) + 1);
        }
    });
}

#[test]
fn a_repeated_pattern_behind_many_tuples_that_stay() {
    for (pattern, outstanding) in [("task*", 1), ("task*", u32::MAX), ("*ask*", 1)] {
        assert_nearly_linear(|port, tuples| {
            (0..tuples).for_each(|number| put_result(port, number));
            let outstanding = tuples.min(outstanding);
            for round in 0..3 * tuples / outstanding {
                (0..outstanding).for_each(|it| _ = put(port, &format!("task{round}.{it}"), b""));
                (0..outstanding).for_each(|_| assert!(get(port, pattern).is_some()));
            }
        });
    }
}

#[test]
fn more_repeated_patterns_than_cursors() {
    assert_nearly_linear(|port, tuples| {
        (0..tuples).for_each(|it| _ = put(port, &format!("{}_{it}", it * 10 / tuples), b""));
        (0..tuples).for_each(|it| assert!(get(port, &format!("{}_*", it % 10)).is_some()));
    });
}

#[test]
fn one_name_that_is_put_and_taken_again_and_again() {
    assert_nearly_linear(|port, tuples| {
        (0..tuples).for_each(|number| put_result(port, number));
        for _ in 0..tuples {
            put(port, "token", b"");
            assert!(get(port, "token").is_some());
        }
    });
}

#[test]
fn a_waiter_for_each_result() {
    assert_nearly_linear(|port, tuples| {
        for number in (0..tuples).rev() {
            let pattern = fresh(FRESH[number as usize % 2], number);
            port.locked(SPACE, |it| it.enlist(pattern.as_bytes(), Ask::GET, 0)).unwrap();
        }
        (0..tuples).for_each(|number| put_result(port, number));
        assert_eq!(count(port, "*"), 1);
    });
}
