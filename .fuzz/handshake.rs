//! Neither side of the handshake accepts anything but the one right proof.
#![no_main]

#[path = "support/daemon.rs"]
mod daemon;
#[path = "support/sockets.rs"]
mod sockets;

use std::io::{self, Read, Write};
use std::time::Instant;

use sng_wire::handshake::{self, Hello, Welcome};
use sng_wire::limits::HANDSHAKE_TIME;
use zerocopy::IntoBytes;

/// A server that says these bytes, whatever it hears.
struct Impostor<'a>(&'a [u8]);

impl Read for Impostor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Impostor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (piece, damage) = input;
    assert!(handshake::join(&mut Impostor(damage), &daemon::SECRET.into(), 0, 0).is_err());

    // A right hello, with the input's bits flipped, and cut to its length or followed by its rest.
    let mut daemon = daemon::start();
    let hello = daemon::connect(&mut daemon, 0, 5);
    let mut sent = damage.to_vec();
    sent.iter_mut().zip(hello.as_bytes()).for_each(|(byte, right)| *byte ^= right);
    let mut answer = Vec::new();
    for piece in sent.chunks(usize::from(piece) + 1) {
        daemon.feed(0, piece);
        answer.extend(daemon.take(0, usize::MAX));
    }
    daemon.pass(HANDSHAKE_TIME);
    let joined = daemon.service.status(Instant::now()).joined;
    if damage.starts_with(&[0; size_of::<Hello>()]) {
        assert!(joined == [5] && (answer.len() >= size_of::<Welcome>() || !daemon.is_open(0)));
    } else {
        assert!(joined.is_empty() && answer.is_empty() && !daemon.is_open(0));
    }
});
