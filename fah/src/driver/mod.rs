//! The few operations that differ between io_uring and epoll.

mod epoll;
mod uring;

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::rc::Rc;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
pub(crate) use epoll::Epoll;
pub(crate) use uring::Uring;

use crate::state::Object;

/// Each transfer is one system call or one ring operation, and may come back short.
pub(crate) trait Driver: 'static {
    type Socket: AsRawFd;
    /// A way to a file's disk that does not hold up the thread.
    type Disk;

    /// Takes a stream socket, TCP or Unix, that is in blocking mode.
    fn socket(socket: OwnedFd) -> io::Result<Self::Socket>;

    /// Adds to `buffer`, within its capacity. Nothing is added at the end of input.
    async fn receive(socket: &mut Self::Socket, buffer: BytesMut) -> io::Result<BytesMut>;

    /// Hands the parts to the kernel without looking at their bytes.
    async fn send(socket: &mut Self::Socket, parts: &[Bytes]) -> io::Result<usize>;

    fn disk(file: &Arc<File>, object: &Rc<Object>) -> io::Result<Self::Disk>;

    async fn read_at(disk: &Self::Disk, length: usize, offset: u64) -> io::Result<Vec<u8>>;

    async fn write_at(disk: &Self::Disk, bytes: Bytes, offset: u64) -> io::Result<usize>;

    /// Lets go of the file, which its owner then closes.
    async fn release(disk: Self::Disk) -> io::Result<()>;
}
