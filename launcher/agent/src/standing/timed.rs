//! Reads from a socket that share one deadline, so that a slow trickle cannot hold it open.

use std::io::{self, ErrorKind, Read};
use std::net::TcpStream;
use std::time::Instant;

use crate::limits::GREETING_TIME;

/// A socket whose other end has yet to prove itself.
pub struct Timed<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl<'a> Timed<'a> {
    /// The deadline starts now.
    pub fn new(socket: &'a TcpStream) -> Self {
        Self { socket, deadline: Instant::now() + GREETING_TIME }
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let late = || io::Error::new(ErrorKind::TimedOut, "no answer in time");
        let left = self.deadline.checked_duration_since(Instant::now()).ok_or_else(late)?;
        self.socket.set_read_timeout(Some(left))?;
        let result = self.socket.read(buffer);
        self.socket.set_read_timeout(None)?;
        result.map_err(|error| if error.kind() == ErrorKind::WouldBlock { late() } else { error })
    }
}
