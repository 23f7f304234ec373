//! Any frames in any pieces, from four modules that have proved the secret.
#![no_main]

#[path = "support/daemon.rs"]
mod daemon;
#[path = "support/sockets.rs"]
mod sockets;

use std::time::{Duration, Instant};

use sng_store::limits::LAYOUT;
use sng_wire::frame::{HEADER_BYTES, Header, Op, Outcome};
use sng_wire::journal::{Cut, Order};
use sockets::{PLACES, Sockets};
use tsh_node::Node;
use zerocopy::{FromBytes, IntoBytes, TryFromBytes};

const MODULES: usize = 4;

fn join(daemon: &mut Sockets<Node>, place: usize) {
    let hello = daemon::connect(daemon, place, place as u32);
    daemon.feed(place, hello.as_bytes());
    daemon.take(place, usize::MAX);
}

fn frame([code, flags, object]: [u8; 3], name: &[u8], body: &[u8]) -> Vec<u8> {
    let header = Header::new(code, 0, name.len(), body.len());
    [Header { flags, object: u32::from(object).into(), ..header }.as_bytes(), name, body].concat()
}

fn obey(daemon: &mut Sockets<Node>, order: &Order) {
    daemon.service.journal(order, &mut daemon.peers);
    daemon.pass(Duration::ZERO);
}

/// An attach is answered by a zero byte, or else by a member's number, which ends the replies.
fn check_replies(mut bytes: &[u8]) {
    while let Ok((header, rest)) = Header::read_from_prefix(bytes) {
        if header.code == 0 {
            bytes = &bytes[1..];
            continue;
        }
        assert!(Outcome::try_read_from_bytes(&[header.code]).is_ok(), "{header:?}");
        bytes = rest.get(usize::from(header.name_len) + header.body_bytes()..).unwrap_or_default();
    }
}

libfuzzer_sys::fuzz_target!(|script: Vec<([u8; 5], &[u8])>| {
    let (mut daemon, mut replies) = (daemon::start(), [const { Vec::new() }; MODULES]);
    for ([what, a, b, c, d], data) in script {
        let (place, number) = (usize::from(what % 4), u16::from_le_bytes([c, d]));
        if !daemon.is_open(place) {
            join(&mut daemon, place);
            replies[place].clear();
        }
        let (name, body) = data.split_at(data.len().min((d % 8).into()));
        let bytes = match what / 4 % 16 {
            0..6 => frame([a % 26, b, c % 4], name, body),
            // With `--ft`: a put or a fetch with a stamp, an enlistment or a mark, and an order.
            6 if d % 4 > 0 => {
                let mut bytes = frame([d % 4, b, c % 2], name, if d % 4 == 1 { body } else { b"" });
                bytes[3] = a;
                bytes
            }
            6 => {
                let words = [a % 8, a / 8 % 4, b % 8, b / 8 % 8].map(u64::from);
                match c % 4 {
                    0 => frame([Op::Mark as u8, 2, 0], b"", words.as_bytes()),
                    _ => {
                        let thread = u32::from(b % 3).wrapping_sub(1);
                        let enlist = [(a % 3).into(), thread, (c / 4 % 3).into(), 0];
                        frame([Op::Enlist as u8, 0, 0], b"", enlist.as_bytes())
                    }
                }
            }
            7 => {
                let module = u32::from(b % 4);
                let cut = Cut { first: (c % 4).into(), open: (c % 4 + d % 4).into() };
                let cuts = vec![(0, cut); usize::from(d / 128)];
                let rewind = Order::Rewind { module, attempt: (a / 4 % 3).into(), cuts };
                obey(&mut daemon, &Order::Fence(module));
                obey(&mut daemon, if a % 4 == 0 { &Order::Inspect } else { &rewind });
                continue;
            }
            8 => frame(
                [a % 26, b % 4, b / 64],
                &data[..data.len().min(255)],
                &vec![0; number.into()],
            ),
            9 => {
                match a % 4 {
                    0 => daemon.service.give_up(),
                    1 => daemon.service.module_ended((b % 4).into()),
                    2 => daemon.service.audit((b % 4).into()),
                    _ => _ = daemon.service.status(Instant::now()),
                }
                daemon.pass(Duration::ZERO);
                continue;
            }
            10 if a % 8 == 0 => frame([Op::Attach as u8, 0, 0], b"", &LAYOUT.to_le_bytes()),
            10..13 => data.to_vec(),
            13 | 14 => {
                replies[place].extend(daemon.take(place, number.into()));
                continue;
            }
            _ => {
                daemon.close(place);
                continue;
            }
        };
        for piece in bytes.chunks(bytes.len() / [1, 2, 3, 20][usize::from(what / 64)] + 1) {
            daemon.feed(place, piece);
        }
    }
    replies.iter().for_each(|bytes| check_replies(bytes));

    // Whatever they did, the daemon serves the next client, and gives back all its memory.
    daemon.service.module_ended(1);
    (0..PLACES).for_each(|place| daemon.close(place));
    for module in daemon.service.status(Instant::now()).joined {
        obey(&mut daemon, &Order::Retire(module));
    }
    join(&mut daemon, 0);
    for space in 0..2 {
        daemon.feed(0, &frame([Op::Clear as u8, 0, space], b"", b""));
        let reply = daemon.take(0, usize::MAX);
        assert_eq!((reply.len(), reply[0]), (HEADER_BYTES, Outcome::Done as u8));
    }
    assert!(
        daemon
            .service
            .status(Instant::now())
            .objects
            .iter()
            .all(|object| object.waiting.is_empty())
    );
    assert_eq!((daemon.service.measure_store(), daemon.service.own_memory()), (0, 0));
});
