//! Any frames in any pieces, from four modules that have proved the secret, with or without journals.
#![no_main]

#[path = "support/daemon.rs"]
mod daemon;
#[allow(dead_code, reason = "the simulation uses more of it")]
#[path = "../tsh/node/tests/support/disk.rs"]
mod disk;
#[path = "support/journals.rs"]
mod journals;
#[path = "support/sockets.rs"]
mod sockets;

use std::rc::Rc;
use std::time::{Duration, Instant};

use daemon::join;
use journals::{enlist, frame, obey};
use sng_store::limits::LAYOUT;
use sng_wire::frame::{HEADER_BYTES, Header, Op, Outcome};
use sng_wire::journal::Order;
use sockets::PLACES;
use zerocopy::{FromBytes, TryFromBytes};

const MODULES: usize = 4;

type Step<'a> = ([u8; 5], &'a [u8]);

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

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Step<'_>>)| {
    let ((mode, script), platter) = (input, Rc::default());
    let mut daemon = match mode % 4 {
        0 | 1 => daemon::start(),
        mode => daemon::start_home(disk::Drive::new(&platter), mode == 3).unwrap(),
    };
    // The last module is a joiner.
    obey(&mut daemon, Order::Admit(MODULES as u32));
    let mut replies = [const { Vec::new() }; MODULES];
    for ([what, a, b, c, d], data) in script {
        let (place, number) = (usize::from(what % 4), u16::from_le_bytes([c, d]));
        if !daemon.is_open(place) {
            join(&mut daemon, place);
            replies[place].clear();
        }
        let (name, body) = data.split_at(data.len().min((d % 8).into()));
        let bytes = match what / 4 % 16 {
            0..6 => frame([a % 34, b, c % 4], name, body),
            6 => match a % 8 {
                0..3 => enlist([b % 3, c % 4, d % 3]),
                3 | 4 => frame([Op::Note as u8, 0, 0], b"", &journals::entry([b, c, d], data)),
                5 => frame([Op::Excerpt as u8, 0, 0], b"", &u64::from(number).to_le_bytes()),
                _ => frame([Op::Replaying as u8, 0, 0], b"", b""),
            },
            7 => {
                let (module, attempt) = ((b % 5).into(), (c % 3).into());
                match a % 8 {
                    0 => obey(&mut daemon, Order::Inspect),
                    1 => obey(&mut daemon, Order::Review(module)),
                    2..5 => journals::save(&mut daemon),
                    5 => obey(&mut daemon, Order::Dismiss(module)),
                    _ => obey(&mut daemon, Order::Replace { module, attempt }),
                }
                continue;
            }
            8 => frame(
                [a % 34, b % 4, b / 64],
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
    journals::save(&mut daemon);
    (0..MODULES as u32).for_each(|module| daemon.service.module_ended(module));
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

    // Whatever it has saved, it takes up again.
    if mode % 4 == 3 {
        journals::resume(platter.borrow_mut().cut_power()).unwrap();
    }
});
