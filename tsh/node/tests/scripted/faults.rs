//! Members that stop or die under a lock, or write over the store.

use std::time::Duration;

use sng_shm::Word;
use sng_store::{Error, Locked, Room, Value};
use sng_wire::control::Report;
use sng_wire::frame::{Op, Outcome};
use tsh_node::Rest;

use crate::support::frame;
use crate::world::{OTHER_SPACE, SPACE, World, get, put};

#[test]
fn a_request_that_finds_the_lock_held_holds_up_only_its_own_connection() {
    // The put stalls whole, before its body, or after it.
    for (unlocked, apart) in [(0, 0), (0, 20), (20, 20)] {
        let mut world = World::new();
        let (store, stalled, other) = (world.member(0).store(), world.join(1), world.join(2));
        let requests = [put("t", &[7; 20_000]), get("t")].concat();
        world.feed(stalled, &requests[..unlocked]);
        let locked = Locked::new(&store, SPACE).unwrap();
        world.feed(stalled, &requests[unlocked..apart]);
        assert_eq!(world.outcomes(stalled, &requests[apart..]), []);
        assert!(world.rest == Rest::Nap && world.peers.is_paused(stalled));

        let elsewhere = frame(Op::Put, 0, OTHER_SPACE, b"u", b"");
        assert_eq!(world.outcomes(other, &elsewhere), [Outcome::Done]);
        assert_eq!([SPACE, OTHER_SPACE].map(|it| world.status(it).items), [0, 1]);

        drop(locked);
        assert_eq!(world.call(stalled, b"")[1].body, [7; 20_000]);
        assert!(world.rest == Rest::Sleep && !world.peers.is_paused(stalled));
    }
}

#[test]
fn a_tuple_goes_back_once_the_lock_is_free() {
    let mut world = World::new();
    let (store, dying) = (world.member(0).store(), world.join(1));
    world.feed(dying, &[put("a", b""), put("b", b""), get("a"), get("never")].concat());
    let locked = Locked::new(&store, SPACE).unwrap();
    world.close(dying);
    assert_eq!(world.rest, Rest::Nap);
    drop(locked);
    world.settle();
    assert_eq!((world.rest, world.waits(SPACE)), (Rest::Sleep, vec![]));
    assert_eq!(world.empty_space(), ["a", "b"]);
}

#[test]
fn a_death_under_the_lock_delivers_what_was_put_and_frees_the_stalled() {
    let mut world = World::new();
    let (dying, getter, putter) = (world.member(0), world.join(1), world.join(2));
    world.feed(getter, &get("t"));
    let store = dying.store();
    let mut locked = Locked::new(&store, SPACE).unwrap();
    locked.put(b"t", Value::Bytes(b""), Room::Ordinary).unwrap();
    std::mem::forget(locked);
    world.feed(putter, &put("u", b""));
    world.close(dying.peer);
    // The stalled request was tried before the lock was inherited.
    assert_eq!(world.rest, Rest::Nap);
    world.settle();
    assert_eq!([getter, putter].map(|it| world.answers(it)), [[Outcome::Tuple], [Outcome::Done]]);
    assert_eq!((world.rest, world.empty_space()), (Rest::Sleep, vec!["u".into()]));
}

#[test]
fn a_module_that_keeps_a_lock_is_named_once() {
    let mut world = World::new();
    let store = world.member(6).store();
    let _locked = Locked::new(&store, SPACE).unwrap();
    let mut reports_after = |seconds| {
        world.now += Duration::from_secs(seconds);
        world.status(SPACE);
        world.node.take_reports()
    };
    assert!(reports_after(0).is_empty() && reports_after(4).is_empty());
    assert!(matches!(&reports_after(1)[..], [Report::Holdup(6, Some(name))] if name == "tasks"));
    assert!(reports_after(60).is_empty());
}

#[test]
fn damage_is_one_fault_and_every_request_is_still_answered() {
    let mut world = World::new();
    let (mut member, peer) = (world.member(0), world.join(1));
    world.feed(peer, &get("never"));
    member.region.array::<Word>(0, 1 << 16).unwrap().iter().for_each(|word| word.set(!0));
    for _ in 0..3 {
        world.assert_refused(peer, &get("t"), "has been overwritten");
        assert_eq!(world.node.status(world.now).objects.len(), 3);
    }
    assert_eq!(member.put("t", b""), Err(Error::Damaged));
    world.close(member.peer);
    world.close(peer);
    assert_eq!(world.rest, Rest::Sleep);
    let reports = world.node.take_reports();
    assert!(matches!(&reports[..], [Report::Fault(line)] if line.contains("stray pointer")));
}
