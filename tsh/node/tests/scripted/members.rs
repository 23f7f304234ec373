//! Modules that work on the store, beside clients that have only a socket.

use sng_store::limits::{LARGE_BYTES, LAYOUT};
use sng_store::{Ask, Locked};
use sng_wire::control::{Wait, Waiting};
use sng_wire::frame::{Op, Outcome, flag};

use crate::pair::Pair;
use crate::support::frame;
use crate::world::{SPACE, World, attach, get, put, replies};

#[test]
fn a_library_with_no_layout_or_another_gets_one_zero_byte_and_keeps_its_socket() {
    let mut world = World::new();
    for body in [&[][..], &(LAYOUT + 1).to_le_bytes()] {
        let peer = world.join(0);
        world.feed(peer, &frame(Op::Attach, 0, 0, b"", body));
        assert_eq!(world.drain(peer, usize::MAX), [0]);
        assert!(world.peers.take_descriptors(peer).is_empty());
        assert_eq!(world.call(peer, &[put("t", b"v"), get("t")].concat())[1].body, b"v");
        world.feed(peer, &attach());
        assert_eq!(world.drain(peer, usize::MAX), [0]);
        assert!(world.peers.take_descriptors(peer).is_empty());
    }
}

#[test]
fn a_client_on_another_host_is_not_given_the_store() {
    let mut pair = Pair::new();
    let door = pair.join(0);
    pair.send(door, &attach());
    assert_eq!(pair.host.drain(door, usize::MAX), [0]);
    assert_eq!(pair.call(door, &put("t", b""))[0].outcome, Outcome::Done);
}

#[test]
fn a_request_that_stalls_behind_an_attach_does_not_deafen_the_bell() {
    let mut world = World::new();
    let (store, peer) = (world.member(0).store(), world.join(1));
    let _locked = Locked::new(&store, SPACE).unwrap();
    world.feed(peer, &[attach(), put("t", b"")].concat());
    assert!(!world.peers.is_paused(peer));
}

#[test]
fn a_members_put_rings_only_for_a_sockets_waiter_and_only_a_node_that_sleeps() {
    for len in [3, LARGE_BYTES] {
        let (mut world, value) = (World::new(), vec![7; len]);
        let (mut member, getter) = (world.member(0), world.join(1));
        assert_eq!(world.call(getter, &get("t*").repeat(2)), []);
        member.put("unwanted", b"").unwrap();
        assert!(!world.has_rung());
        member.put("t1", &value).unwrap();
        world.hear_bell();

        world.node.settle(world.now, &mut world.peers);
        member.put("t2", &value).unwrap();
        assert!(!world.has_rung() && !world.node.may_sleep(&mut world.peers));
        world.settle();
        let tuples = replies(&world.drain(getter, usize::MAX)).into_iter();
        let expected = [(b"t1".to_vec(), value.clone()), (b"t2".to_vec(), value)];
        assert!(tuples.map(|it| (it.name, it.body)).eq(expected));
        assert_eq!(world.empty_space(), ["unwanted"]);
        assert_eq!(world.node.measure_store(), 0);
    }
}

#[test]
fn members_and_sockets_wait_in_one_order() {
    let mut world = World::new();
    let (first, mut second, third) = (world.join(1), world.member(2), world.join(3));
    world.feed(first, &get("*"));
    let id = second.port.locked(SPACE, |space| space.enlist(b"*", Ask::GET, 2)).unwrap();
    world.feed(third, &get("*"));
    let waiting = [1, 2, 3].map(|module| Waiting { module, wait: Wait::Get("*".into()) });
    assert_eq!(world.status(SPACE).waiting, waiting);

    let putter = world.join(0);
    world.call(putter, &["a", "b", "c"].map(|name| put(name, b"")).concat());
    let store = second.store();
    second.port.found.collect(&store, id).unwrap();
    let [a, c] = [first, third].map(|peer| world.call(peer, b"").remove(0).name);
    assert_eq!([&a, second.port.found.name(), &c], [b"a", b"b", b"c"]);
}

#[test]
fn a_cancel_that_crosses_a_members_put_has_one_answer() {
    let mut world = World::new();
    let (mut member, getter) = (world.member(0), world.join(1));
    world.feed(getter, &get("t"));
    member.put("t", b"").unwrap();
    let cancel = frame(Op::Cancel, flag::QUIET, SPACE, b"t", b"");
    assert_eq!(world.outcomes(getter, &cancel), [Outcome::Tuple]);
    assert_eq!(world.outcomes(getter, &[get("t"), cancel].concat()), [Outcome::Miss]);
}

#[test]
fn tuples_that_a_socket_was_served_but_not_sent_return_to_the_front() {
    for len in [3, LARGE_BYTES] {
        let mut world = World::new();
        let (mut member, dying) = (world.member(0), world.join(1));
        world.feed(dying, &get("*").repeat(3));
        member.put("queued", &vec![0; len]).unwrap();
        world.hear_bell();
        for name in ["served1", "served2", "stored"] {
            member.put(name, &vec![0; len]).unwrap();
        }
        world.close(dying);
        let left = Vec::from_iter(std::iter::from_fn(|| member.take(SPACE)));
        assert_eq!(left, ["queued", "served1", "served2", "stored"]);
        assert_eq!(world.node.measure_store(), 0);
    }
}

#[test]
fn a_dead_members_wait_ends_and_its_uncollected_tuple_goes_to_the_next_waiter() {
    let mut world = World::new();
    let (dying, next) = (world.member(0), world.join(1));
    for pattern in [b"t", b"u"] {
        dying.port.locked(SPACE, |space| space.enlist(pattern, Ask::GET, 0)).unwrap();
    }
    assert_eq!(world.outcomes(next, &[put("t", b""), get("t")].concat()), [Outcome::Done]);
    world.close(dying.peer);
    assert_eq!(world.answers(next), [Outcome::Tuple]);
    assert_eq!(world.waits(SPACE), []);
    assert_eq!(dying.store().check(), Err(sng_store::Error::Abandoned));
}
