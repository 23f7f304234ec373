//! Whole frames on one client's socket.

use std::io;
use std::mem;
use std::os::fd::{AsRawFd, OwnedFd};

use bytes::{Buf, Bytes, BytesMut};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, Shutdown, recv, shutdown};
use sng_wire::file::{Header, Outcome};
use zerocopy::{FromBytes, IntoBytes};

use crate::driver::Driver;
use crate::limits::{HANG_UP_TIME, RECEIVE_BYTES};

pub(crate) struct Link<D: Driver> {
    socket: D::Socket,
    received: BytesMut,
    /// A reply that goes out with the next one, or before the next wait.
    deferred: Bytes,
}

pub(crate) fn header(outcome: Outcome, flags: u8, length: usize, value: u64) -> Bytes {
    Bytes::copy_from_slice(Header::new(outcome as u8, length, value).with_flags(flags).as_bytes())
}

impl<D: Driver> Link<D> {
    pub(crate) fn new(socket: OwnedFd) -> io::Result<Self> {
        Ok(Self { socket: D::socket(socket)?, received: BytesMut::new(), deferred: Bytes::new() })
    }

    pub(crate) async fn receive<T: FromBytes>(&mut self) -> io::Result<T> {
        T::read_from_io(self.receive_bytes(size_of::<T>()).await?.reader())
    }

    pub(crate) async fn receive_bytes(&mut self, count: usize) -> io::Result<Bytes> {
        while self.received.len() < count {
            self.flush().await?;
            let mut buffer = mem::take(&mut self.received);
            let before = buffer.len();
            buffer.reserve((count - before).max(RECEIVE_BYTES));
            self.received = D::receive(&mut self.socket, buffer).await?;
            if self.received.len() == before {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(self.received.split_to(count).freeze())
    }

    pub(crate) async fn send<const N: usize>(&mut self, mut parts: [Bytes; N]) -> io::Result<()> {
        self.flush().await?;
        self.drain(&mut parts).await
    }

    pub(crate) async fn flush(&mut self) -> io::Result<()> {
        let deferred = mem::take(&mut self.deferred);
        self.drain(&mut [deferred]).await
    }

    /// Ends the answer that [`Self::send_mapped`] began. In a long read, the next one carries this.
    pub(crate) fn end_mapped(&mut self, outcome: Outcome) {
        self.deferred = header(outcome, 0, 0, 0);
    }

    /// Sends the bytes of a mapping, which only the kernel touches. If the file has been cut short
    /// it sends zeros for the rest, to complete the frame, and returns `false`.
    pub(crate) async fn send_mapped(&mut self, pages: Bytes) -> io::Result<bool> {
        let data = header(Outcome::Data, 0, pages.len(), 0);
        let mut parts = [mem::take(&mut self.deferred), data, pages];
        match self.drain(&mut parts).await {
            Err(error) if error.raw_os_error() == Some(Errno::EFAULT as i32) => {
                parts[2] = vec![0; parts[2].len()].into();
                self.drain(&mut parts).await.map(|()| false)
            }
            result => result.map(|()| true),
        }
    }

    /// After a failure, `parts` holds what was not sent.
    async fn drain(&mut self, parts: &mut [Bytes]) -> io::Result<()> {
        while parts.iter().any(|part| !part.is_empty()) {
            let mut sent = D::send(&mut self.socket, parts).await?;
            for part in &mut *parts {
                let count = sent.min(part.len());
                part.advance(count);
                sent -= count;
            }
        }
        Ok(())
    }

    /// Waits for something that may never happen, but only while the client is there.
    pub(crate) async fn unless_gone<T>(&self, wait: impl Future<Output = T>) -> io::Result<T> {
        let mut wait = std::pin::pin!(wait);
        loop {
            if let Ok(value) = tokio::time::timeout(HANG_UP_TIME, &mut wait).await {
                return Ok(value);
            }
            let flags = MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT;
            match recv(self.socket.as_raw_fd(), &mut [0], flags) {
                Ok(1..) | Err(Errno::EAGAIN) => {}
                _ => return Err(io::ErrorKind::ConnectionAborted.into()),
            }
        }
    }
}

impl<D: Driver> Drop for Link<D> {
    fn drop(&mut self) {
        // A receive that timed out is still in the ring, and would keep the socket open.
        let _ = shutdown(self.socket.as_raw_fd(), Shutdown::Both);
    }
}
