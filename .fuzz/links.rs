//! Anything that a neighbour may send on a link, under a valid seal or not, beside a module's calls.
#![no_main]

#[allow(dead_code, reason = "other targets use more of it")]
#[path = "support/daemon.rs"]
mod daemon;
#[allow(dead_code, reason = "the simulation uses more of it")]
#[path = "../tsh/node/tests/support/disk.rs"]
mod disk;
#[allow(dead_code, reason = "other targets use more of it")]
#[path = "support/journals.rs"]
mod journals;
#[path = "support/sockets.rs"]
mod sockets;

use std::rc::Rc;
use std::time::{Duration, Instant};

use disk::{Drive, Image, Platter};
use sng_store::limits::LARGE_BYTES;
use sng_wire::control::{Links, Neighbour, Report};
use sng_wire::frame::{Header, Op, Outcome, flag};
use sng_wire::journal::{self, Answer, Entry, Order, Question};
use sng_wire::link::{Kind, LARGE, Lane, OWN, RECORD_BYTES, item_head};
use sng_wire::seal::{Call, Key, LENGTH_BYTES, TAG_BYTES, Terms};
use sockets::{DIALLED, OURS, Sockets};
use tsh_node::Node;
use tsh_node::connection::{Origin, Peers};
use zerocopy::IntoBytes;

const MEMORY: usize = 4 << 20;

/// The places of the link, of a module of the daemon's host, and of one that uses the neighbour.
const LINK: usize = 0;
const MODULE: usize = 1;
const DOOR: usize = 2;

/// What the daemon may hold for each byte that it is sent: an empty tuple has three, and costs 128.
const GROWTH: u64 = 64;

/// Each lane may have begun a large tuple of the greatest size.
const RESERVED: u64 = 3 * (16 << 20);

type Step<'a> = ([u8; 5], &'a [u8]);

struct Link {
    daemon: Sockets<Node>,
    key: Key,
    /// All the bytes that the daemon has been given.
    given: u64,
}

impl Link {
    /// Each is the other's home. The neighbour has a channel 0, which needs no handshake.
    fn open(is_plain: bool, recovers: bool) -> Self {
        let (daemons, spaces) = (vec![1], vec![0, 1]);
        let neighbours = vec![Neighbour { identity: 1, is_client: true, daemons, spaces }];
        let links = Links { is_plain, neighbours, ..Links::default() };
        let disk = Drive::new(&Rc::new(Platter::new(Image::new(), 0).into()));
        let node = match recovers {
            true => daemon::home((links, MEMORY), disk, false).unwrap(),
            false => daemon::node(links, MEMORY),
        };
        let mut daemon = Sockets::new(node, settle);
        let terms = Terms { secret: &daemon::SECRET.into(), callee: 0, is_plain };
        let (call, offer) = Call::new(terms, 1, OURS).unwrap();
        daemon.open(LINK);
        daemon.feed(LINK, &offer);
        let key = call.conclude(&daemon.take(LINK, usize::MAX)).unwrap().sending;
        let mut link = Self { daemon, key, given: 0 };
        let proof = link.seal(Lane::Urgent as u8, b"");
        link.daemon.feed(LINK, &proof);
        link.send(Lane::ToHome as u8, &frame([Kind::Open as u8, OWN, 0], 0, b"", b""), 1);
        link
    }

    fn seal(&mut self, lane: u8, bytes: &[u8]) -> Vec<u8> {
        let mut record = [&[0; LENGTH_BYTES][..], &[lane], bytes, &[0; TAG_BYTES]].concat();
        self.key.seal(&mut record);
        record
    }

    fn feed(&mut self, place: usize, bytes: &[u8], pieces: usize) {
        self.given += bytes.len() as u64;
        bytes.chunks(bytes.len() / pieces + 1).for_each(|piece| self.daemon.feed(place, piece));
    }

    fn send(&mut self, lane: u8, bytes: &[u8], pieces: usize) {
        for part in bytes.chunks(RECORD_BYTES - 1) {
            let record = self.seal(lane, part);
            self.feed(LINK, &record, pieces);
        }
    }

    fn ask(&mut self, request: &[u8]) {
        if !self.daemon.is_open(MODULE) {
            let hello = daemon::connect(&mut self.daemon, MODULE, 3);
            self.daemon.feed(MODULE, hello.as_bytes());
            self.daemon.take(MODULE, usize::MAX);
        }
        self.feed(MODULE, request, 1);
    }
}

/// It may nap, since a put can wait for a recall that is never answered.
fn settle(node: &mut Node, now: Instant, peers: &mut Peers) {
    assert!((0..8).any(|_| (node.settle(now, peers), node.may_sleep(peers)).1), "it spins");
}

fn frame([code, flags, object]: [u8; 3], tag: u32, name: &[u8], body: &[u8]) -> Vec<u8> {
    let header = Header::new(code, tag, name.len(), body.len());
    [Header { flags, object: u32::from(object).into(), ..header }.as_bytes(), name, body].concat()
}

/// A put, a get, a read, a clear or a count, by one of few names or patterns.
fn request([a, b, c]: [u8; 3]) -> Vec<u8> {
    let op = [Op::Put, Op::Get, Op::Get, Op::Read, Op::Clear, Op::Count][usize::from(a % 6)];
    let flags = [flag::DEAL, flag::DEAL, flag::NO_WAIT, 0][usize::from(b % 4)];
    let name = if op == Op::Put || b & 4 > 0 { format!("t{c}") } else { "t*".into() };
    frame([op as u8, flags * u8::from(op == Op::Get), b / 128], 0, name.as_bytes(), b"")
}

