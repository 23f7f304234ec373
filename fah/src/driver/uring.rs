//! tokio-uring: sockets and files on the ring.

use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use tokio_uring::Runtime;
use tokio_uring::buf::BoundedBuf;
use tokio_uring::fs::File;
use tokio_uring::net::UnixStream;

use super::Driver;
use crate::limits::COMPLETIONS;
use crate::state::Object;

pub(crate) struct Uring;

impl Uring {
    /// Fails, where tokio-uring would panic or hang, if the kernel refuses what we need.
    pub(crate) fn runtime() -> io::Result<Runtime> {
        let mut settings = tokio_uring::uring_builder();
        let probe = settings.build(1)?;
        // Without it, every idle connection would occupy a kernel thread.
        if !probe.params().is_feature_fast_poll() {
            return Err(io::Error::other("this kernel's io_uring cannot poll sockets"));
        }
        // A filter may allow a ring to be made but not entered.
        probe.submit()?;
        Runtime::new(tokio_uring::builder().uring_builder(settings.setup_cqsize(COMPLETIONS)))
    }
}

impl Driver for Uring {
    /// Reading and writing are the same operations on a TCP socket.
    type Socket = UnixStream;
    type Disk = File;

    fn socket(socket: OwnedFd) -> io::Result<UnixStream> {
        Ok(UnixStream::from_std(socket.into()))
    }

    async fn receive(socket: &mut UnixStream, buffer: BytesMut) -> io::Result<BytesMut> {
        let filled = buffer.len();
        let (result, room) = socket.read(buffer.slice(filled..)).await;
        result.map(|_| room.into_inner())
    }

    async fn send(socket: &mut UnixStream, parts: &[Bytes]) -> io::Result<usize> {
        socket.writev(parts.to_vec()).await.0
    }

    fn disk(file: &Arc<std::fs::File>, _: &Rc<Object>) -> io::Result<File> {
        file.try_clone().map(File::from_std)
    }

    async fn read_at(disk: &File, length: usize, offset: u64) -> io::Result<Vec<u8>> {
        let (result, buffer) = disk.read_at(Vec::with_capacity(length), offset).await;
        result.map(|_| buffer)
    }

    async fn write_at(disk: &File, bytes: Bytes, offset: u64) -> io::Result<usize> {
        disk.write_at(bytes, offset).submit().await.0
    }

    async fn release(disk: File) -> io::Result<()> {
        disk.close().await
    }
}
