//! A daemon's sockets, on a made-up network and clock.

use std::collections::BTreeSet;
use std::time::Duration;

use sng_wire::control::{self, Kind, Wait};
use sng_wire::frame::{HEADER_BYTES, Header, Op, Outcome, PIPE_WINDOW, flag};
use sng_wire::handshake::{Greeting, Hello, Versions, Welcome};
use sng_wire::limits::{HANDSHAKE_TIME, WAITING_REQUESTS};
use zerocopy::{FromBytes, IntoBytes, TryFromBytes};

use super::*;
use crate::limits::PIPE_BYTES;
use crate::link::Intent;

const SECRET: [u8; 32] = [7; 32];
const SPACE: u32 = 0;
const PIPE: u32 = 1;
const WRITER: u32 = 1;
const READER: u32 = 2;

type Reply = (Outcome, Vec<u8>, Vec<u8>);

struct World {
    node: Node,
    peers: Peers,
    now: Instant,
}

fn frame(op: Op, flags: u8, object: u32, name: &[u8], body: &[u8]) -> Vec<u8> {
    let header =
        Header { flags, object: object.into(), ..Header::new(op as u8, 0, name.len(), body.len()) };
    [header.as_bytes(), name, body].concat()
}

/// The whole replies at the start of `bytes`.
fn parse(mut bytes: &[u8]) -> Vec<Reply> {
    let mut replies = Vec::new();
    while let Ok((header, rest)) = Header::read_from_prefix(bytes)
        && let Some((both, rest)) =
            rest.split_at_checked(usize::from(header.name_len) + header.body_bytes())
    {
        let (name, body) = both.split_at(header.name_len.into());
        replies.push((
            Outcome::try_read_from_bytes(&[header.code]).unwrap(),
            name.to_vec(),
            body.to_vec(),
        ));
        bytes = rest;
    }
    replies
}

impl World {
    fn new(memory_limit: usize) -> Self {
        let objects =
            [("tasks", Kind::Space), ("flow", Kind::Pipe { writer: WRITER, reader: READER })]
                .map(|(name, kind)| control::Object { name: name.into(), kind });
        let setup = Setup {
            copies: Vec::new(),
            secret: SECRET.into(),
            identity: 0,
            tcp: None,
            io: None,
            memory_limit: None,
            processors: 1,
            objects: objects.into(),
        };
        let now = Instant::now();
        Self { node: Node::new(&setup, memory_limit, now).unwrap(), peers: Peers::default(), now }
    }

    fn accept(&mut self) -> (Peer, Greeting) {
        let peer = self.peers.add();
        self.node.opened(peer, Origin::Local, self.now, &mut self.peers);
        (peer, Greeting::read_from_bytes(&self.drain(peer, usize::MAX)).unwrap())
    }

    fn hello(&mut self, secret: [u8; 32], module: u32, versions: Versions) -> Peer {
        let (peer, greeting) = self.accept();
        self.feed(
            peer,
            Hello::new(&greeting, &secret.into(), module, versions, [0; 16]).as_bytes(),
        );
        peer
    }

    fn join(&mut self, module: u32) -> Peer {
        let peer = self.hello(SECRET, module, VERSIONS);
        assert_eq!(self.drain(peer, usize::MAX).len(), size_of::<Welcome>());
        peer
    }

    fn feed(&mut self, peer: Peer, bytes: &[u8]) {
        self.node.received(peer, bytes, &mut self.peers);
        self.node.poll(self.now, 0, &mut self.peers);
    }

    /// Sends at most `limit` bytes of the outbox.
    fn drain(&mut self, peer: Peer, limit: usize) -> Vec<u8> {
        let outbox = self.peers.outbox(peer);
        let mut bytes = outbox.chunks().map(|chunk| &chunk[..]).collect::<Vec<_>>().concat();
        bytes.truncate(limit);
        let total = outbox.advance(bytes.len());
        self.node.sent(peer, total, &mut self.peers);
        bytes
    }

    fn call(&mut self, peer: Peer, request: &[u8]) -> Vec<Reply> {
        self.feed(peer, request);
        parse(&self.drain(peer, usize::MAX))
    }

    fn outcomes(&mut self, peer: Peer, request: &[u8]) -> Vec<Outcome> {
        self.call(peer, request).into_iter().map(|reply| reply.0).collect()
    }

    #[track_caller]
    fn assert_refused(&mut self, peer: Peer, request: &[u8], words: &str) {
        let [(Outcome::Refused, _, reason)] = &self.call(peer, request)[..] else {
            panic!("not refused")
        };
        assert!(str::from_utf8(reason).unwrap().contains(words), "{}", reason.escape_ascii());
    }

