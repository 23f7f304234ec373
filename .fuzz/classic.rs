//! Any requests of the classic protocol, in any pieces, from clients that come, stall and go.
#![no_main]

#[path = "support/classic.rs"]
mod classic;
#[path = "support/sockets.rs"]
mod sockets;

use std::time::Duration;

use classic::Rule;
use sockets::{DIALLED, PLACES, Sockets};

const MEMORY: usize = 1_000_000;

type Step<'a> = ([u8; 3], &'a [u8]);

/// A put, a get or a read of `name`, in which the other fields that count are `a` and `b`.
fn request(kind: u8, name: &[u8], a: u8, b: u8) -> Vec<u8> {
    let mut bytes = [&[0x01, 0x91 + kind % 3][..], &[0; 64], name].concat();
    bytes.truncate(2 + 64 + 128);
    bytes.resize(214, 0);
    if kind.is_multiple_of(3) {
        bytes[195] = b;
        bytes[209] = a;
        bytes.resize(214 + usize::from(a), b);
    } else {
        bytes[199] = b;
        bytes[202..206].copy_from_slice(&i32::from(a.cast_signed()).to_be_bytes());
    }
    bytes
}

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Step>)| {
    let (service, free) =
        classic::start(if input.0 { Rule::Regex } else { Rule::Wildcard }, MEMORY);
    let mut space = Sockets::new(service, |_, _, _| {});
    for ([what, a, b], data) in input.1 {
        let place = usize::from(what % 4);
        match what / 4 % 16 {
            kind @ 0..9 => {
                space.open(place);
                let request = request(kind, data, a, b);
                request.chunks(512 >> (what / 64 * 2)).for_each(|piece| space.feed(place, piece));
                assert!(!space.take(place, 1).is_empty(), "a whole request has no reply");
            }
            9..12 if !space.is_open(place) => space.open(place),
            9..12 => space.feed(place, data),
            12 => _ = space.take(usize::from(a) % PLACES, usize::from(b) * 4),
            13 => _ = space.take(DIALLED, usize::MAX),
            14 => space.close(usize::from(a) % PLACES),
            _ => space.pass(Duration::from_millis(u64::from(a) * u64::from(b) * 10)),
        }
    }
    drop(space);
    assert_eq!(free(), MEMORY);
});
