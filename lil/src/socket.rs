//! A blocking stream socket that is safe inside someone else's program: no SIGPIPE, no EINTR.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{
    self, AddressFamily, ControlMessageOwned, MsgFlags, SockFlag, SockType, UnixAddr,
};
use sng_wire::frame::{Header, Op};
use sng_wire::net::{Address, WAITING_FLAGS};
use zerocopy::IntoBytes;

use crate::fork::Descriptor;

/// How long a daemon may take to begin reading.
pub(crate) const ROOM_TIME: Duration = Duration::from_secs(1);

/// With the flags of all its sends and receives.
pub(crate) struct Socket(Descriptor, MsgFlags);

impl Socket {
    pub(crate) fn connect(address: &Address) -> io::Result<Self> {
        let address = &UnixAddr::new_abstract(address.name().as_bytes())?;
        let descriptor = Descriptor::open(|| {
            let fd = socket::socket(
                AddressFamily::Unix,
                SockType::Stream,
                SockFlag::SOCK_CLOEXEC,
                None,
            )?;
            above_standard_streams(fd)
        })?;
        let fd = descriptor.get()?.as_raw_fd();
        match retry(|| socket::connect(fd, address)) {
            // An interrupted attempt carries on in the kernel, and may have finished.
            Ok(()) | Err(Errno::EISCONN) => Ok(Self(descriptor, MsgFlags::MSG_NOSIGNAL)),
            Err(error) => Err(error.into()),
        }
    }

    /// Marks a thread that sleeps on this socket as one that only `tsh` can wake.
    pub(crate) fn leading_to_tsh(self) -> Self {
        Self(self.0, WAITING_FLAGS)
    }

    /// Whether this process is a forked child of the one that connected.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        self.0.is_inherited()
    }

    pub(crate) fn raw(&self) -> io::Result<RawFd> {
        Ok(self.0.get()?.as_raw_fd())
    }

    /// Sends all the parts, in one system call if the socket has room.
    pub(crate) fn send_all(&self, mut parts: &mut [IoSlice<'_>]) -> io::Result<()> {
        let fd = self.raw()?;
        while !parts.is_empty() {
            let sent = retry(|| socket::sendmsg::<()>(fd, parts, &[], self.1, None))?;
            IoSlice::advance_slices(&mut parts, sent);
        }
        Ok(())
    }

    pub(crate) fn receive(&self, buffer: &mut [u8], flags: MsgFlags) -> io::Result<usize> {
        let fd = self.raw()?;
        // Not `recv`, which is a likelier name for one of the program's own globals.
        let receive = || {
            let parts = &mut [IoSliceMut::new(buffer)];
            socket::recvmsg::<()>(fd, parts, None, self.1 | flags).map(|message| message.bytes)
        };
        match retry(receive)? {
            0 if !buffer.is_empty() => Err(closed()),
            count => Ok(count),
        }
    }

    /// Whether three quarters of a Unix socket's buffer are free, or become so in a moment.
    pub(crate) fn has_room(&self) -> bool {
        let ready =
            |fd| ppoll(&mut [PollFd::new(fd, PollFlags::POLLOUT)], Some(ROOM_TIME.into()), None);
        !self.0.get().is_ok_and(|fd| ready(fd) == Ok(0))
    }

    /// Sends a byte, unless so many are unread that it would add nothing.
    pub(crate) fn ring(&self) -> io::Result<()> {
        let flags = self.1 | MsgFlags::MSG_DONTWAIT;
        match socket::sendmsg::<()>(self.raw()?, &[IoSlice::new(&[0])], &[], flags, None) {
            Ok(_) | Err(Errno::EAGAIN) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Makes a request whose reply is for [`Self::receive_descriptor`].
    pub(crate) fn ask_for_memory<T>(
        &self,
        op: Op,
        number: u32,
        open: impl FnOnce(OwnedFd) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        let (header, body) = (Header::new(op as u8, 0, 0, size_of::<u32>()), number.to_le_bytes());
        self.send_all(&mut [IoSlice::new(header.as_bytes()), IoSlice::new(&body)])?;
        self.receive_descriptor(open)
    }

    /// Reads one byte, and gives the descriptor that comes with it to `open`.
    ///
    /// `None` if there is none, if this process has none to spare, or if `open` fails.
    #[allow(unsafe_code, reason = "taking ownership of a received descriptor")]
    pub(crate) fn receive_descriptor<T>(
        &self,
        open: impl FnOnce(OwnedFd) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        let (fd, mut control) = (self.raw()?, nix::cmsg_space!(RawFd));
        let (count, received) = retry(|| {
            let byte = &mut [0];
            let parts = &mut [IoSliceMut::new(byte)];
            let message = socket::recvmsg::<()>(
                fd,
                parts,
                Some(&mut control),
                self.1 | MsgFlags::MSG_CMSG_CLOEXEC,
            )?;
            Ok((message.bytes, message.cmsgs().map(|mut all| all.next())))
        })?;
        Ok(match received {
            _ if count == 0 => return Err(closed()),
            Ok(Some(ControlMessageOwned::ScmRights(fds))) if !fds.is_empty() => {
                // SAFETY: the kernel has just made this descriptor, for us alone.
                open(unsafe { OwnedFd::from_raw_fd(fds[0]) }).ok()
            }
            _ => None,
        })
    }
}

fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the daemon closed it")
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.receive(buffer, MsgFlags::empty())
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send_all(&mut [IoSlice::new(bytes)]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A program that closed its standard output must not find that `printf` writes to our socket.
fn above_standard_streams(fd: OwnedFd) -> io::Result<OwnedFd> {
    // The standard library's clones are numbered from 3.
    if fd.as_raw_fd() < 3 { fd.try_clone() } else { Ok(fd) }
}

fn retry<T>(mut call: impl FnMut() -> nix::Result<T>) -> nix::Result<T> {
    loop {
        match call() {
            // Not EINTR, which the standard library's readers would retry.
            Err(Errno::EINTR) if crate::signals::end_the_call() => return Err(Errno::ECANCELED),
            Err(Errno::EINTR) => {}
            result => return result,
        }
    }
}
