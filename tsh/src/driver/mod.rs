//! The two event loops that can carry a [`Service`].

mod epoll;
mod limits;
mod sockets;
mod uring;

use std::io;

use sng_wire::control::Io;
pub(crate) use sockets::{Listener, Sockets};
use tsh_node::connection::Service;

pub(crate) struct Driver {
    /// `None` means epoll.
    ring: Option<uring::Ring>,
    sockets: Sockets,
}

impl Driver {
    /// The driver that is `forced`, or else the best one. With epoll, also why io_uring failed.
    pub(crate) fn new(forced: Option<Io>, sockets: Sockets) -> io::Result<(Self, Option<String>)> {
        let (ring, fallback) = match (forced != Some(Io::Epoll)).then(uring::Ring::new).transpose()
        {
            Ok(ring) => (ring, None),
            Err(error) if forced.is_none() => (None, Some(error.to_string())),
            Err(error) => {
                return Err(io::Error::other(format!(
                    "SNG_IO asks for io_uring, which is refused: {error}"
                )));
            }
        };
        Ok((Self { ring, sockets }, fallback))
    }

    pub(crate) fn io(&self) -> Io {
        if self.ring.is_some() { Io::Uring } else { Io::Epoll }
    }

    /// Runs until the service stops.
    pub(crate) fn run(self, service: &mut impl Service) -> io::Result<()> {
        match self.ring {
            Some(ring) => uring::run(ring, self.sockets, service),
            None => epoll::run(self.sockets, service),
        }
    }
}
