//! The bytes of a connection to `tsh`: gathered on their way out, and buffered on their way in.

use std::io::{self, BufRead, BufReader, IoSlice, Read};

use sng_wire::frame::{HEADER_BYTES, Header, Op};
use zerocopy::IntoBytes;

use super::line::Line;

/// A socket is read this many bytes at a time; larger bodies go straight to the caller's buffer.
const READ_BYTES: usize = 32 * 1024;

/// Requests are gathered up to this many bytes; a larger body is sent from the caller's buffer.
const GATHER_BYTES: usize = 16 * 1024;

const CACHE_LINE: usize = 64;

pub(super) struct Stream {
    input: BufReader<Line>,
    gathered: Vec<u8>,
}

impl Stream {
    pub(super) fn new(line: Line) -> Self {
        Self { input: BufReader::with_capacity(READ_BYTES, line), gathered: Vec::new() }
    }

    #[inline]
    pub(super) fn line(&self) -> &Line {
        self.input.get_ref()
    }

    /// Adds a frame to those that the next flush sends.
    #[inline]
    pub(super) fn write(&mut self, header: &[u8], name: &[u8], body: &[u8]) -> io::Result<()> {
        if body.len() > GATHER_BYTES {
            add_filler(&mut self.gathered, header.len() + name.len(), body.as_ptr().addr());
        }
        self.gathered.extend_from_slice(header);
        self.gathered.extend_from_slice(name);
        if self.gathered.len() + body.len() > GATHER_BYTES {
            return self.send(body);
        }
        self.gathered.extend_from_slice(body);
        Ok(())
    }

    #[inline]
    pub(super) fn flush(&mut self) -> io::Result<()> {
        if self.gathered.is_empty() { Ok(()) } else { self.send(&[]) }
    }

    fn send(&mut self, tail: &[u8]) -> io::Result<()> {
        let sent =
            self.input.get_mut().send_all(&mut [IoSlice::new(&self.gathered), IoSlice::new(tail)]);
        self.gathered.clear();
        sent
    }

    pub(super) fn has_input(&self) -> bool {
        !self.input.buffer().is_empty()
    }

    pub(super) fn await_input(&mut self) -> io::Result<()> {
        self.input.fill_buf().map(drop)
    }

    #[inline]
    pub(super) fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        self.input.read_exact(buffer)
    }

    #[inline]
    pub(super) fn skip(&mut self, mut count: usize) -> io::Result<()> {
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
