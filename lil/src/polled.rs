//! A socket to `tsh` that is read without sleeping while its replies come quickly.

use std::io::{self, Read};

use sng_wire::waiting::Patience;

use crate::socket::Socket;

pub(crate) struct Polled {
    pub(crate) socket: Socket,
    patience: Patience,
}

impl From<Socket> for Polled {
    fn from(socket: Socket) -> Self {
        Self { socket, patience: Patience::default() }
    }
}

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patience.read(|flags| self.socket.receive(buffer, flags))
    }
}
