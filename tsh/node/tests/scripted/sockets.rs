//! Clients that have only a socket.

use std::collections::BTreeSet;
use std::time::Duration;

use sng_store::limits::LARGE_BYTES;
use sng_wire::control::{Report, Wait};
use sng_wire::frame::{HEADER_BYTES, Header, Op, Outcome};
use sng_wire::handshake::{VERSIONS, Versions};
use sng_wire::limits::{HANDSHAKE_TIME, WAITING_REQUESTS};
use tsh_node::connection::{Idle, Intent, Origin, Peer, Service};
use zerocopy::IntoBytes;

use crate::support::{Reply, SECRET, for_seeds, frame};
use crate::world::{PIPE, READER, SPACE, WRITER, World, get, put, replies, try_get};

#[test]
fn frames_have_the_documented_bytes() {
    let mut world = World::new();
    let peer = world.join(0);
    let mut exchange = |request: &[u8], reply: &[u8]| {
        world.feed(peer, request);
        assert_eq!(world.drain(peer, usize::MAX), reply);
    };
    exchange(
        b"\x01\0\x02\0\0\0\0\0\x09\0\0\0\x03\0\0\0t1abc",
        b"\x80\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0",
    );
    exchange(
        b"\x01\0\x02\0\0\0\0\0\x09\0\0\0\x03\0\0\0t1xyz",
        b"\x81\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0",
    );
    exchange(
        b"\x03\0\x01\0\0\0\0\0\x0a\0\0\0\x04\0\0\0*\x02\0\0\0",
        b"\x82\0\x02\0\0\0\0\0\x0a\0\0\0\x02\0\0\0t1xy",
    );
    exchange(
        b"\x02\0\x02\0\0\0\0\0\x0b\0\0\0\0\0\0\0t?",
        b"\x82\0\x02\0\0\0\0\0\x0b\0\0\0\x03\0\0\0t1xyz",
    );
    exchange(b"\x02\x01\x01\0\0\0\0\0\x0c\0\0\0\0\0\0\0*", b"\x83\0\0\0\0\0\0\0\x0c\0\0\0\0\0\0\0");
    exchange(b"\x7f\0\0\0\0\0\0\0\0\0\0\0\x03\0\0\0any", b"");
    exchange(b"\x04\0\0\0\0\0\0\0\x0d\0\0\0\0\0\0\0", b"\x80\0\0\0\0\0\0\0\x0d\0\0\0\0\0\0\0");
}

#[test]
fn strangers_are_dropped_without_a_word() {
    let mut world = World::new();
    let wrong = world.hello([8; 32], 0, VERSIONS);
    let (browser, _) = world.accept(Origin::Local);
    world.feed(browser, b"G");
    for peer in [wrong, browser] {
        world.feed(peer, &frame(Op::Put, 0, SPACE, b"x", b""));
        assert_eq!(world.peers.intent(peer), Intent::Abort);
        assert!(world.peers.outbox(peer).is_empty());
    }
    assert_eq!(world.status(SPACE).puts, 0);

    let ((silent, _), member) = (world.accept(Origin::Local), world.join(0));
    let deadline = world.now + HANDSHAKE_TIME;
    let early = deadline - Duration::from_millis(1);
    for now in [world.now, early] {
        assert_eq!(world.node.idle(now, &mut world.peers), Idle::WaitUntil(deadline));
    }
    assert_eq!(world.peers.intent(silent), Intent::Keep);
    assert_eq!(world.node.idle(deadline, &mut world.peers), Idle::Wait);
    assert_eq!(
        [silent, member].map(|peer| world.peers.intent(peer)),
        [Intent::Abort, Intent::Keep]
    );
}

#[test]
fn a_library_of_another_version_is_reported() {
    let mut world = World::new();
    let future = Versions { oldest: 90, newest: 91 };
    let peer = world.hello(SECRET, 4, future);
    assert_eq!(world.peers.intent(peer), Intent::Finish);
    assert!(
        matches!(world.node.take_reports()[..], [Report::Incompatible { module: 4, versions }] if versions == future)
    );
}

#[test]
fn a_bad_request_is_refused_and_costs_no_tuple() {
    let mut world = World::with_memory(4000);
    let peer = world.join(0);
    world.call(peer, &frame(Op::Put, 0, SPACE, b"kept", b"value"));
    let mut unknown = frame(Op::Put, 0, SPACE, b"kept", b"body");
    unknown[0] = 99;
    for (request, words) in [
        (unknown, "99 is not an operation"),
        (frame(Op::Get, 0, 9, b"*", b""), "no object number 9"),
        (frame(Op::Get, 0x80, SPACE, b"*", b""), "flags"),
        (frame(Op::Get, 0, SPACE, b"*", b"xy"), "body of 2 bytes"),
        ([Header::new(Op::Get as u8, 0, 128, 0).as_bytes(), &[b'*'; 128]].concat(), "127 bytes"),
        (frame(Op::Get, 0, PIPE, b"*", b""), "\"flow\""),
        (frame(Op::Send, 0, PIPE, b"", b"not the writer"), "\"flow\""),
        (frame(Op::Put, 0, SPACE, b"kept", &[0; 5000]), "limit is 4000"),
    ] {
        world.assert_refused(peer, &request, words);
        let (last, start) = request.split_last().unwrap();
        start.iter().for_each(|byte| world.feed(peer, &[*byte]));
        world.assert_refused(peer, &[*last], words);
    }
    let kept = world.call(peer, &frame(Op::Get, 0, SPACE, b"*", b""));
    assert_eq!(
        kept,
        [Reply { outcome: Outcome::Tuple, flags: 0, name: b"kept".into(), body: b"value".into() }]
    );
    assert_eq!(world.node.measure_store(), 0);
}

