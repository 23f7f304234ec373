//! The bytes of a connection to `tsh`, on a socket or on shared memory.

use std::io::{self, BufReader, IoSlice, Read};

use crate::ring::Ring;
use crate::socket::Socket;

/// A socket is read this many bytes at a time; larger bodies go straight to the caller's buffer.
const READ_BYTES: usize = 32 * 1024;

/// Requests are gathered up to this many bytes; a larger body is sent from the caller's buffer.
const GATHER_BYTES: usize = 16 * 1024;

pub(crate) enum Stream {
    Socket { socket: BufReader<Socket>, gathered: Vec<u8> },
    Ring(Ring),
}

impl From<Socket> for Stream {
    fn from(socket: Socket) -> Self {
        let socket = BufReader::with_capacity(READ_BYTES, socket.leading_to_tsh());
        Self::Socket { socket, gathered: Vec::new() }
    }
}

impl Stream {
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        match self {
            Self::Socket { socket, .. } => socket.get_ref().is_inherited(),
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
                gathered.extend_from_slice(header);
                gathered.extend_from_slice(name);
                if gathered.len() + body.len() > GATHER_BYTES {
                    return send(socket.get_ref(), gathered, body);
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
            Self::Socket { socket, gathered } => send(socket.get_ref(), gathered, &[]),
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

fn send(socket: &Socket, gathered: &mut Vec<u8>, tail: &[u8]) -> io::Result<()> {
    let sent = socket.send_all(&mut [IoSlice::new(gathered), IoSlice::new(tail)]);
    gathered.clear();
    sent
}
