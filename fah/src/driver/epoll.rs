//! Plain tokio: sockets on epoll, and files on the blocking pool.

use std::fs::File;
use std::io::{self, IoSlice};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::runtime::{Builder, Runtime};

use super::Driver;
use crate::state::Object;

pub(crate) struct Epoll;

impl Epoll {
    pub(crate) fn runtime() -> io::Result<Runtime> {
        Builder::new_current_thread().enable_all().build()
    }
}

impl Driver for Epoll {
    /// Reading and writing are the same calls on a TCP socket.
    type Socket = UnixStream;
    type Disk = (Arc<File>, Rc<Object>);

    fn socket(socket: OwnedFd) -> io::Result<UnixStream> {
        let socket = std::os::unix::net::UnixStream::from(socket);
        socket.set_nonblocking(true)?;
        UnixStream::from_std(socket)
    }

    async fn receive(socket: &mut UnixStream, mut buffer: BytesMut) -> io::Result<BytesMut> {
        socket.read_buf(&mut buffer).await.map(|_| buffer)
    }

    async fn send(socket: &mut UnixStream, parts: &[Bytes]) -> io::Result<usize> {
        let parts: Vec<_> = parts.iter().map(|part| IoSlice::new(part)).collect();
        socket.write_vectored(&parts).await
    }

    fn disk(file: &Arc<File>, object: &Rc<Object>) -> io::Result<Self::Disk> {
        Ok((file.clone(), object.clone()))
    }

    async fn read_at(disk: &Self::Disk, length: usize, offset: u64) -> io::Result<Vec<u8>> {
        let (file, mut buffer) = (disk.0.clone(), vec![0; length]);
        let read = move || {
            let count = file.read_at(&mut buffer, offset)?;
            buffer.truncate(count);
            Ok(buffer)
        };
        disk.1.off_thread(read).await
    }

    async fn write_at(disk: &Self::Disk, bytes: Bytes, offset: u64) -> io::Result<usize> {
        let file = disk.0.clone();
        disk.1.off_thread(move || file.write_at(&bytes, offset)).await
    }

    async fn release(_: Self::Disk) -> io::Result<()> {
        Ok(())
    }
}
