//! Reading a socket without sleeping, while its replies come quickly.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use sng_wire::courtesy::Courtesy;

use crate::socket::Socket;

/// How long a reply is awaited without sleeping: a round trip on a fast local network.
const POLL_TIME: Duration = Duration::from_micros(100);

pub(crate) struct Polled {
    pub(crate) socket: Socket,
    /// The last wait was short. If not, polling would only take the processor from others.
    is_prompt: bool,
    courtesy: Courtesy,
}

impl From<Socket> for Polled {
    fn from(socket: Socket) -> Self {
        Self { socket, is_prompt: false, courtesy: Courtesy::default() }
    }
}

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = Instant::now();
        let mut now = start;
        while self.is_prompt && now - start < POLL_TIME && !self.courtesy.is_crowded(now) {
            match self.socket.try_read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
            now = self.courtesy.give_way(now);
        }
        let result = self.socket.read(buffer);
        self.is_prompt = start.elapsed() < POLL_TIME;
        result
    }
}