    /// For each object with samples: its index, its tasks, its waits, and the gets that had none.
    /// A second passes, so that events as few as a test's are all sampled.
    fn times(&mut self) -> Vec<(usize, u64, u64, u64)> {
        self.now += Duration::from_secs(1);
        let count = |samples: &[control::Sample], is_zero: bool| -> u64 {
            samples.iter().filter(|it| (it.1 == 0) == is_zero).map(|it| it.2).sum()
        };
        let counts = |it: Times| {
            (it.object, count(&it.tasks, false), count(&it.waits, false), count(&it.waits, true))
        };
        self.node.take_times(self.now).into_iter().map(counts).collect()
    }

    fn close(&mut self, peer: Peer) {
        self.node.closed(peer, &mut self.peers);
        self.peers.remove(peer);
        self.node.poll(self.now, 0, &mut self.peers);
    }
}

#[test]
fn frames_have_the_documented_bytes() {
    let mut world = World::new(usize::MAX);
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
    let mut world = World::new(usize::MAX);
    let wrong = world.hello([8; 32], 0, VERSIONS);
    let (browser, _) = world.accept();
    world.feed(browser, b"G");
    for peer in [wrong, browser] {
        world.feed(peer, &frame(Op::Put, 0, SPACE, b"x", b""));
        assert_eq!(world.peers.intent(peer), Intent::Abort);
        assert!(world.peers.outbox(peer).is_empty());
    }
    assert_eq!(world.node.status().objects[0].puts, 0);

    let ((silent, _), member) = (world.accept(), world.join(0));
    let deadline = world.now + HANDSHAKE_TIME;
    let early = deadline - Duration::from_millis(1);
    assert_eq!(world.node.idle(early, &mut world.peers), Idle::WaitUntil(deadline));
    assert_eq!(world.peers.intent(silent), Intent::Keep);
    assert_eq!(world.node.idle(deadline, &mut world.peers), Idle::Wait);
    assert_eq!(
        [silent, member].map(|peer| world.peers.intent(peer)),
        [Intent::Abort, Intent::Keep]
    );
}

#[test]
fn a_library_of_another_version_is_reported() {
    let mut world = World::new(usize::MAX);
    let future = Versions { oldest: 90, newest: 91 };
    let peer = world.hello(SECRET, 4, future);
    assert_eq!(world.peers.intent(peer), Intent::Finish);
    assert!(
        matches!(world.node.take_reports()[..], [Report::Incompatible { module: 4, versions }] if versions == future)
    );
}

