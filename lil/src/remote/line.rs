//! What carries a connection's bytes to this host's `tsh`: a socket or, on the way to another host,
//! shared memory. The socket then only wakes either side, and tells of its end.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Instant;

use nix::sys::socket::MsgFlags;
use sng_shm::waiting::SocketWait;
use sng_shm::{Duplex, Wish};
use sng_wire::frame::Op;

use crate::socket::{ROOM_TIME, Socket};

pub(crate) struct Line {
    pub(super) socket: Socket,
    rings: Option<Duplex>,
    wait: SocketWait,
}

impl From<Socket> for Line {
    fn from(socket: Socket) -> Self {
        Self { socket: socket.leading_to_tsh(), rings: None, wait: SocketWait::default() }
    }
}

impl Line {
    /// Has the `tsh` at this socket carry it on to a daemon. `None` if no shared memory is to be had.
    pub(crate) fn through(relay: Socket, daemon: u32) -> io::Result<Option<Self>> {
        let rings =
            relay.ask_for_memory(Op::Carry, daemon, |fd: OwnedFd| Duplex::open(fd.as_fd()))?;
        Ok(rings.map(|rings| Self { rings: Some(rings), ..relay.into() }))
    }

    /// Sends all the parts.
    #[inline]
    pub(super) fn send_all(&mut self, parts: &mut [IoSlice<'_>]) -> io::Result<()> {
        let Self { socket, rings: Some(rings), wait } = self else {
            return self.socket.send_all(parts);
        };
        socket.raw()?;
        for mut part in parts.iter().map(|it| &it[..]) {
            part = &part[rings.write(part)?..];
            while !part.is_empty() {
                tell(socket, rings, Wish::INPUT)?;
                let write =
                    |flags| attempt(socket, (rings, Wish::ROOM), flags, || rings.write(part));
                part = &part[wait.read(write)?..];
            }
        }
        tell(socket, rings, Wish::INPUT)
    }

    /// Whether most of its buffer is free, or becomes so in a moment.
    pub(super) fn has_room(&self) -> bool {
        let Some(rings) = &self.rings else { return self.socket.has_room() };
        let (is_full, start) =
            (|| rings.unread().is_ok_and(|it| it > Duplex::BYTES / 4), Instant::now());
        while is_full() && start.elapsed() < ROOM_TIME {
            std::thread::yield_now();
        }
        !is_full()
    }

    /// Has its socket become readable when input comes. False if some has already.
    pub(super) fn may_sleep(&self) -> bool {
        self.rings.as_ref().is_none_or(|rings| rings.may_sleep(Wish::INPUT))
    }

    /// Its socket has become readable. True if a read would now return at once.
    pub(super) fn hear(&self) -> bool {
        self.rings.is_none() || self.socket.receive(&mut [0; 64], MsgFlags::empty()).is_err()
    }
}

#[inline]
fn tell(socket: &Socket, rings: &Duplex, given: Wish) -> io::Result<()> {
    if rings.must_ring(given) { socket.ring() } else { Ok(()) }
}

/// Reads or writes the rings as a socket with these flags would.
#[inline]
fn attempt(
    socket: &Socket,
    (rings, wish): (&Duplex, Wish),
    flags: MsgFlags,
    mut transfer: impl FnMut() -> io::Result<usize>,
) -> io::Result<usize> {
    let mut heard = Ok(0);
    loop {
        // A signal handler may have forked.
        socket.raw()?;
        match (transfer()?, heard) {
            // The daemon's last bytes count, though it has hung up.
            (0, Err(error)) => return Err(error),
            (0, _) if flags.contains(MsgFlags::MSG_DONTWAIT) => {
                return Err(ErrorKind::WouldBlock.into());
            }
            (0, _) if rings.may_sleep(wish) => heard = socket.receive(&mut [0; 64], flags),
            (0, _) => heard = Ok(0),
            (count, _) => return Ok(count),
        }
        if heard.as_ref().is_err_and(|it| it.raw_os_error() == Some(nix::libc::ECANCELED)) {
            return heard;
        }
    }
}

impl Read for Line {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { socket, rings, wait } = self;
        let Some(rings) = rings.as_ref().filter(|_| !buffer.is_empty()) else {
            return wait.read(|flags| socket.receive(buffer, flags));
        };
        let count =
            wait.read(|flags| attempt(socket, (rings, Wish::INPUT), flags, || rings.read(buffer)))?;
        // If the daemon has gone, the next call says so.
        let _ = tell(socket, rings, Wish::ROOM);
        Ok(count)
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send_all(&mut [IoSlice::new(bytes)]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
