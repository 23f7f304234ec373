//! Puts at the memory limit.

use sng_store::{Ask, Draft, Error, Room};
use sng_wire::control::{Report, Wait};
use sng_wire::frame::{Op, Outcome, flag};
use tsh_node::Rest;
use tsh_node::connection::Peer;

use crate::support::frame;
use crate::world::{Member, SPACE, World, get, put};

const LIMIT: usize = 200_000;
const VALUE: &[u8] = &[0; 1000];

/// Puts until the store has no room, and then until the node has none.
fn fill(world: &mut World, member: &mut Member, socket: Peer) {
    let mut names = (0..LIMIT / VALUE.len()).map(|number| format!("t{number:03}"));
    assert_eq!(names.find_map(|name| member.put(&name, VALUE).err()), Some(Error::NoRoom));
    assert!(names.any(|name| world.outcomes(socket, &put(&name, VALUE)).is_empty()));
    assert_eq!((world.rest, world.waits(SPACE)), (Rest::Sleep, vec![Wait::Memory]));
    world.settle();
}

/// A member that has filled the space, and its socket with a put that waits.
fn full_world() -> (World, Member, Peer) {
    let mut world = World::with_memory(LIMIT);
    let (mut member, socket) = (world.member(0), world.join(0));
    // Only a pattern that is repeated takes no lock.
    (0..8).for_each(|_| assert_eq!(member.take(SPACE), None));
    fill(&mut world, &mut member, socket);
    (world, member, socket)
}

fn losses(world: &mut World) -> Vec<Report> {
    world.node.audit_all();
    world.node.take_reports()
}

#[test]
fn each_take_of_a_member_lets_one_waiting_put_through() {
    let (mut world, mut member, socket) = full_world();
    for number in 0..5 {
        world.feed(socket, &put(&format!("u{number:03}"), VALUE));
        member.take(SPACE).unwrap();
        world.hear_bell();
        assert_eq!(world.answers(socket), [Outcome::Done]);
    }
    member.take(SPACE).unwrap();
    world.hear_bell();
    assert_eq!(world.answers(socket), [Outcome::Done]);
    member.take(SPACE).unwrap();
    assert!(!world.has_rung());
}

#[test]
fn a_put_that_adds_nothing_or_is_a_result_does_not_wait() {
    let (mut world, member, _) = full_world();
    let (other, late) = (world.join(1), world.join(2));
    let result = frame(Op::Put, flag::RESERVE, SPACE, b"result", VALUE);
    let requests = [put("t000", VALUE), result].concat();
    assert_eq!(world.outcomes(other, &requests), [Outcome::Replaced, Outcome::Done]);

    assert_eq!(world.outcomes(late, &put("wanted", VALUE)), []);
    member.port.locked(SPACE, |space| space.enlist(b"wanted", Ask::GET, 0)).unwrap();
    world.hear_bell();
    assert_eq!(world.answers(late), [Outcome::Done]);
}

#[test]
fn a_waiting_put_gets_the_room_of_a_loan_that_is_dropped_or_dies_with_its_member() {
    for dies in [false, true] {
        let mut world = World::with_memory(LIMIT);
        let (member, socket) = (world.member(0), world.join(1));
        let draft = Draft::new(&member.store(), LIMIT / 2, Room::Ordinary).unwrap();
        assert_eq!(world.outcomes(socket, &put("t", &[0; LIMIT / 2])), []);
        if dies {
            world.close(member.peer);
        } else {
            drop(draft);
            world.hear_bell();
        }
        assert_eq!(world.answers(socket), [Outcome::Done]);
    }
}

#[test]
fn a_waiting_put_gets_the_room_of_a_tuple_once_that_is_sent() {
    let mut world = World::with_memory(LIMIT);
    let (getter, putter) = (world.join(0), world.join(1));
    world.feed(getter, &[put("t", &[0; LIMIT / 2]), get("t")].concat());
    assert_eq!(world.outcomes(putter, &put("u", &[0; LIMIT / 2])), []);
    world.drain(getter, usize::MAX);
    assert_eq!(world.answers(putter), [Outcome::Done]);
}

#[test]
fn giving_up_opens_the_reserve_and_then_refuses() {
    let (mut world, _, socket) = full_world();
    world.node.give_up();
    assert_eq!(world.outcomes(socket, b""), [Outcome::Done]);
    let is_refused =
        |number| world.outcomes(socket, &put(&format!("u{number}"), VALUE)) == [Outcome::Refused];
    assert!(matches!((0..100).position(is_refused), Some(20..=25)));
    world.assert_refused(socket, &put("last", VALUE), "nobody can make room");
    assert!(world.node.measure_store() <= LIMIT as u64);
    assert!(matches!(&losses(&mut world)[..], [Report::Lost(0, text)] if text.contains("1 more")));
}

#[test]
fn puts_wait_again_once_members_have_had_room() {
    let (mut world, mut member, socket) = full_world();
    world.node.give_up();
    assert_eq!(world.outcomes(socket, b""), [Outcome::Done]);
    while member.take(SPACE).is_some() {}
    assert_eq!(member.put("first", VALUE), Err(Error::Declined));
    assert_eq!(world.outcomes(socket, &put("first", VALUE)), [Outcome::Done]);
    fill(&mut world, &mut member, socket);
    assert!(world.node.store_memory() <= LIMIT as u64 / 8 * 7);
}

#[test]
fn a_member_makes_a_refusal_good_by_way_of_the_node() {
    let mut world = World::with_memory(LIMIT);
    let (mut member, socket) = (world.member(0), world.join(0));
    world.assert_refused(socket, &put("t", &[0; LIMIT]), "can never fit");
    for name in ["other", "t"] {
        assert_eq!(member.put(name, b""), Err(Error::Declined));
        assert_eq!(world.outcomes(socket, &put(name, b"")), [Outcome::Done]);
    }
    assert_eq!(member.put("t", b""), Ok(true));
    assert!(losses(&mut world).is_empty());

    world.assert_refused(socket, &put("u", &[0; LIMIT]), "can never fit");
    assert!(matches!(losses(&mut world)[..], [Report::Lost(0, _)]));
    assert_eq!(member.put("u", b""), Ok(false));
}