#[test]
fn a_bad_request_is_refused_and_costs_no_tuple() {
    let mut world = World::new(4000);
    let peer = world.join(0);
    world.call(peer, &frame(Op::Put, 0, SPACE, b"kept", b"value"));
    let mut unknown = frame(Op::Put, 0, SPACE, b"kept", b"body");
    unknown[0] = 99;
    for (request, words) in [
        (unknown, "99 is not an operation"),
        (frame(Op::Get, 0, 9, b"*", b""), "no object number 9"),
        (frame(Op::Get, 0x80, SPACE, b"*", b""), "flags"),
        (frame(Op::Get, 0, SPACE, b"*", b"xy"), "body of 2 bytes"),
        (frame(Op::Get, 0, SPACE, &[b'*'; 128], b""), "127 bytes"),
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
    assert_eq!(kept, [(Outcome::Tuple, b"kept".to_vec(), b"value".to_vec())]);
    assert_eq!(world.node.memory(), 0);
}

#[test]
fn waiting_requests_are_limited_and_shown() {
    let mut world = World::new(usize::MAX);
    let peer = world.join(3);
    let read = frame(Op::Read, 0, SPACE, b"a*", b"");
    assert_eq!(world.call(peer, &read.repeat(WAITING_REQUESTS)), []);
    world.assert_refused(peer, &read, "which is the limit");
    let waiting = world.node.status().objects.remove(0).waiting;
    assert_eq!((waiting.len(), waiting[0].module), (WAITING_REQUESTS, 3));
    assert_eq!(waiting[0].wait, Wait::Read("a*".into()));
}

#[test]
fn takes_are_timed_but_not_reads_nor_what_is_given_up() {
    let mut world = World::new(usize::MAX);
    let (master, worker) = (world.join(0), world.join(1));
    let (put, get) = (frame(Op::Put, 0, SPACE, b"t", b""), frame(Op::Get, 0, SPACE, b"t", b""));
    world.call(master, &put);
    world.call(worker, &frame(Op::Read, 0, SPACE, b"t", b""));
    assert_eq!(world.times(), []);
    world.call(worker, &get);
    assert_eq!(world.times(), [(0, 0, 0, 1)]);

    world.call(worker, &frame(Op::Read, 0, SPACE, b"u", b""));
    world.call(worker, &frame(Op::Cancel, flag::QUIET, SPACE, b"u", b""));
    world.call(worker, &get);
    assert_eq!(world.times(), [(0, 1, 0, 0)]);
    world.call(worker, &frame(Op::Cancel, flag::QUIET, SPACE, b"t", b""));
    world.call(worker, &get);
    assert_eq!(world.times(), []);
    world.call(master, &put);
    assert_eq!(world.times(), [(0, 0, 1, 0)]);

    world.drain(worker, usize::MAX);
    world.close(worker);
    let successor = world.join(2);
    assert_eq!(successor, worker);
    world.call(successor, &get);
    assert_eq!(world.times(), []);
}

#[test]
fn a_pipes_reader_waits_once_for_the_messages_that_come_together() {
    let mut world = World::new(usize::MAX);
    let (writer, reader) = (world.join(WRITER), world.join(READER));
    let [watch, send, receive] =
        [Op::Watch, Op::Send, Op::Receive].map(|op| frame(op, 0, PIPE, b"", b""));
    world.call(reader, &watch);
    world.call(writer, &send.repeat(3));
    world.call(reader, &receive);
    assert_eq!(world.times(), [(1, 0, 1, 2)]);
    world.call(reader, &receive);
    assert_eq!(world.times(), [(1, 3, 0, 0)]);
}

#[test]
fn a_client_that_never_reads_is_dropped() {
    let mut world = World::new(usize::MAX);
    let peer = world.join(0);
    world.feed(peer, &frame(Op::Put, 0, SPACE, b"x", &[0; 1000]));
    world.feed(peer, &frame(Op::Read, 0, SPACE, b"x", b"").repeat(WAITING_REQUESTS));
    assert_eq!(world.peers.intent(peer), Intent::Keep);
    world.feed(peer, &frame(Op::Read, 0, SPACE, b"x", b"").repeat(2 * WAITING_REQUESTS));
    assert_eq!(world.peers.intent(peer), Intent::Abort);
}

#[test]
fn an_unsent_tuple_returns_to_the_front() {
    let mut world = World::new(usize::MAX);
    let (dying, other) = (world.join(0), world.join(1));
    world.feed(dying, &frame(Op::Get, 0, SPACE, b"*", b"").repeat(3));
    for name in [b"a", b"b", b"c", b"d"] {
        world.call(other, &frame(Op::Put, 0, SPACE, name, b""));
    }
    assert_eq!(parse(&world.drain(dying, HEADER_BYTES + 2)).len(), 1);
    world.close(dying);
    let left = world.call(other, &frame(Op::Get, flag::NO_WAIT, SPACE, b"*", b"").repeat(4));
    assert_eq!(
        left.iter().map(|reply| &reply.1[..]).collect::<Vec<_>>(),
        [&b"b"[..], b"c", b"d", b""]
    );
}

#[test]
fn a_pipe_ends_only_after_the_messages_still_on_their_way() {
    let mut world = World::new(usize::MAX);
    let (writer, reader) = (world.join(WRITER), world.join(READER));
    let receive = frame(Op::Receive, 0, PIPE, b"", b"");
    assert_eq!(world.outcomes(writer, &frame(Op::Send, 0, PIPE, b"", b"1")), [Outcome::Done]);
    world.node.module_ended(WRITER);
    assert_eq!(world.outcomes(reader, &receive.repeat(2)), [Outcome::Message]);
    world.feed(writer, &frame(Op::Send, flag::QUIET, PIPE, b"", b"2").repeat(2));
    world.close(writer);
    assert_eq!(
        world.outcomes(reader, &receive),
        [Outcome::Message, Outcome::Message, Outcome::End]
    );
    assert_eq!(world.outcomes(reader, &receive), [Outcome::End]);
}

#[test]
fn a_full_pipe_holds_its_writer_until_the_reader_reads_or_ends() {
    let mut world = World::new(usize::MAX);
    let (writer, reader) = (world.join(WRITER), world.join(READER));
    let send = frame(Op::Send, 0, PIPE, b"", &vec![0; PIPE_BYTES]);
    assert_eq!(world.outcomes(writer, &send), []);
    assert_eq!(world.node.status().objects[1].waiting[0].wait, Wait::Room);
    world.call(reader, &frame(Op::Receive, 0, PIPE, b"", b""));
    assert_eq!(world.outcomes(writer, &send), [Outcome::Done]);
    world.node.module_ended(READER);
    world.assert_refused(writer, b"", "the reader of pipe \"flow\" has ended");
    assert_eq!(world.node.memory(), 0);
}

#[test]
fn a_link_that_breaks_before_a_module_is_drained_is_reported() {
    let mut world = World::new(1 << 20);
    let (module, home) = (world.join(WRITER), br#"{"identity":1,"address":{"tcp":"127.0.0.1:1"}}"#);
    world.feed(module, &frame(Op::Attach, 0, 0, b"", home));
    let mut changed = std::iter::from_fn(|| world.peers.next_changed());
    let (link, _) = changed.find(|(_, dial)| dial.is_some()).unwrap();
    world.close(module);
    world.node.drain(WRITER);
    world.close(link);
    assert!(matches!(
        world.node.take_reports()[..],
        [Report::LostLink(_), Report::Drained(WRITER)]
    ));
}

#[test]
fn a_send_waits_for_those_of_the_connection_that_it_follows() {
    let mut world = World::new(1 << 20);
    let (first, second) = (world.join(WRITER), world.join(WRITER));
    let send = |flags| frame(Op::Send, flags, PIPE, b"", b"x");
    let follow = |count: u64| frame(Op::Follow, 0, PIPE, b"", &count.to_le_bytes());
    assert_eq!(world.outcomes(first, &send(0)), [Outcome::Done]);
    assert_eq!(world.outcomes(second, &follow(1)), []);
    world.feed(first, &send(flag::QUIET));
    assert_eq!(world.outcomes(second, &follow(2)), [Outcome::Done]);
    world.close(first);
    assert_eq!(world.outcomes(second, &[]), [Outcome::Done]);
}

#[test]
fn a_writer_beyond_its_window_is_dropped() {
    let mut world = World::new(usize::MAX);
    let writer = world.join(WRITER);
    world.call(writer, &frame(Op::Send, 0, PIPE, b"", b""));
    let quiet = frame(Op::Send, flag::QUIET, PIPE, b"", b"");
    world.feed(writer, &quiet.repeat(PIPE_WINDOW / HEADER_BYTES));
    assert_eq!(world.peers.intent(writer), Intent::Keep);
    world.feed(writer, &quiet);
    assert_eq!(world.peers.intent(writer), Intent::Abort);
}

/// One simulated client: the bytes that it has yet to send, and those that it has been sent.
struct Program {
    peer: Peer,
    unsent: Vec<u8>,
    received: Vec<u8>,
}

#[test]
fn no_tuple_is_lost_or_doubled_by_split_frames_and_deaths() {
    let value_of = |name: &[u8]| name.repeat(usize::from(name[name.len() - 1] % 4).pow(5) * 3);
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new(usize::MAX);
        let start =
            |world: &mut World| Program { peer: world.join(0), unsent: vec![], received: vec![] };
        let mut programs: Vec<_> = (0..4).map(|_| start(&mut world)).collect();
        let mut replies = Vec::new();
        for step in 0..400 {
            let program = &mut programs[random.usize(..4)];
            let amount = 1 << random.usize(..13);
            match random.u8(..40) {
                0 => {
                    world.close(program.peer);
                    replies.extend(parse(&std::mem::replace(program, start(&mut world)).received));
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
                        body.bytes.extend(program.unsent.drain(..count));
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
            replies.extend(parse(&program.received));
        }
        let (last, puts) = (world.join(0), world.node.status().objects[0].puts);
        replies
            .extend(world.call(last, &frame(Op::Get, flag::NO_WAIT, SPACE, b"*", b"").repeat(400)));
        let mut seen = BTreeSet::new();
        for (_, name, value) in replies.into_iter().filter(|reply| reply.0 == Outcome::Tuple) {
            assert_eq!(value, value_of(&name), "seed {seed}");
            assert!(seen.insert(name), "seed {seed}: taken twice");
        }
        assert_eq!((seen.len() as u64, world.node.memory()), (puts, 0), "seed {seed}");
    }
}

#[test]
fn random_frames_never_panic() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new(100_000);
        let peers = [world.join(WRITER), world.join(READER)];
        for _ in 0..100 {
            let mut request = frame(
                Op::Put,
                random.u8(..3),
                random.u32(..3),
                &b"a*"[..random.usize(..3)],
                &b"abcd"[..random.usize(..2) * 4],
            );
            request[0] = random.u8(..9);
            if random.u8(..20) == 0 {
                let at = random.usize(..request.len());
                request[at] = random.u8(..);
            }
            world.call(peers[random.usize(..2)], &request);
        }
        peers.into_iter().for_each(|peer| world.close(peer));
        assert!(
            world.node.status().objects.iter().all(|object| object.waiting.is_empty()),
            "seed {seed}"
        );
    }
}
