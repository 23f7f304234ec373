//! The ways in which a real sleep ends.

use std::thread;
use std::time::{Duration, Instant};

use sng_store::{Ask, Error, Fetched, Patience, Process};

use crate::rig::{AMPLE, Rig, SPACE, fetch, put};

fn soon() -> Patience {
    Patience::Until(Instant::now() + Duration::from_millis(20))
}

#[test]
fn a_put_wakes_sleepers_in_their_order_of_arrival() {
    let mut rig = Rig::new(AMPLE);
    let sleepers = [1, 2, 3].map(|count| {
        let mut port = rig.port();
        let thread =
            thread::spawn(move || fetch(&mut port, SPACE, "*", Ask::GET, Patience::Endless));
        while rig.keeper.status().unwrap()[0].waiting.len() < count && !thread.is_finished() {
            thread::yield_now();
        }
        thread
    });
    let (mut port, names) = (rig.port(), ["a", "b", "c"]);
    names.into_iter().for_each(|name| _ = put(&mut port, name, b""));
    assert_eq!(sleepers.map(|it| it.join().unwrap().unwrap().0), names);
    rig.assert_nothing_is_left();
}

#[test]
fn a_wait_whose_time_is_up_leaves_no_waiter() {
    let mut rig = Rig::new(AMPLE);
    assert_eq!(rig.port().fetch(SPACE, b"*", Ask::GET, soon()), Ok(Fetched::Missed));
    rig.assert_nothing_is_left();
}

struct Signalled;

impl Process for Signalled {
    fn is_interrupted(&self) -> bool {
        true
    }
}

#[test]
fn nor_does_one_that_a_signal_ends() {
    let mut rig = Rig::new(AMPLE);
    let fetched = rig.port_in(Signalled).fetch(SPACE, b"*", Ask::GET, Patience::Endless);
    assert_eq!(fetched, Err(Error::Interrupted));
    rig.assert_nothing_is_left();
}

#[test]
fn a_sleeper_notices_that_its_daemon_has_gone() {
    let mut rig = Rig::new(AMPLE);
    let mut port = rig.port();
    let thread = thread::spawn(move || port.fetch(SPACE, b"*", Ask::GET, Patience::Endless));
    while rig.keeper.status().unwrap()[0].waiting.is_empty() && !thread.is_finished() {
        thread::yield_now();
    }
    drop(rig);
    assert_eq!(thread.join().unwrap(), Err(Error::Abandoned));
}
