//! The bytes of a connection to `tsh`, on a socket or on shared memory.

use std::io::{self, BufReader, IoSlice, Read};

use sng_wire::frame::{HEADER_BYTES, Header, Op};
use zerocopy::IntoBytes;

use crate::polled::Polled;
use crate::ring::Ring;
use crate::socket::Socket;

/// A socket is read this many bytes at a time; larger bodies go straight to the caller's buffer.
const READ_BYTES: usize = 32 * 1024;

/// Requests are gathered up to this many bytes; a larger body is sent from the caller's buffer.
const GATHER_BYTES: usize = 16 * 1024;

const CACHE_LINE: usize = 64;

pub(crate) enum Stream {
    Socket { socket: BufReader<Polled>, gathered: Vec<u8> },
    Ring(Ring),
}

impl From<Socket> for Stream {
    fn from(socket: Socket) -> Self {
        let socket = BufReader::with_capacity(READ_BYTES, socket.leading_to_tsh().into());
        Self::Socket { socket, gathered: Vec::new() }
    }
}

impl Stream {
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        match self {
            Self::Socket { socket, .. } => socket.get_ref().socket.is_inherited(),
            Self::Ring(ring) => ring.bell.is_inherited(),
        }
    }

    /// Adds a frame to those that the next flush or read sends.
    #[inline]
    pub(crate) fn write(&mut self, header: &[u8], name: &[u8], body: &[u8]) -> io::Result<()> {
        match self {
            Self::Ring(ring) => {
                [header, name, body].into_iter().try_for_each(|part| ring.write_all(part))
            }
            Self::Socket { socket, gathered } => {
                if body.len() > GATHER_BYTES {
                    add_filler(gathered, header.len() + name.len(), body.as_ptr().addr());
                }
                gathered.extend_from_slice(header);
                gathered.extend_from_slice(name);
                if gathered.len() + body.len() > GATHER_BYTES {
                    return send(&socket.get_ref().socket, gathered, body);
                }
                gathered.extend_from_slice(body);
                Ok(())
            }
        }
    }

    #[inline]
    pub(crate) fn flush(&mut self, is_waiting: bool) -> io::Result<()> {
        match self {
            Self::Ring(ring) => ring.announce(is_waiting),
            Self::Socket { gathered, .. } if gathered.is_empty() => Ok(()),
            Self::Socket { socket, gathered } => send(&socket.get_ref().socket, gathered, &[]),
        }
    }

    #[inline]
    pub(crate) fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Ring(ring) => ring.read_exact(buffer),
            Self::Socket { socket, .. } => socket.read_exact(buffer),
        }
    }

    #[inline]
    pub(crate) fn skip(&mut self, mut count: usize) -> io::Result<()> {
        while count > 0 {
            let discarded = &mut [0; 4096][..count.min(4096)];
            self.read_exact(discarded)?;
            count -= discarded.len();
        }
        Ok(())
    }
}

/// Makes the body at `address` start as far into a cache line in the kernel's buffer as in ours.
///
/// AMD's Zen 3 copies at a fifteenth of its speed to a place 1 to 31 bytes further into its page,
/// which is just where a header and a short name would move a large block from `malloc`.
fn add_filler(gathered: &mut Vec<u8>, head_len: usize, address: usize) {
    let len = address.wrapping_sub(gathered.len() + HEADER_BYTES + head_len) % CACHE_LINE;
    gathered.extend_from_slice(Header::new(Op::Filler as u8, 0, 0, len).as_bytes());
    gathered.resize(gathered.len() + len, 0);
}

fn send(socket: &Socket, gathered: &mut Vec<u8>, tail: &[u8]) -> io::Result<()> {
    let sent = socket.send_all(&mut [IoSlice::new(gathered), IoSlice::new(tail)]);
    gathered.clear();
    sent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filler_lines_a_body_up_with_its_source() {
        for (before, head_len, address) in [(0, 28, 0x1010), (0, 16, 0x1000), (100, 143, 0x2001)] {
            let mut gathered = vec![0; before];
            add_filler(&mut gathered, head_len, address);
            assert_eq!((gathered.len() + head_len) % CACHE_LINE, address % CACHE_LINE);
        }
    }
}