/// Tuples whose names follow this label.
fn block(label: &[u8], numbers: &[u8]) -> Vec<u8> {
    let item = |number: &u8| {
        let name = [label, format!("t{number}").as_bytes()].concat();
        [&item_head(name.len(), 1)[..], &name, &[*number]].concat()
    };
    numbers.iter().flat_map(item).collect()
}

/// A put for each odd number, and a take for each even one.
fn tape(object: u32, numbers: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for number in numbers {
        let name = format!("t{}", number / 2).into_bytes();
        let (call, text, name) = match number % 2 {
            0 => (journal::Call::Get, &[][..], &name[..]),
            _ => (journal::Call::Put, &name[..], &[][..]),
        };
        let asked = Entry::new(Question { call, object, text }, Answer::Done);
        Entry { name, ..asked }.write(&mut bytes);
    }
    bytes
}

libfuzzer_sys::fuzz_target!(|input: ([bool; 2], Vec<Step>)| {
    let [is_plain, recovers] = input.0;
    let (mut link, mut is_damaged) = (Link::open(is_plain, recovers), false);
    if recovers {
        link.ask(&journals::enlist([0; 3]));
    }
    let [to_home, from_home] = [Lane::ToHome as u8, Lane::FromHome as u8];
    for ([what, a, b, c, d], data) in input.1 {
        let (pieces, label) = ([1, 2, 3, 20][usize::from(what / 64)], [a % 2, 0, 0, 0]);
        let (name, body) = data.split_at(data.len().min((d % 8).into()));
        let (lane, bytes) = match what % 16 {
            0 => (a % 4, data.to_vec()),
            1 | 2 => (a % 3, frame([a / 3 % 13, b % 4, b / 4 % 8], c.into(), name, body)),
            3 if recovers => {
                let entries = if a < 224 { tape((a % 2).into(), data) } else { data.into() };
                let attempt = u32::from(d % 2).to_le_bytes();
                (to_home, frame([Kind::Taped as u8, 0, b % 5], (c % 2).into(), &attempt, &entries))
            }
            3 => (to_home, frame([Kind::Put as u8, 0, 0], 0, b"", &block(&label, data))),
            4 => (from_home, frame([Kind::Deal as u8, 0, a % 2], 0, b"", &block(b"", data))),
            5 => {
                let (lane, kind) =
                    [(to_home, Kind::Put), (from_home, Kind::Deal)][usize::from(b % 2)];
                let (name, value) =
                    ([&label, name].concat(), vec![0; LARGE_BYTES + 400 * usize::from(c)]);
                (lane, frame([kind as u8, LARGE, a % 2], 0, &name, &value))
            }
            6 => {
                let recall = &u32::from(d % 4).to_le_bytes()[..4 * usize::from(b % 2)];
                (b & 2, frame([Kind::Taken as u8, 0, a % 2], c.into(), b"", recall))
            }
            7..10 => {
                let requests = request([a, b, c]).repeat(1 + usize::from(d % 8));
                (to_home, frame([Kind::Data as u8, 0, 0], 0, b"", &requests))
            }
            10 => {
                link.ask(&request([a, b, c]));
                continue;
            }
            11 if a % 4 == 0 => {
                link.daemon.open_from(DOOR, Origin::Door(1));
                link.feed(DOOR, data, pieces);
                continue;
            }
            11 => {
                link.daemon.take(usize::from(b) % (DIALLED + 1), usize::from(c) * 50);
                continue;
            }
            12 if a % 4 == 0 => {
                link.daemon.close([MODULE, DOOR, DIALLED][usize::from(b % 3)]);
                continue;
            }
            12 if a % 4 == 1 && recovers => {
                let order = Order::Replace { module: (b % 3).into(), attempt: 1 };
                journals::obey(&mut link.daemon, order);
                continue;
            }
            // No byte of a record can change unnoticed, though a length may make the daemon wait.
            13 if a % 16 == 0 => {
                let mut record = link.seal(b % 3, data);
                let at = usize::from(c) % record.len();
                record[at] ^= d.max(1);
                link.feed(LINK, &record, pieces);
                assert!(at < LENGTH_BYTES || is_damaged || !link.daemon.is_open(LINK));
                is_damaged = true;
                continue;
            }
            _ => {
                link.daemon.pass(Duration::from_micros(u64::from(b) << (c % 14)));
                continue;
            }
        };
        link.send(lane, &bytes, pieces);
        assert!(link.daemon.service.store_memory() <= RESERVED + GROWTH * link.given);
    }

    // Once the link is gone, all that was dealt is back, and the daemon serves its own host.
    [LINK, MODULE].into_iter().for_each(|place| link.daemon.close(place));
    link.daemon.pass(Duration::from_secs(1));
    for space in 0..2 {
        link.ask(&frame([Op::Clear as u8, 0, space], 0, b"", b""));
        assert_eq!(link.daemon.take(MODULE, usize::MAX).first(), Some(&(Outcome::Done as u8)));
    }
    let status = link.daemon.service.status(Instant::now());
    assert!(status.objects[..2].iter().all(|it| it.items == 0 && it.waiting.is_empty()));
    let reports = link.daemon.service.take_reports();
    assert!(reports.iter().any(|it| matches!(it, Report::Unlinked(1, _))), "{reports:?}");
    assert!(!reports.iter().any(|it| matches!(it, Report::Fault(_))), "{reports:?}");
});
