//! One open file, whatever it is on disk.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::driver::Driver;
use crate::mapping::{self, Version};
use crate::mode::Mode;
use crate::readiness::watch;
use crate::state::Object;
use crate::window::Windows;

/// The kernel's offsets are signed.
const LAST_OFFSET: u64 = i64::MAX.unsigned_abs();

pub(crate) struct OpenFile<D: Driver> {
    object: Rc<Object>,
    file: Arc<File>,
    medium: Medium<D>,
    /// Present while reads may be sent from mappings.
    windows: Option<Windows>,
    appends: bool,
    pub(crate) is_regular: bool,
    pub(crate) size_at_open: u64,
}

enum Medium<D: Driver> {
    /// It has offsets.
    Disk(D::Disk),
    /// A FIFO or a terminal. A wait for one may be endless, so it must occupy no thread.
    Stream(AsyncFd<File>),
}

/// What a blocking open found.
struct Opened {
    file: File,
    size: u64,
    is_regular: bool,
    seekable: bool,
    mappable: bool,
}

impl Opened {
    fn at(path: &Path, mode: Mode) -> io::Result<Option<Self>> {
        let is_fifo = fs::metadata(path).is_ok_and(|it| it.file_type().is_fifo());
        let flags = libc::O_NOCTTY | if is_fifo { libc::O_NONBLOCK } else { 0 };
        let mut file = match mode.options().custom_flags(flags).open(path) {
            Err(error) if is_fifo && error.raw_os_error() == Some(libc::ENXIO) => return Ok(None),
            result => result?,
        };
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(Errno::EISDIR.into());
        }
        let (size, seekable) = (metadata.len(), file.stream_position().is_ok());
        if !seekable {
            fcntl(&file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        let mappable = mode.reads() && metadata.is_file() && mapping::is_mappable(&file, size);
        Ok(Some(Self { file, size, is_regular: metadata.is_file(), seekable, mappable }))
    }
}

impl<D: Driver> OpenFile<D> {
    /// `None` for a FIFO that has no reader yet.
    pub(crate) async fn open(object: Rc<Object>, mode: Mode) -> io::Result<Option<Self>> {
        let path = object.path.clone();
        let opened = object.off_thread(move || Opened::at(&path, mode)).await?;
        let Some(Opened { file, size, is_regular, seekable, mappable }) = opened else {
            return Ok(None);
        };
        let file = Arc::new(file);
        let medium = if seekable {
            Medium::Disk(D::disk(&file, &object)?)
        } else {
            Medium::Stream(watch(file.try_clone()?)?)
        };
        let windows = mappable.then(|| Windows::new(file.clone(), object.clone()));
        let appends = mode.appends();
        Ok(Some(Self { object, file, medium, windows, appends, is_regular, size_at_open: size }))
    }

    pub(crate) fn is_seekable(&self) -> bool {
        matches!(self.medium, Medium::Disk(_))
    }

    /// Up to `length` bytes at `offset`, if they are in memory, with the version they belong to.
    pub(crate) fn resident(&mut self, offset: u64, length: usize) -> Option<(Bytes, Version)> {
        let (windows, version) = (self.windows.as_mut()?, Version::of(&self.file).ok()?);
        Some((windows.resident(offset, length, version.size)?, version))
    }

    /// Whether mapped bytes that were sent were the file's: a truncation turns the rest of its
    /// page to zeros with no fault. A file that changes under its reader is copied from then on.
    pub(crate) fn confirm(&mut self, sent_whole: bool, version: Version) -> bool {
        let unchanged = sent_whole && Version::of(&self.file).is_ok_and(|now| now == version);
        self.windows.take_if(|_| !unchanged);
        unchanged
    }

    pub(crate) async fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        match &self.medium {
            Medium::Disk(disk) => {
                let room = LAST_OFFSET.checked_sub(offset).ok_or(Errno::EINVAL)?;
                let length = usize::try_from(room).map_or(length, |room| room.min(length));
                D::read_at(disk, length, offset).await
            }
            // This polls first, which makes a FIFO wait for its first writer.
            Medium::Stream(stream) => {
                let mut buffer = vec![0; length];
                let read = |mut file: &File| file.read(&mut buffer);
                let count = stream.async_io(Interest::READABLE, read).await?;
                buffer.truncate(count);
                Ok(buffer)
            }
        }
    }

    pub(crate) async fn write(&self, mut offset: u64, mut bytes: Bytes) -> io::Result<()> {
        while !bytes.is_empty() {
            let count = match &self.medium {
                // The ring would take the largest offset to mean the descriptor's own position.
                Medium::Disk(_) if offset > LAST_OFFSET => return Err(Errno::EFBIG.into()),
                // The ring may write a part now and the rest later, behind another's append.
                Medium::Disk(_) if self.appends => {
                    let (file, bytes) = (self.file.clone(), bytes.clone());
                    self.object.off_thread(move || (&*file).write(&bytes)).await?
                }
                Medium::Disk(disk) => D::write_at(disk, bytes.clone(), offset).await?,
                Medium::Stream(stream) => {
                    stream.async_io(Interest::WRITABLE, |mut file| file.write(&bytes)).await?
                }
            };
            if count == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            bytes.advance(count);
            offset = offset.saturating_add(count as u64);
        }
        Ok(())
    }

    pub(crate) async fn size(&self) -> io::Result<u64> {
        let file = self.file.clone();
        self.object.off_thread(move || (&*file).seek(SeekFrom::End(0))).await
    }

    pub(crate) async fn cut(&self, length: u64) -> io::Result<()> {
        let file = self.file.clone();
        self.object.off_thread(move || file.set_len(length)).await
    }

    pub(crate) async fn sync(&self) -> io::Result<()> {
        let file = self.file.clone();
        self.object.off_thread(move || file.sync_data()).await
    }

    /// NFS may report a full disk or quota only here.
    pub(crate) async fn close(self) -> io::Result<()> {
        let Self { object, file, medium, windows, .. } = self;
        drop(windows);
        let released = match medium {
            Medium::Disk(disk) => D::release(disk).await,
            Medium::Stream(stream) => {
                drop(stream);
                Ok(())
            }
        };
        let close = move || Ok(Arc::into_inner(file).map_or(Ok(()), nix::unistd::close)?);
        released.and(object.off_thread(close).await)
    }
}
