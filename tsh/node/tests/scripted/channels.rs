//! The connections that a link carries.

use std::time::Duration;

use sng_wire::frame::Outcome;
use tsh_node::connection::{Destination, Intent, Origin, Peer};

use crate::pair::Pair;
use crate::support::AMPLE_MEMORY;
use crate::world::{SPACE, World, get, put, replies};

const WINDOW: usize = 2 << 20;

fn unsent(world: &mut World, peer: Peer) -> usize {
    world.peers.outbox(peer).chunks().map(|it| it.len()).sum()
}

#[test]
fn a_slow_reader_holds_up_only_its_own_channel_and_within_its_window() {
    let (mut pair, value) = (Pair::new(), vec![7; WINDOW / 2]);
    let (putter, slow, other) = (pair.home.join(0), pair.join(1), pair.join(2));
    for number in 0..8 {
        pair.home.call(putter, &put(&format!("t{number}"), &value));
    }
    pair.send(slow, &get("t*").repeat(8));
    assert!((WINDOW / 2..=WINDOW).contains(&unsent(&mut pair.host, slow)));
    assert_eq!(pair.call(other, &[put("u", b"v"), get("u")].concat())[1].body, b"v");

    let mut read = Vec::new();
    while let bytes @ [_, ..] = &pair.host.drain(slow, 300_000)[..] {
        read.extend(bytes);
        pair.carry();
        assert!(unsent(&mut pair.host, slow) <= WINDOW);
    }
    assert!(replies(&read).iter().map(|it| &it.body).eq([&value; 8]));
}

#[test]
fn puts_that_wait_for_room_stop_their_own_socket_and_no_other() {
    let mut pair = Pair::with([1 << 20, AMPLE_MEMORY], |_| {});
    let (putter, getter, mut puts) = (pair.join(1), pair.join(2), 0);
    while !pair.host.peers.is_paused(putter) {
        pair.send(putter, &put(&format!("t{puts}"), &[7; 100_000]));
        puts += 1;
        assert!(puts * 100_000 < 2 * WINDOW, "the host takes in any amount");
    }
    for number in 0..puts {
        assert_eq!(pair.call(getter, &get("t*"))[0].name, format!("t{number}").as_bytes());
    }
    assert_eq!(pair.host.answers(putter), vec![Outcome::Done; puts]);
    assert!(!pair.host.peers.is_paused(putter));
}

#[test]
fn tuples_that_have_not_reached_a_getter_who_dies_go_back() {
    // They are on the link, or in its host's daemon.
    for has_crossed in [false, true] {
        let mut pair = Pair::new();
        let (putter, door) = (pair.home.join(0), pair.join(1));
        pair.home.call(putter, &["t1", "t2", "t3", "t4"].map(|it| put(it, b"value")).concat());
        assert_eq!(pair.call(door, &get("t*"))[0].name, b"t1");
        pair.host.feed(door, &get("t*").repeat(2));
        let requests = pair.intercept();
        pair.home.feed(pair.called, &requests);
        if has_crossed {
            pair.carry();
            pair.host.drain(door, 10);
        }
        assert_eq!(pair.home.status(SPACE).items, 1);
        pair.host.close(door);
        pair.carry();
        assert_eq!(pair.home.empty_space(), ["t2", "t3", "t4"]);
    }
}

#[test]
fn a_home_frees_a_tuple_within_a_beat_although_its_getter_says_no_more() {
    let mut pair = Pair::new();
    let door = pair.join(1);
    pair.call(door, &[put("t", &[7; 100_000]), get("t")].concat());
    assert!(pair.home.node.measure_store() > 0);
    pair.pass(Duration::from_secs(1));
    assert_eq!(pair.home.node.measure_store(), 0);
}

#[test]
fn a_door_to_another_daemon_of_the_home_leads_to_its_socket() {
    let mut pair = Pair::with([AMPLE_MEMORY; 2], |links| links.neighbours[0].daemons.push(7));
    let door = pair.host.open(Origin::Door(7));
    pair.send(door, b"request");
    let dial = std::iter::from_fn(|| pair.home.peers.next_changed()).find(|it| it.1.is_some());
    let Some((far, Some(Destination::Local(_)))) = dial else { panic!("{dial:?}") };
    assert_eq!(pair.home.drain(far, usize::MAX), b"request");
    pair.home.feed(far, b"reply");
    pair.home.close(far);
    pair.carry();
    assert_eq!(pair.host.peers.intent(door), Intent::Finish);
    assert_eq!(pair.host.drain(door, usize::MAX), b"reply");
}
