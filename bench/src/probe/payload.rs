//! Bytes that the receiver can check.

use std::io::{self, ErrorKind};

/// The first byte of every payload, so that an echo server can tell one from a request.
pub const MARK: u8 = b'P';

/// What a client and the home exchange in a round. It does not compress.
pub fn payload(round: u64, client: usize, bytes: usize) -> Vec<u8> {
    let mut payload = vec![MARK; bytes.max(1)];
    fastrand::Rng::with_seed(round << 32 | client as u64).fill(&mut payload[1..]);
    payload
}

/// Compares, and then spoils what was received, so that it cannot pass for the next payload.
pub fn check(received: &mut [u8], expected: &[u8]) -> io::Result<()> {
    if received != expected {
        return Err(damaged());
    }
    received.iter_mut().step_by(1024).for_each(|byte| *byte = !*byte);
    Ok(())
}

pub fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "a payload was damaged on its way")
}