#[test]
fn waiting_requests_are_limited_and_shown() {
    let mut world = World::new();
    let peer = world.join(3);
    let read = frame(Op::Read, 0, SPACE, b"a*", b"");
    assert_eq!(world.call(peer, &read.repeat(WAITING_REQUESTS)), []);
    world.assert_refused(peer, &read, "which is the limit");
    let waiting = world.status(SPACE).waiting;
    assert_eq!((waiting.len(), waiting[0].module), (WAITING_REQUESTS, 3));
    assert_eq!(waiting[0].wait, Wait::Read("a*".into()));
}

#[test]
fn a_client_that_never_reads_is_dropped() {
    // Replies that are gathered, that each have a copy, and that each have a loan.
    for len in [1000, 1100, LARGE_BYTES] {
        let mut world = World::new();
        let (peer, read) = (world.join(0), frame(Op::Read, 0, SPACE, b"x", b""));
        world.feed(peer, &put("x", &vec![0; len]));
        world.feed(peer, &read.repeat(WAITING_REQUESTS));
        assert_eq!(world.peers.intent(peer), Intent::Keep);
        world.feed(peer, &read.repeat(2 * WAITING_REQUESTS));
        assert_eq!(world.peers.intent(peer), Intent::Abort, "{len} bytes");
    }
}

#[test]
fn an_unsent_tuple_returns_to_the_front() {
    for len in [0, 2000, LARGE_BYTES] {
        let mut world = World::new();
        let (dying, other) = (world.join(0), world.join(1));
        world.feed(dying, &get("*").repeat(3));
        for name in ["a", "b", "c", "d"] {
            world.call(other, &put(name, &vec![0; len]));
        }
        assert_eq!(replies(&world.drain(dying, HEADER_BYTES + len + 2)).len(), 1);
        world.close(dying);
        assert_eq!(world.empty_space(), ["b", "c", "d"]);
        assert_eq!((world.status(SPACE).takes, world.node.measure_store()), (4, 0));
    }
}

/// One simulated client: the bytes that it has yet to send, and those that it has been sent.
struct Program {
    peer: Peer,
    unsent: Vec<u8>,
    received: Vec<u8>,
}

#[test]
fn no_tuple_is_lost_or_doubled_by_split_frames_and_deaths() {
    let value_of = |name: &[u8]| name.repeat(usize::from(name[name.len() - 1] % 4).pow(7));
    for_seeds(150, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new();
        let start =
            |world: &mut World| Program { peer: world.join(0), unsent: vec![], received: vec![] };
        let mut programs: Vec<_> = (0..4).map(|_| start(&mut world)).collect();
        let mut all = Vec::new();
        for step in 0..400 {
            let program = &mut programs[random.usize(..4)];
            let amount = 1 << random.usize(..15);
            match random.u8(..40) {
                0 => {
                    world.close(program.peer);
                    all.extend(replies(&std::mem::replace(program, start(&mut world)).received));
                }
                1..7 => {
                    let name = format!("{}{step}", ["a", "b"][random.usize(..2)]).into_bytes();
                    program.unsent.extend(frame(Op::Put, 0, SPACE, &name, &value_of(&name)));
                }
                7..12 => {
                    let pattern = [&b"*"[..], b"a*", b"b*", b"*1"][random.usize(..4)];
                    program.unsent.extend(frame(Op::Get, random.u8(..2), SPACE, pattern, b""));
                }
                12..16 => {
                    if let Some(mut body) = world.node.lend_body(program.peer) {
                        let count = amount.min(body.missing()).min(program.unsent.len());
                        body.unfilled()[..count]
                            .copy_from_slice(program.unsent.drain(..count).as_slice());
                        body.advance(count);
                        world.node.return_body(program.peer, body, &mut world.peers);
                    }
                }
                16..32 => {
                    let bytes: Vec<_> =
                        program.unsent.drain(..amount.min(program.unsent.len())).collect();
                    world.feed(program.peer, &bytes);
                }
                _ => program.received.extend(world.drain(program.peer, amount)),
            }
        }
        for program in programs {
            world.close(program.peer);
            all.extend(replies(&program.received));
        }
        let (last, puts) = (world.join(0), world.status(SPACE).puts);
        all.extend(world.call(last, &try_get("*").repeat(400)));
        let mut seen = BTreeSet::new();
        for Reply { name, body, .. } in all.into_iter().filter(|it| it.outcome == Outcome::Tuple) {
            assert_eq!(body, value_of(&name));
            assert!(seen.insert(name), "taken twice");
        }
        assert_eq!((seen.len() as u64, world.node.measure_store()), (puts, 0));
    });
}

#[test]
fn random_frames_never_panic() {
    for_seeds(300, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::with_memory(100_000);
        let peers = [world.join(WRITER), world.join(READER)];
        for _ in 0..100 {
            let mut request = frame(
                Op::Put,
                random.u8(..3),
                random.u32(..3),
                &b"a*"[..random.usize(..3)],
                &[0; 8][..random.usize(..3) * 4],
            );
            request[0] = random.u8(..26);
            if random.u8(..20) == 0 {
                let at = random.usize(..request.len());
                request[at] = random.u8(..);
            }
            world.feed(peers[random.usize(..2)], &request);
        }
        peers.into_iter().for_each(|peer| world.close(peer));
        assert!(
            world.node.status(world.now).objects.iter().all(|object| object.waiting.is_empty())
        );
    });
}
